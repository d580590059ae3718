//! Leased IP addresses in the state. A refresh takes them in, and from there a reference can carry
//! them into any other resource.

use std::net::Ipv4Addr;

use serde_json::Value as Json;
use tflatch_catalog::{AllowList, LeaseKind};
use tflatch_config::plan::Stored;
use tflatch_config::{Mode, Value, View, without_keys};

use super::{Inventory, Object};
use crate::ip::single_ip;
use crate::{Action, FirewallRef, FirewallTarget, Rule};

impl Inventory<'_> {
    /// Lends the same inventory, with some IP addresses taken off the lists of the stored objects that
    /// `is_leased` picks. A list that still has one then declares it, and does not merely copy it.
    pub(crate) fn without<T>(
        &self,
        ips: &[Ipv4Addr],
        is_leased: impl Fn(&Stored) -> bool,
        work: impl FnOnce(&Inventory) -> T,
    ) -> T {
        let is_picked = |stored: &Stored| {
            is_leased(stored) && ips.iter().any(|&ip| mentions(stored.json(), ip))
        };
        let Some(state) = self
            .state
            .filter(|state| state.prior().iter().any(is_picked))
        else {
            return work(self);
        };
        let state = state.state_with(|stored| {
            if let Some(Ok(mut values)) =
                is_picked(stored).then(|| serde_json::from_str(stored.json()))
            {
                remove_entries(&mut values, ips);
                stored.set_values(&values);
            }
        });
        work(&Inventory::with_state(self.root, Some(&state), true))
    }

    /// Whether the configuration lists a rule's IP address, other than by copying a firewall's list.
    pub(crate) fn declares_apart_from_leases(&self, target: &FirewallTarget, rule: &Rule) -> bool {
        let declares = |clean: &Inventory| clean.declared(target).includes(rule);
        rule.ip()
            .is_some_and(|ip| self.without(&[ip], holds_a_list, declares))
    }

    /// The addresses of the objects, data sources too, whose attributes repeat a firewall's list.
    pub(crate) fn showing(&self, target: &FirewallTarget) -> Vec<String> {
        let itself = self.objects(target.firewall.kind().resource).into_iter();
        let itself =
            itself.filter(|object| object.belongs_to(&target.firewall, "name") == Some(true));
        let owners = self
            .list_owners(target)
            .into_iter()
            .filter(|(.., is_sure)| *is_sure);
        itself
            .chain(owners.map(|(_, object, _)| object))
            .map(|object| object.address)
            .collect()
    }

    /// The state that it reads.
    pub(crate) fn stored(&self) -> &[Stored] {
        self.state.map_or(&[], |state| state.prior())
    }

    /// Whether an object that the state lacks is known not to exist.
    pub(crate) fn knows_state(&self) -> bool {
        self.is_state_known
    }

    /// Whether the variables are those of a real call, and not a guess at a script's.
    pub(crate) fn is_the_real_call(&self) -> bool {
        self.root.call.action != Action::Script
    }

    /// One instance of the configuration.
    pub(crate) fn object_at(&self, address: &str) -> Option<Object<'_>> {
        let name = without_keys(address);
        let mut resources = self.map.root.resources().iter();
        let resource = resources
            .find(|resource| name.ends_with(resource.name()) && resource.to_string() == name)?;
        self.objects_of(resource)
            .into_iter()
            .find(|object| object.address == address)
    }

    /// The lists that one instance holds, in the form of [`Self::list_owners`].
    pub(crate) fn lists_at(
        &self,
        kind: &LeaseKind,
        address: &str,
    ) -> Vec<(&'static AllowList, Object<'_>, bool)> {
        let own = |list: &'static AllowList| {
            let object = self.object_at(address)?;
            (object.resource.kind() == list.resource && object.resource.mode == Mode::Managed)
                .then_some((list, object, true))
        };
        kind.lists.iter().filter_map(own).collect()
    }

    /// The firewalls on which these values of an object list an IP address. None if it is listed in
    /// a way that no lease can remove.
    pub(crate) fn firewalls_listing(
        &self,
        object: &Object,
        values: Value,
        ip: Ipv4Addr,
    ) -> Option<Vec<FirewallTarget>> {
        let (kind, list) = list_of(object.resource.kind())?;
        let rules = rules_in(list, &object.view.as_ref()?.with_values(values));
        let listing = rules
            .into_iter()
            .filter(|(_, ranges)| ranges.iter().any(|range| single_ip(range) == Some(ip)));
        let target = |rule: View| {
            if !kind.has_port() {
                return self.target(kind, object);
            }
            let port = rule.get("from_port")?.value.whole()?;
            let group = object
                .text("security_group_id")
                .or_else(|| object.text("id"))?;
            let firewall = FirewallRef::new(kind, &format!("{group}:{port}")).ok()?;
            let is_one_port = rule.get("to_port")?.value.whole() == Some(port);
            is_one_port.then(|| FirewallTarget {
                firewall,
                credential: self.credential_of(object),
            })
        };
        listing.map(|(rule, _)| target(rule)).collect()
    }

    /// The root module's outputs that have an IP address in them.
    pub(crate) fn outputs_with(&self, ip: Ipv4Addr) -> Vec<String> {
        let root = self.map.root;
        let names = root.module().outputs.keys();
        let has_it = |name: &str| {
            let value = self.informed.output_of(root.calls()[0].id, name);
            value.is_some_and(|value| mentions(&value.to_json().to_string(), ip))
        };
        names
            .filter(|name| has_it(name))
            .map(ToString::to_string)
            .collect()
    }
}

