//! Azure SQL and PostgreSQL flexible servers, where each rule is a named resource of its own.
//!
//! A name cannot change, and PostgreSQL allows only 80 letters, digits, `-` and `_`. So each holder
//! has its own rule, `tflatch-5f1c09ab-20260301T120000Z`, and those of one IP address are read as
//! one rule with a shared label.

use std::cmp::Reverse;
use std::net::{IpAddr, Ipv4Addr, ToSocketAddrs};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tflatch_auth::management::ProbeResult;
use tflatch_catalog::LeaseApi;
use tflatch_http::Request;

use super::remote::{Remote, escaped, path_of, segment};
use super::update::azure_operation;
use super::{FirewallApi, USE_A_TUNNEL, WRITE_DELAY, busy_in, entries, equals, text};
use crate::ip::range_between;
use crate::label::Label;
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{AccessStatus, Error, Result};

const BUSY: [&str; 6] = [
    "Dropping",
    "Provisioning",
    "Restarting",
    "Starting",
    "Stopping",
    "Updating",
];
/// A server has at most a few hundred rules.
const MOST_PAGES: usize = 100;

pub(super) struct AzureDatabase(pub(super) Remote);

impl AzureDatabase {
    fn is_sql(&self) -> bool {
        self.0.firewall.kind().api == LeaseApi::AzureSql
    }

    fn path(&self, child: &str) -> String {
        let version = if self.is_sql() {
            "2025-01-01"
        } else {
            "2025-08-01"
        };
        format!(
            "{}{child}?api-version={version}",
            escaped(self.0.firewall.id())
        )
    }

    fn rule_path(&self, name: &str) -> String {
        self.path(&format!("/firewallRules/{}", segment(name)))
    }

    fn list(&self) -> Result<Vec<Json>> {
        let (mut all, mut path) = (Vec::new(), self.path("/firewallRules"));
        for _ in 0..MOST_PAGES {
            let page = self.0.read(&path, "value")?;
            all.extend(entries(&page["value"]).cloned());
            match page["nextLink"].as_str().and_then(path_of) {
                Some(next) => path = next,
                None => return Ok(all),
            }
        }
        Err(Error::busy("the list of rules has no end"))
    }
}

impl FirewallApi for AzureDatabase {
    fn read(&self) -> Result<Snapshot> {
        let resource = self.0.read(&self.path(""), "properties")?;
        let properties = &resource["properties"];
        let network = if self.is_sql() {
            properties
        } else {
            &properties["network"]
        };
        let is_in_a_subnet = !text(&network["delegatedSubnetResourceId"]).is_empty();
        let private = |why| Exposure::Private(why, USE_A_TUNNEL);
        let exposure = if is_in_a_subnet || equals(&network["publicNetworkAccess"], "Disabled") {
            private("public network access is off")
        } else if equals(&network["publicNetworkAccess"], "SecuredByPerimeter") {
            private("a network security perimeter decides who has access")
        } else {
            Exposure::AllowList
        };
        // A server in a subnet never has rules.
        let listed = if is_in_a_subnet {
            Vec::new()
        } else {
            self.list()?
        };
        Ok(Snapshot {
            exposure,
            rules: rules_of(&listed),
            busy: busy_in(&properties["state"], &BUSY),
            resource,
        })
    }

    /// Makes one call, as PostgreSQL runs one operation at a time. The next read shows what is left.
    fn write(&self, _: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let call = match next_step(edit) {
            None => return Ok(None),
            Some(Step::Delete(name)) => Request::new("DELETE", self.rule_path(&name)),
            Some(Step::Create(name, ip)) => Request::new("PUT", self.rule_path(&name))
                .json(&json!({ "properties": { "startIpAddress": ip, "endIpAddress": ip } })),
        };
        match self.0.send(&call) {
            // Someone else has deleted the rule. If the server is gone, the next read says so.
            Err(Error::Gone(why)) if !edit.remove.is_empty() => Err(Error::not_yet(why)),
            reply => Ok(azure_operation(&reply?)),
        }
    }

    /// A lock against deletion allows a new rule, and then keeps it for good.
    fn instead_of_a_rule(&self, _: &Snapshot, _: Ipv4Addr) -> Option<AccessStatus> {
        let lock = self.0.management_lock(self.0.firewall.id())?;
        Some(AccessStatus::Unreachable(format!(
            "the management lock {lock:?} would keep a lease's rule from being removed; move the lock to the databases, or {USE_A_TUNNEL}"
        )))
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        let host = text(&snapshot.resource["properties"]["fullyQualifiedDomainName"]);
        if !self.is_sql() {
            return ProbeResult::of_port(host, 5432);
        }
        let mut addresses = (host, 1433).to_socket_addrs().into_iter().flatten();
        if addresses.any(|address| matches!(address.ip(), IpAddr::V4(ip) if ip.is_private())) {
            return ProbeResult::of_port(host, 1433);
        }
        ProbeResult::Inconclusive("Azure SQL applies its rules only at login".into())
    }

    /// A PostgreSQL server may go on saying `Ready` while it adds a rule.
    fn status_delay(&self) -> Duration {
        if self.is_sql() {
            WRITE_DELAY
        } else {
            Duration::from_secs(15)
        }
    }
}

