//! The storage account that holds the state, which must be open before anything else is known.

use tflatch_access::{DataPlane, Route};
use tflatch_auth::Block;
use tflatch_catalog::services::azure_storage;
use tflatch_config::Mode;

use super::{Candidate, Inventory};
use crate::credentials::{BACKEND, backend_settings, keeps_state_in};
use crate::event::Events;
use crate::{Action, Event, FirewallRef};

impl Inventory<'_> {
    /// The firewall in front of each backend that the call uses. A migration uses two.
    pub(crate) fn backends(&self, events: Events) -> Vec<Candidate> {
        let all = backend_settings(self.root).into_iter();
        all.filter_map(|settings| self.backend(&settings, events))
            .collect()
    }

    fn backend(&self, settings: &Block, events: Events) -> Option<Candidate> {
        let text = |name| Some(settings.get(name)?.text()?.to_owned());
        let name = text("storage_account_name");
        let Some(account) =
            name.and_then(|name| DataPlane::in_text(&azure_storage::FIREWALL, &name))
        else {
            let step = match self.root.call.action {
                Action::Read => {
                    "run `init` first, or give `lease open` its settings with --backend-config"
                }
                _ => "give `init` its settings with -backend-config",
            };
            events(Event::Warning(format!(
                "the backend's storage account is not known yet, so its firewall was not looked at; {step}"
            )));
            return None;
        };
        let account = DataPlane {
            group: text("resource_group_name"),
            subscription: text("subscription_id"),
            ..account
        };
        let own = self.credential(BACKEND.into(), None);
        // A backend that has only the account's key names no subscription.
        let target = self.locate(&account, &[own, self.default_credential("azurerm")], events)?;
        let is_closed = |route: &Route| {
            route
                .firewalls
                .iter()
                .any(|&id| self.map[id].closed().is_some())
        };
        let is_required = self.map.route_named(BACKEND).is_some_and(is_closed)
            && self
                .named(&azure_storage::LEASE, &account.name, Mode::Managed)
                .is_some();
        Some(Candidate {
            // The provider that manages an account may edit it, where the backend may only read blobs.
            target: if is_required {
                self.target_of(target.firewall)
            } else {
                target
            },
            is_required,
        })
    }

    /// The backend's route, if the state is behind this firewall.
    pub(crate) fn backend_in(&self, firewall: &FirewallRef) -> Option<&Route<'_>> {
        let is_account = *firewall.kind() == azure_storage::LEASE;
        let route = self.map.route_named(BACKEND).filter(|_| is_account)?;
        let mut all = backend_settings(self.root).into_iter();
        all.any(|settings| keeps_state_in(&settings, firewall.name()))
            .then_some(route)
    }
}
