//! An EKS cluster's updates, which show an edit that a write has overwritten.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value as Json, json};

use super::remote::{Remote, segment};
use super::{entries, equals, text};
use crate::snapshot::Snapshot;

const RANGES: &str = "publicAccessCidrs";
const SWITCHES: [&str; 2] = ["endpointPublicAccess", "endpointPrivateAccess"];
/// Of 100 updates each.
const MOST_PAGES: usize = 50;

/// All that a write replaces.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) ranges: Vec<String>,
    switches: [Option<bool>; 2],
}

/// EKS does not keep the order of the list.
impl PartialEq for Access {
    fn eq(&self, other: &Self) -> bool {
        self.switches == other.switches
            && self.lacking_in(other).is_empty()
            && other.lacking_in(self).is_empty()
    }
}

impl Access {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let network = &snapshot.resource["resourcesVpcConfig"];
        Self {
            ranges: strings(&network[RANGES]),
            switches: SWITCHES.map(|name| network[name].as_bool()),
        }
    }

    pub(super) fn with_ranges(&self, list: &Json) -> Self {
        Self {
            ranges: strings(list),
            switches: self.switches,
        }
    }

    /// As `resourcesVpcConfig` in a request.
    pub(super) fn request(&self) -> Json {
        let mut network = json!({ RANGES: self.ranges });
        for (name, switch) in SWITCHES.into_iter().zip(self.switches) {
            if let Some(is_on) = switch {
                network[name] = is_on.into();
            }
        }
        network
    }

    /// What an update makes of it. Each parameter's value is JSON in a string.
    fn after(mut self, update: &Json) -> Self {
        for parameter in entries(&update["params"]) {
            let (name, value) = (&parameter["type"], text(&parameter["value"]));
            if let Some(n) = SWITCHES.iter().position(|switch| equals(name, switch)) {
                self.switches[n] = value.parse().ok().or(self.switches[n]);
            } else if equals(name, RANGES) {
                self.ranges = serde_json::from_str(value).unwrap_or(self.ranges);
            }
        }
        self
    }

    fn lacking_in(&self, other: &Self) -> Vec<String> {
        let lacking = self
            .ranges
            .iter()
            .filter(|range| !other.ranges.contains(range));
        lacking.cloned().collect()
    }
}

/// The updates that had ended at one moment.
#[derive(Clone)]
pub(super) struct History {
    path: String,
    ended: BTreeSet<String>,
}

impl History {
    /// None if the updates cannot be listed.
    pub(super) fn read(remote: &Remote, cluster: &str) -> Option<Self> {
        let path = format!("{cluster}/updates");
        let ids = list(remote, &path)?;
        // Only the newest can be under way, and EKS does not say at which end of the list it is.
        let ends: BTreeSet<_> = ids.first().into_iter().chain(ids.last()).collect();
        let has_ended = |id: &&String| {
            !ends.contains(id)
                || describe(remote, &path, id).is_none_or(|update| update["status"] != "InProgress")
        };
        let ended = ids.iter().filter(has_ended).cloned().collect();
        Some(Self { path, ended })
    }

    /// What the updates since that moment had made of `read` when the update `ours` began.
    pub(super) fn last_before(&self, remote: &Remote, ours: &str, read: &Access) -> Option<Access> {
        let mut ids = list(remote, &self.path)?;
        ids.retain(|id| id != ours && !self.ended.contains(id));
        if ids.is_empty() {
            return None;
        }
        let began = |update: &Json| update["createdAt"].as_f64().unwrap_or_default();
        let ours = began(&describe(remote, &self.path, ours)?);
        let mut earlier: Vec<_> = ids
            .iter()
            .filter_map(|id| describe(remote, &self.path, id))
            .filter(|update| update["status"] == "Successful" && began(update) <= ours)
            .collect();
        earlier.sort_by(|a, b| began(a).total_cmp(&began(b)));
        Some(earlier.iter().fold(read.clone(), Access::after))
    }
}

fn list(remote: &Remote, path: &str) -> Option<Vec<String>> {
    let (mut ids, mut query) = (Vec::new(), String::new());
    for _ in 0..MOST_PAGES {
        let page = remote.get_if_possible(&format!("{path}{query}"))?;
        ids.extend(strings(page.get("updateIds")?));
        match text(&page["nextToken"]) {
            "" => return Some(ids),
            token => {
                query = format!("?nextToken={}", segment(token));
            }
        }
    }
    None
}

fn describe(remote: &Remote, path: &str, id: &str) -> Option<Json> {
    remote
        .get_if_possible(&format!("{path}/{id}"))?
        .get("update")
        .cloned()
}

fn strings(list: &Json) -> Vec<String> {
    entries(list).map(|entry| text(entry).to_owned()).collect()
}

/// Someone else's edit.
pub(super) struct Overwritten {
    added: Vec<String>,
    removed: Vec<String>,
    /// Those that it changed.
    switches: [Option<bool>; 2],
}

impl Overwritten {
    pub(super) fn between(read: &Access, theirs: &Access) -> Option<Self> {
        (read != theirs).then(|| Self {
            added: theirs.lacking_in(read),
            removed: read.lacking_in(theirs),
            switches: [0, 1]
                .map(|n| theirs.switches[n].filter(|_| theirs.switches[n] != read.switches[n])),
        })
    }

    pub(super) fn applied_to(&self, access: &Access) -> Access {
        let kept = access
            .ranges
            .iter()
            .filter(|range| !self.removed.contains(range));
        let added = self
            .added
            .iter()
            .filter(|range| !access.ranges.contains(range));
        Access {
            ranges: kept.chain(added).cloned().collect(),
            switches: [0, 1].map(|n| self.switches[n].or(access.switches[n])),
        }
    }
}

impl fmt::Display for Overwritten {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let added = self.added.iter().map(|range| format!("add {range}"));
        let removed = self.removed.iter().map(|range| format!("remove {range}"));
        let switches = SWITCHES.iter().zip(self.switches);
        let set = switches.filter_map(|(name, switch)| Some(format!("set {name} to {}", switch?)));
        f.write_str(
            &added
                .chain(removed)
                .chain(set)
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}