/// The lease and the end in a rule's name.
fn holder_in(name: &str) -> Option<(&str, Timestamp)> {
    let (lease, end) = name.strip_prefix("tflatch-")?.split_once('-')?;
    let is_id = !lease.is_empty() && lease.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some((lease, end.parse().ok().filter(|_| is_id)?))
}

/// A rule's entry is the names of the resources that make it up, the latest end first.
fn rules_of(listed: &[Json]) -> Vec<Rule> {
    let mut groups = Vec::<(String, Vec<&str>)>::new();
    for entry in listed {
        let [first, last] =
            ["startIpAddress", "endIpAddress"].map(|end| text(&entry["properties"][end]));
        let (range, name) = (range_between(first, last), text(&entry["name"]));
        let is_shared = |(other, names): &&mut (String, Vec<&str>)| {
            *other == range && holder_in(name).and(holder_in(names[0])).is_some()
        };
        match groups.iter_mut().find(is_shared) {
            Some((_, names)) => names.push(name),
            None => groups.push((range, vec![name])),
        }
    }
    let rule = |(range, mut names): (String, Vec<&str>)| {
        names.sort_by_key(|name| Reverse(holder_in(name).map(|(_, end)| end)));
        let holders = names.iter().filter_map(|name| holder_in(name));
        let label: Label = holders
            .map(|(lease, end)| (lease.to_owned(), end))
            .collect();
        let name = label
            .end()
            .map_or(names[0].to_owned(), |_| label.to_string());
        Rule::new(&range.into(), &name.into(), &names.into())
    };
    groups.into_iter().map(rule).collect()
}

#[derive(Debug, PartialEq)]
enum Step {
    Create(String, Ipv4Addr),
    Delete(String),
}

/// The next call of an edit. A renewal leaves the holder's old rule to its next edit, so access has no gap.
fn next_step(edit: &Edit) -> Option<Step> {
    let names: Vec<_> = edit
        .remove
        .iter()
        .flat_map(|rule| entries(&rule.entry))
        .map(text)
        .collect();
    let delete = |name: &&str| Step::Delete((*name).to_owned());
    let Some((ip, label)) = &edit.add else {
        // The one that lasts longest goes last, so a rule that is half removed does not seem to have expired.
        return names.last().map(delete);
    };
    let of = |lease| {
        names
            .iter()
            .filter(move |name| holder_in(name).is_some_and(|(own, _)| own == lease))
    };
    let missing = label.holders().find_map(|lease| {
        let end = label.end_of(lease)?;
        let is_there = of(lease)
            .filter_map(|name| holder_in(name))
            .any(|(_, own)| own.as_second() >= end.as_second());
        (!is_there).then_some((lease, end))
    });
    match missing {
        Some((lease, end)) => Some(of(lease).nth(1).map_or_else(
            || {
                Step::Create(
                    format!("tflatch-{lease}-{}", end.strftime("%Y%m%dT%H%M%SZ")),
                    *ip,
                )
            },
            delete,
        )),
        None => names
            .iter()
            .rfind(|name| holder_in(name).is_some_and(|(lease, _)| label.end_of(lease).is_none()))
            .map(delete),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IP: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 7);

    fn entry(name: &str, first: &str, last: &str) -> Json {
        json!({ "name": name, "properties": { "startIpAddress": first, "endIpAddress": last } })
    }

    #[test]
    fn a_range_need_not_be_a_cidr_block() {
        let rules = rules_of(&[
            entry("office", "203.0.113.1", "203.0.113.7"),
            entry("all", "0.0.0.0", "255.255.255.255"),
            entry("AllowAllWindowsAzureIps", "0.0.0.0", "0.0.0.0"),
            entry("tflatch-by-hand", "203.0.113.8", "203.0.113.15"),
        ]);
        let found: Vec<_> = rules
            .iter()
            .map(|rule| (rule.range.as_str(), rule.allows(IP)))
            .collect();
        let expected = [
            ("203.0.113.1-203.0.113.7", true),
            ("0.0.0.0/0", true),
            ("0.0.0.0/32", false),
            ("203.0.113.8/29", false),
        ];
        assert_eq!(found, expected);
        assert!(rules.iter().all(|rule| rule.label().is_none()));
    }

    #[test]
    fn a_holder_never_deletes_the_rule_of_another() -> Result<(), jiff::Error> {
        let names: Vec<_> = (0..12)
            .map(|n| format!("tflatch-{n:08x}-29990101T000000Z"))
            .collect();
        let listed: Vec<_> = names
            .iter()
            .map(|name| entry(name, "203.0.113.7", "203.0.113.7"))
            .collect();
        let remove = rules_of(&listed);
        let label = remove[0].label().unwrap_or_default();
        let step = |label| {
            next_step(&Edit {
                remove: remove.clone(),
                add: Some((IP, label)),
            })
        };
        assert_eq!(
            step(label.clone().with("ab", "2999-02-01T00:00:00Z".parse()?)),
            Some(Step::Create("tflatch-ab-29990201T000000Z".into(), IP))
        );
        assert_eq!(
            step(label.keeping(|lease| lease != "00000003")),
            Some(Step::Delete(names[3].clone()))
        );
        Ok(())
    }
}
