//! The storage accounts and key vaults that a run calls, and that its root need not manage.

use tflatch_access::{DataPlane, DataPlaneUse, data_plane_uses};
use tflatch_catalog::LeaseKind;
use tflatch_config::plan::Stored;
use tflatch_config::{Import, Mode, Plan};

use super::{Inventory, Object};
use crate::api::find_by_name;
use crate::credentials::client_of;
use crate::event::Events;
use crate::record::CredentialSource;
use crate::{Event, FirewallRef, FirewallTarget};

/// A data plane, with the credentials that may be able to find it, the best first.
type Called = (DataPlane, Vec<CredentialSource>);

impl Inventory<'_> {
    /// The firewalls of those that the configuration, the state and the imports name.
    pub(super) fn of_data_planes(&self, events: Events) -> Vec<FirewallTarget> {
        let uses = data_plane_uses(self.map, Some(&self.informed)).into_iter();
        let written = uses
            .filter(|found| !found.is_managed)
            .filter_map(|found| self.used(&found, events));
        let stored = self.state.into_iter().flat_map(Plan::prior);
        let stored = stored.filter_map(|stored| self.in_stored_id(stored));
        let imported = self
            .imports
            .iter()
            .filter_map(|import| self.imported(import));
        let mut all: Vec<Called> = Vec::new();
        for (plane, credentials) in written.chain(stored).chain(imported) {
            let is_same =
                |(known, _): &&mut Called| known.kind == plane.kind && known.name == plane.name;
            match all.iter_mut().find(is_same) {
                Some(known) if known.0.group.is_none() && plane.group.is_some() => {
                    *known = (plane, credentials);
                }
                Some(_) => {}
                None => all.push((plane, credentials)),
            }
        }
        let target = |(plane, credentials): &Called| {
            let kind = plane.kind.lease?;
            if let Some(managed) = self.named(kind, &plane.name, Mode::Managed) {
                return self.exists(&managed).then(|| self.target(kind, &managed))?;
            }
            let read = self
                .named(kind, &plane.name, Mode::Data)
                .filter(|_| plane.group.is_none());
            read.and_then(|read| self.target(kind, &read))
                .or_else(|| self.locate(plane, credentials, events))
        };
        all.iter().filter_map(target).collect()
    }

    fn used(&self, found: &DataPlaneUse, events: Events) -> Option<Called> {
        let DataPlaneUse { user, kind, .. } = found;
        // An id that only a run can work out was recorded by the last one.
        let as_stored = || {
            let values = self.state?.stored(user.address())?.values();
            let mut names = kind.named_by.iter();
            names.find_map(|name| DataPlane::in_text(kind, values.get(name)?.text()?))
        };
        let Some(plane) = found.target.clone().or_else(as_stored) else {
            events(Event::Warning(format!(
                "cannot tell before the run which firewall {user} is behind; if it is refused, name the firewall as {}:RESOURCE_ID",
                kind.id
            )));
            return None;
        };
        let reader = plane.source.as_ref().unwrap_or(user);
        let mut credentials = vec![self.credential_at(reader.address())];
        if self.map.links.resource(user).kind() == "terraform_remote_state" {
            credentials.insert(0, self.credential(user.to_string(), None));
        }
        Some((plane, credentials))
    }

    /// An object is refreshed at its stored id, even after it has been moved to Resource Manager or
    /// taken out of the configuration.
    fn in_stored_id(&self, stored: &Stored) -> Option<Called> {
        let is_data = stored.address.contains(&format!("data.{}.", stored.kind));
        if is_data || !stored.kind.starts_with("azurerm_") {
            return None;
        }
        let values = stored.values();
        let plane = DataPlane::at_url(values.get("id")?.text()?)?;
        let mut names = plane.kind.named_by.iter().chain(&["resource_manager_id"]);
        let placed = names.find_map(|name| DataPlane::in_id(plane.kind, values.get(name)?.text()?));
        let plane = placed
            .filter(|placed| placed.name == plane.name)
            .unwrap_or(plane);
        Some((plane, vec![self.credential_at(&stored.address)]))
    }

    fn imported(&self, Import { address, id }: &Import) -> Option<Called> {
        let id = id.as_deref()?;
        // With `-generate-config-out` there is no block to say whether it calls a data plane.
        let has_block = self.map.root.resource_at(address).is_some();
        let mut kinds = DataPlane::kinds().into_iter().filter(|_| !has_block);
        let plane =
            DataPlane::at_url(id).or_else(|| kinds.find_map(|kind| DataPlane::in_id(kind, id)))?;
        let is_done = self.state.is_some_and(|state| {
            state
                .stored(address)
                .is_some_and(|stored| stored.address == *address)
        });
        (!is_done).then(|| (plane, vec![self.credential_at(address)]))
    }

    /// The credential of the azurerm provider that the resource at an address uses.
    fn credential_at(&self, address: &str) -> CredentialSource {
        let root = self.map.root;
        let provider = root
            .resource_at(address)
            .map(|resource| &root[resource.provider]);
        match provider.filter(|provider| &*provider.kind == "azurerm") {
            Some(provider) => self.credential_of_provider(provider),
            None => self.default_credential("azurerm"),
        }
    }

    /// Works out a data plane's id with the first credential that can. Where its resource group
    /// is not known, that takes a request.
    pub(super) fn locate(
        &self,
        plane: &DataPlane,
        credentials: &[CredentialSource],
        events: Events,
    ) -> Option<FirewallTarget> {
        let (kind, name) = (plane.kind.lease?, &plane.name);
        let with = |credential: &CredentialSource| {
            let client = client_of(self.root, credential, name)?.ok()?;
            let subscription = plane.subscription.clone().or_else(|| client.scope())?;
            let firewall = match &plane.group {
                Some(group) => {
                    FirewallRef::from_parts(kind, &[subscription, group.clone(), name.clone()])?
                }
                None => {
                    FirewallRef::new(kind, &find_by_name(&client, kind.api, &subscription, name)?)
                        .ok()?
                }
            };
            Some(FirewallTarget {
                firewall,
                credential: credential.clone(),
            })
        };
        let found = credentials.iter().find_map(with);
        if found.is_none() {
            events(Event::Warning(format!(
                "cannot find the subscription and resource group of {0}:{name}, so its firewall was not looked at; if the run is refused, name it as {0}:RESOURCE_ID",
                kind.name
            )));
        }
        found
    }

    /// The resource or the data source that has this name. Azure's names ignore case.
    pub(super) fn named(&self, kind: &LeaseKind, name: &str, mode: Mode) -> Option<Object<'_>> {
        self.objects(kind.resource).into_iter().find(|object| {
            object.resource.mode == mode
                && object
                    .text("name")
                    .is_some_and(|own| own.eq_ignore_ascii_case(name))
        })
    }
}
