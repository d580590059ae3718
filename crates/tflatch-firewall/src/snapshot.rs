//! A firewall's rules as they were read, and a change to them.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde_json::Value as Json;

use crate::ip::single_ip;
use crate::label::Label;
use crate::parse_range;

/// A firewall at one moment.
pub(crate) struct Snapshot {
    pub(crate) exposure: Exposure,
    pub(crate) rules: Vec<Rule>,
    /// The update under way, after which the list may differ.
    pub(crate) busy: Option<String>,
    /// The whole resource, so that a write keeps what tflatch does not know.
    pub(crate) resource: Json,
}

impl Snapshot {
    /// The AWS account that the resource says it is in.
    pub(crate) fn account(&self) -> Option<&str> {
        let in_arn = self.resource["arn"]
            .as_str()
            .and_then(|arn| arn.split(':').nth(4));
        in_arn.or(self.resource["groupOwnerId"].as_str())
    }
}

/// Whom a firewall allows.
#[derive(PartialEq, Eq)]
pub(crate) enum Exposure {
    /// Everyone.
    Open,
    /// Those on its list.
    AllowList,
    /// Nobody from outside: the setting that overrides the list, and what works instead.
    Private(&'static str, &'static str),
}

/// One entry of a firewall's allow-list.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Rule {
    /// The IP address or range, as the cloud gives it. A range that is no CIDR block is `FIRST-LAST`.
    pub(crate) range: String,
    /// Its name or description, where rules have one.
    pub(crate) name: Option<String>,
    /// Whether it opens more than the firewall, as a security group's rule for many ports does.
    pub(crate) is_wider: bool,
    /// Whether the cloud has stopped honouring it.
    pub(crate) has_expired: bool,
    pub(crate) entry: Json,
}

impl Rule {
    pub(crate) fn new(range: &Json, name: &Json, entry: &Json) -> Self {
        Self {
            range: range.as_str().unwrap_or_default().to_owned(),
            name: name
                .as_str()
                .filter(|name| !name.is_empty())
                .map(str::to_owned),
            is_wider: false,
            has_expired: false,
            entry: entry.clone(),
        }
    }

    /// An entry that is only its range.
    pub(crate) fn bare(entry: &Json) -> Self {
        Self::new(entry, &Json::Null, entry)
    }

    /// Stands for a lease's rule that is not there yet.
    pub(crate) fn for_ip(ip: Ipv4Addr) -> Self {
        Self::new(&format!("{ip}/32").into(), &Json::Null, &Json::Null)
    }

    /// The IP addresses that it allows.
    pub(crate) fn network(&self) -> Option<IpNet> {
        parse_range(&self.range)
    }

    /// Who holds it, if it is a lease that says so.
    pub(crate) fn label(&self) -> Option<Label> {
        Label::parse(self.name.as_deref()?)
    }

    /// When the cloud itself stops honouring it.
    pub(crate) fn expiry(&self) -> Option<&str> {
        self.entry["expirationTime"].as_str()
    }

    /// Its IP address, if it is for one alone, as a lease's rule is.
    pub(crate) fn ip(&self) -> Option<Ipv4Addr> {
        single_ip(&self.range)
    }

    /// Whether it is for this IP address alone.
    pub(crate) fn is_for(&self, ip: Ipv4Addr) -> bool {
        self.ip() == Some(ip)
    }

    pub(crate) fn allows(&self, ip: Ipv4Addr) -> bool {
        let covers = match self.range.split_once('-') {
            Some((first, last)) => {
                first.parse().is_ok_and(|first: Ipv4Addr| first <= ip)
                    && last.parse().is_ok_and(|last: Ipv4Addr| ip <= last)
            }
            None => self
                .network()
                .is_some_and(|range| range.contains(&IpAddr::V4(ip))),
        };
        covers && !self.has_expired
    }
}

/// A change to a list. Removing and adding one IP address gives its rule a new label.
#[derive(Debug, Default)]
pub(crate) struct Edit {
    pub(crate) remove: Vec<Rule>,
    pub(crate) add: Option<(Ipv4Addr, Label)>,
}

impl Edit {
    /// The whole list afterwards, with every other entry exactly as it was read.
    pub(crate) fn applied_to(
        &self,
        snapshot: &Snapshot,
        entry: impl Fn(Ipv4Addr, &Label) -> Json,
    ) -> Json {
        let kept = snapshot
            .rules
            .iter()
            .filter(|rule| !self.remove.contains(rule));
        let added = self.add.iter().map(|(ip, label)| entry(*ip, label));
        kept.map(|rule| rule.entry.clone()).chain(added).collect()
    }
}
