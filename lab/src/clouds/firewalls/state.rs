//! What the firewalls have in common: a list, a version, and updates that take time.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant, SystemTime};

use ipnet::IpNet;
use serde_json::Value;

/// A field that no client knows, which a write of a whole object must bring back.
pub(crate) const UNKNOWN_FIELD: &str = "addedInALaterApiVersion";

/// One entry of a list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FirewallRule {
    /// An address or a CIDR block.
    pub range: String,
    /// Its name or description.
    pub label: String,
    /// Cloud SQL's `expirationTime`.
    pub expiry: Option<String>,
}

impl FirewallRule {
    pub(super) fn new(range: &Value, label: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        Self {
            range: text(range),
            label: text(label),
            expiry: None,
        }
    }

    pub(super) fn network(&self) -> Option<IpNet> {
        self.range
            .parse()
            .ok()
            .or_else(|| Some(self.range.parse::<IpAddr>().ok()?.into()))
    }

    /// None of these APIs but EC2's takes a private range.
    pub(super) fn is_public(&self) -> bool {
        matches!(self.network(), Some(IpNet::V4(range)) if !range.addr().is_private())
    }
}

/// A firewall's state.
#[derive(Debug)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "a scenario sets each by itself"
)]
pub struct FirewallState {
    /// The list.
    pub rules: Vec<FirewallRule>,
    /// Whether the list counts. AKS and EKS go by whether it is empty.
    pub is_enforced: bool,
    /// Whether it has no public endpoint.
    pub is_private: bool,
    /// How long an update takes, where the API has operations.
    pub update_time: Duration,
    /// How long the data plane takes to honour the list.
    pub propagation: Duration,
    /// Whether EKS goes on saying `ACTIVE` through an update, as it may at first.
    pub hides_updates: bool,
    /// Whether the next update is accepted and then fails.
    pub fails_next_update: bool,
    /// Whether the rest of an EKS cluster is moto's, so that Terraform can manage it.
    pub is_in_moto: bool,
    /// Fields that are merged into an AKS or GKE cluster as it is read.
    pub overlay: Value,
    /// The scopes that have a management lock against deletion.
    pub locks: Vec<String>,
    /// The tags on an EKS cluster's own security group.
    pub tags: BTreeMap<String, String>,
    /// Whether the caller may neither read nor write those tags.
    pub refuses_tags: bool,
    /// How many writes were accepted.
    pub writes: usize,
    /// What a client did that it never should.
    pub harm: Vec<String>,
    pub(super) version: usize,
    pub(super) failed_version: Option<usize>,
    /// Each update, oldest first: its version, when it began, and the list that it asked for.
    pub(super) history: Vec<(usize, SystemTime, Vec<String>)>,
    changed: Instant,
    pending: Option<(Instant, Vec<FirewallRule>)>,
}

impl FirewallState {
    pub(super) fn new(ranges: &[&str]) -> Self {
        let rule = |range: &&str| FirewallRule {
            range: (*range).to_owned(),
            ..FirewallRule::default()
        };
        Self {
            rules: ranges.iter().map(rule).collect(),
            is_enforced: true,
            is_private: false,
            update_time: Duration::from_millis(60),
            propagation: Duration::ZERO,
            hides_updates: false,
            fails_next_update: false,
            is_in_moto: false,
            overlay: Value::Null,
            locks: Vec::new(),
            history: Vec::new(),
            tags: BTreeMap::new(),
            refuses_tags: false,
            writes: 0,
            harm: Vec::new(),
            version: 1,
            failed_version: None,
            changed: Instant::now(),
            pending: None,
        }
    }

    /// The ranges on the list.
    pub fn ranges(&self) -> Vec<String> {
        self.rules.iter().map(|rule| rule.range.clone()).collect()
    }

    /// Whether some rule covers an address.
    pub fn lists(&self, address: IpAddr) -> bool {
        self.rules
            .iter()
            .filter_map(FirewallRule::network)
            .any(|range| range.contains(&address))
    }

    /// Whether an update is under way.
    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// Edits the list as someone in a portal would, unless an update is under way.
    pub fn edit(&mut self, change: impl FnOnce(&mut Vec<FirewallRule>)) -> bool {
        if !self.is_busy() {
            change(&mut self.rules);
            self.version += 1;
            self.history
                .push((self.version, SystemTime::now(), self.ranges()));
        }
        !self.is_busy()
    }

    /// Keeps the resource busy with something else.
    pub fn occupy(&mut self, length: Duration) {
        self.pending
            .get_or_insert((Instant::now() + length, self.rules.clone()));
    }

    pub(super) fn admits(&self, address: IpAddr) -> bool {
        !self.is_private
            && (!self.is_enforced
                || (self.lists(address) && self.changed.elapsed() >= self.propagation))
    }

    pub(super) fn replace(&mut self, rules: Vec<FirewallRule>) {
        (self.rules, self.changed) = (rules, Instant::now());
        self.writes += 1;
        self.version += 1;
    }

    /// Starts an update, and returns its operation's name.
    pub(super) fn start(&mut self, firewall: &str, mut rules: Vec<FirewallRule>) -> String {
        self.writes += 1;
        self.version += 1;
        let ranges = rules.iter().map(|rule| rule.range.clone()).collect();
        self.history.push((self.version, SystemTime::now(), ranges));
        if std::mem::take(&mut self.fails_next_update) {
            self.failed_version = Some(self.version);
            rules.clone_from(&self.rules);
        }
        self.pending = Some((Instant::now() + self.update_time, rules));
        self.operation(firewall)
    }

    pub(super) fn operation(&self, firewall: &str) -> String {
        format!("{firewall}--{}", self.version)
    }

    /// Picks the word for an operation's state: running, failed or done.
    pub(super) fn state_of<T>(&self, operation: &str, [running, failed, done]: [T; 3]) -> T {
        match operation
            .rsplit("--")
            .next()
            .and_then(|number| number.parse().ok())
        {
            Some(version) if version == self.version && self.is_busy() => running,
            Some(version) if Some(version) == self.failed_version => failed,
            _ => done,
        }
    }

    /// A resource with the overlay's fields. Arrays are merged by position.
    pub(super) fn overlaid(&self, mut resource: Value) -> Value {
        fn merge(into: &mut Value, changes: &Value) {
            match (into, changes) {
                (_, Value::Null) => {}
                (Value::Object(into), Value::Object(changes)) => {
                    for (key, change) in changes {
                        merge(into.entry(key).or_insert(Value::Null), change);
                    }
                }
                (Value::Array(into), Value::Array(changes)) => {
                    for (one, change) in into.iter_mut().zip(changes) {
                        merge(one, change);
                    }
                }
                (into, _) => into.clone_from(changes),
            }
        }
        merge(&mut resource, &self.overlay);
        resource
    }

    pub(super) fn expect_kept(&mut self, object: &Value, fields: &[&str]) {
        let lost = fields.iter().filter(|field| object[field].is_null());
        self.harm
            .extend(lost.map(|field| format!("a write lost `{field}`")));
    }

    pub(super) fn expect_not_emptied(&mut self, rules: &[FirewallRule]) {
        if rules.is_empty() != self.rules.is_empty() {
            self.harm
                .push("a write opened the cluster to all, or closed an open one".into());
        }
    }

    pub(super) fn catch_up(&mut self) {
        if let Some((_, rules)) = self.pending.take_if(|(end, _)| *end <= Instant::now()) {
            self.rules = rules;
        }
    }
}

pub(super) fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
