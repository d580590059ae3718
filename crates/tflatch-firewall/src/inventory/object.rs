//! One resource instance, as the configuration and the state together describe it.

use std::net::Ipv4Addr;

use tflatch_catalog::{AllowList, LeaseKind};
use tflatch_config::{Evaluator, Import, Mode, Plan, Resource, Value, View, without_keys};

use super::mentions;
use crate::FirewallRef;

pub(crate) struct Object<'a> {
    pub(crate) resource: &'a Resource,
    pub(crate) address: String,
    pub(crate) view: Option<View<'a>>,
    pub(super) stored: Option<Value>,
    /// Set if the run imports it, so that it exists although the state lacks it.
    pub(super) import: Option<&'a Import>,
    evaluator: &'a Evaluator<'a>,
}

impl<'a> Object<'a> {
    /// A resource's instances, and those that only the state still has.
    pub(super) fn all_of(
        evaluator: &'a Evaluator<'a>,
        resource: &'a Resource,
        state: Option<&Plan>,
        imports: &'a [Import],
    ) -> Vec<Self> {
        let object = |address: &str, view| {
            let stored = state.and_then(|state| Some(state.stored(address)?.values()));
            // An address lacks the keys that are not known.
            let is_its = |import: &&Import| {
                let theirs = &import.address;
                address == theirs
                    || without_keys(theirs) == address
                    || without_keys(address) == *theirs
            };
            let mut object = Self {
                resource,
                address: address.to_owned(),
                view,
                import: imports.iter().find(is_its).filter(|_| stored.is_none()),
                stored,
                evaluator,
            };
            // A data source is read again, with the name that it has now.
            if resource.mode == Mode::Data
                && object
                    .written("name")
                    .is_some_and(|name| Some(name) != object.text("name"))
            {
                object.stored = None;
            }
            object
        };
        let instances = evaluator.instances(resource);
        let mut objects: Vec<_> = instances
            .iter()
            .map(|instance| object(instance.address(), Some(evaluator.view(instance))))
            .collect();
        let name = resource.to_string();
        let stored = state.into_iter().flat_map(|state| state.prior_of(&name));
        let others = stored.filter(|stored| {
            instances
                .iter()
                .all(|instance| instance.address() != stored.address)
        });
        objects.extend(others.map(|stored| object(&stored.address, None)));
        objects
    }

    /// An attribute as it was applied, or else as it is written.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let stored = self
            .stored
            .as_ref()
            .and_then(|stored| Some(stored.get(name)?.scalar()?.into_owned()));
        stored
            .or_else(|| self.import.filter(|_| name == "id")?.id.clone())
            .or_else(|| self.written(name))
            .filter(|text| !text.is_empty())
    }

    pub(crate) fn written(&self, name: &str) -> Option<String> {
        let value = self
            .evaluator
            .resolve_argument(&self.view.as_ref()?.get(name)?.value);
        Some(value.scalar()?.into_owned())
    }

    /// Whether its configuration gives a list, which Terraform then makes the cloud's.
    pub(crate) fn sets(&self, list: &AllowList) -> bool {
        let is_written = self
            .view
            .as_ref()
            .is_some_and(|view| !view.settings_at(list.path).is_empty());
        (is_written || !list.is_computed) && !self.ignores(list.path)
    }

    /// Whether `ignore_changes` covers the argument or block at a dotted path.
    pub(crate) fn ignores(&self, path: &str) -> bool {
        self.stored.is_some() && self.resource.ignores(path)
    }

    /// Whether `ignore_changes` may cover the setting that closes a firewall, and not only its list.
    pub(crate) fn ignores_more_than(&self, list: Option<&AllowList>) -> bool {
        let is_harmless =
            |path: &String| path.starts_with("tags") || list.is_some_and(|list| list.path == path);
        !self.resource.ignored_paths().iter().all(is_harmless)
    }

    /// Whether its stored attributes have this IP address in them.
    pub(crate) fn has_stored(&self, ip: Ipv4Addr) -> bool {
        self.stored
            .as_ref()
            .is_some_and(|stored| mentions(&stored.to_json().to_string(), ip))
    }

    /// The firewall that it is. `scope` gives its provider's subscription or project.
    pub(super) fn firewall(
        &self,
        kind: &'static LeaseKind,
        scope: impl Fn() -> Option<String>,
    ) -> Option<FirewallRef> {
        if let Some(id) = self.text("id").filter(|_| kind.provider == "azurerm") {
            return FirewallRef::new(kind, &id).ok();
        }
        // In reverse, so that a missing name is found out before the provider is asked.
        let mut parts = Vec::new();
        for &name in kind.id_attributes.iter().rev() {
            let is_scope = matches!(name, "subscription_id" | "project");
            parts.insert(0, self.text(name).or_else(|| is_scope.then(&scope)?)?);
        }
        FirewallRef::from_parts(kind, &parts)
    }

    /// The AWS region that it is in, if it says.
    pub(super) fn region(&self) -> Option<String> {
        self.text("arn")
            .and_then(|arn| Some(arn.split(':').nth(3)?.to_owned()))
            .or_else(|| self.text("region"))
    }

    /// Whether it is this firewall, or holds rules for it. None if that cannot be determined.
    pub(super) fn belongs_to(&self, firewall: &FirewallRef, key: &str) -> Option<bool> {
        if firewall.kind().has_port() {
            let id = self.text(if key == "security_group_id" {
                key
            } else {
                "id"
            });
            return Some(id? == firewall.name());
        }
        if key == "server_name" {
            return Some(self.text(key)?.eq_ignore_ascii_case(firewall.name()));
        }
        if matches!(key, "storage_account_id" | "server_id") {
            let by_id = self
                .text(key)
                .map(|id| id.eq_ignore_ascii_case(firewall.id()));
            // Releases before 3.0 name the account.
            return by_id.or_else(|| Some(self.text("storage_account_name")? == firewall.name()));
        }
        match self.firewall(firewall.kind(), || None) {
            Some(own) => Some(own == *firewall),
            None => Some(self.text("name")?.eq_ignore_ascii_case(firewall.name())),
        }
    }
}