/// The kind of firewall whose list a resource type holds, and where.
pub(crate) fn list_of(resource: &str) -> Option<(&'static LeaseKind, &'static AllowList)> {
    LeaseKind::all().find_map(|kind| {
        Some((
            kind,
            kind.lists.iter().find(|list| list.resource == resource)?,
        ))
    })
}

/// Whether an object's attributes show the list of a firewall that can be leased.
pub(crate) fn holds_a_list(stored: &Stored) -> bool {
    LeaseKind::all().any(|kind| kind.resource == stored.kind) || list_of(&stored.kind).is_some()
}

/// Each block that holds part of a list, with its known ranges.
pub(crate) fn rules_in<'a>(list: &AllowList, view: &View<'a>) -> Vec<(View<'a>, Vec<String>)> {
    let (blocks, name) = list.path.rsplit_once('.').unwrap_or(("", list.path));
    let ranges = |rule: View<'a>| {
        let entries = rule
            .get(name)
            .map(|setting| setting.value.each())
            .unwrap_or_default();
        let texts = entries
            .iter()
            .filter_map(|entry| Some(entry.text()?.to_owned()))
            .collect();
        (rule, texts)
    };
    view.blocks_at(blocks).into_iter().map(ranges).collect()
}

/// Whether a text has this IP address in it, and not only a longer one or a range that starts there.
pub(crate) fn mentions(text: &str, ip: Ipv4Addr) -> bool {
    let ip = ip.to_string();
    text.match_indices(&ip).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + ip.len()..]);
        let after = after.strip_prefix("/32").unwrap_or(after);
        !before.ends_with(|c: char| c.is_ascii_digit() || c == '.')
            && !after.starts_with(|c: char| c.is_ascii_digit() || c == '/')
    })
}

/// Removes each element that is one of the IP addresses, or is a rule for one alone.
fn remove_entries(values: &mut Json, ips: &[Ipv4Addr]) {
    let is_it = |value: &Json| {
        value
            .as_str()
            .and_then(single_ip)
            .is_some_and(|ip| ips.contains(&ip))
    };
    match values {
        Json::Array(elements) => {
            elements.retain(|element| {
                !is_it(element)
                    && !element
                        .as_object()
                        .is_some_and(|rule| rule.values().any(is_it))
            });
            for element in elements {
                remove_entries(element, ips);
            }
        }
        Json::Object(fields) => fields
            .values_mut()
            .for_each(|field| remove_entries(field, ips)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_ip_address_itself_is_a_mention() {
        let ip = Ipv4Addr::new(3, 0, 113, 7);
        for text in [
            r#"["3.0.113.7"]"#,
            "3.0.113.7/32",
            r#"\"3.0.113.7/32\""#,
            "a,3.0.113.7",
        ] {
            assert!(mentions(text, ip), "{text}");
        }
        for text in ["203.0.113.7", "3.0.113.70", "3.0.113.7/24", "1.3.0.113.7"] {
            assert!(!mentions(text, ip), "{text}");
        }
    }
}
