//! The firewalls whose settings the root module's own apply can change.

use tflatch_access::{Firewall, FirewallState};
use tflatch_catalog::services::azure_storage;
use tflatch_config::plan::ResourceChange;
use tflatch_config::{Instance, Mode, Plan, Resource, Value};

use super::{Inventory, Object};
use crate::{FirewallRef, FirewallTarget};

/// One firewall that the root module configures.
pub(crate) struct Configured<'a> {
    /// As the configuration sets it.
    pub(crate) firewall: Firewall,
    /// Set if it can be leased and identified.
    pub(crate) target: Option<FirewallTarget>,
    /// Whether the state has it.
    pub(crate) is_stored: bool,
    /// Whether the state is behind it.
    pub(crate) is_backend: bool,
    /// The resources that are behind it.
    pub(crate) users: Vec<&'a Resource>,
}

/// Whether a firewall allows only those on a list.
pub(crate) fn has_a_list(firewall: &Firewall) -> bool {
    firewall.closed().is_some_and(|closed| !closed.is_private)
}

impl Configured<'_> {
    pub(crate) fn is(&self, target: &FirewallTarget) -> bool {
        self.target.as_ref().is_some_and(|own| own.may_be(target))
    }
}

impl Inventory<'_> {
    /// The firewalls that the root configures, of those that `is_wanted` picks.
    pub(crate) fn configured(&self, is_wanted: impl Fn(&Firewall) -> bool) -> Vec<Configured<'_>> {
        let links = &self.map.links;
        let mut found = Vec::new();
        for (firewall, routes) in self.map.firewall_routes() {
            let resource = links.resource(&firewall.resource);
            let Some(object) = is_wanted(firewall)
                .then(|| self.object_at(firewall.resource.address()))
                .flatten()
            else {
                continue;
            };
            let target = self.protecting(&object);
            let reads_itself = self.reads_itself(firewall).then_some(resource);
            let users = routes.iter().flat_map(|route| route.users.iter().copied());
            found.push(Configured {
                firewall: firewall.clone(),
                is_stored: object.stored.is_some() || resource.mode == Mode::Data,
                is_backend: routes.iter().any(|route| route.is_backend())
                    || self.holds_state(target.as_ref()),
                users: users.chain(reads_itself).collect(),
                target,
            });
        }
        // The map has no firewall for the rules of an account that is made elsewhere.
        let kind = &azure_storage::RULES_ALONE;
        for resource in links.managed(kind.resources[0]) {
            let unread = Firewall {
                kind,
                resource,
                state: FirewallState::Open,
            };
            let firewall =
                unread.with_values(links, &|instance| Some(self.map.evaluator.view(instance)));
            let object = self
                .object_at(firewall.resource.address())
                .filter(|_| is_wanted(&firewall));
            let target = object.and_then(|object| self.firewall_of_rules(&object));
            let is_known = |other: &Configured| {
                other
                    .target
                    .as_ref()
                    .zip(target.as_ref())
                    .is_some_and(|(a, b)| a.is(b))
            };
            if target.is_some() && !found.iter().any(is_known) {
                found.push(Configured {
                    firewall,
                    is_stored: true,
                    is_backend: self.holds_state(target.as_ref()),
                    users: Vec::new(),
                    target,
                });
            }
        }
        found
    }

    /// A firewall as the state has it, or as a saved plan found it.
    pub(crate) fn before(&self, firewall: &Firewall) -> Firewall {
        let stored = |instance: &Instance| Some(self.state?.stored(instance.address())?.values());
        self.with_values(firewall, stored)
    }

    /// A firewall as a saved plan leaves it.
    pub(crate) fn after(&self, firewall: &Firewall, plan: &Plan) -> Firewall {
        self.with_values(firewall, |instance| {
            let address = instance.address();
            let planned = plan.change(address).map(ResourceChange::after);
            planned.or_else(|| Some(plan.stored(address)?.values()))
        })
    }

    fn with_values(
        &self,
        firewall: &Firewall,
        values: impl Fn(&Instance) -> Option<Value>,
    ) -> Firewall {
        firewall.with_values(&self.map.links, &|instance| {
            let values = values(instance).filter(|values| !values.is_null())?;
            Some(self.map.evaluator.view(instance).with_values(values))
        })
    }

    fn holds_state(&self, target: Option<&FirewallTarget>) -> bool {
        target.is_some_and(|target| self.backend_in(&target.firewall).is_some())
    }

    pub(super) fn firewall_of_rules(&self, rules: &Object) -> Option<FirewallTarget> {
        Some(FirewallTarget {
            firewall: FirewallRef::new(&azure_storage::LEASE, &rules.text("storage_account_id")?)
                .ok()?,
            credential: self.credential_of(rules),
        })
    }
}
