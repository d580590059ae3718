//! Whether this machine gets through a firewall as it is now. Nothing here writes to one.

use std::net::Ipv4Addr;

use tflatch_access::Firewall;
use tflatch_auth::management::ProbeResult;

use super::Session;
use crate::inventory::Inventory;
use crate::ip::look_up_ip;
use crate::snapshot::Exposure;
use crate::{FirewallTarget, Result, RootContext};

impl Session<'_> {
    /// `None` if that cannot be tested, or if the firewall is open and so the configuration decides.
    pub fn can_reach(&self, root: &RootContext, firewall: &Firewall) -> Option<bool> {
        // The override file puts this machine on the list as the firewall closes.
        let mut own = self
            .found
            .markers
            .iter()
            .filter(|marker| Some(marker.ip) == self.options.ip);
        if own.any(|marker| {
            firewall
                .closed()
                .is_some_and(|closed| !closed.is_private && marker.is_in(closed.by.address()))
        }) {
            return Some(true);
        }
        let targets = Inventory::of(root).targets_of(firewall);
        let mut results = targets.iter().map(|target| self.test(root, target));
        // Where instance keys are not known, one firewall on the map stands for several.
        let first = results.next()??;
        results.all(|other| other == Some(first)).then_some(first)
    }

    /// The IP address that was given, or else the look-up's answer.
    pub fn own_ip(&self) -> Result<Ipv4Addr> {
        (self.options.ip).map_or_else(|| look_up_ip(self.options.ip_lookup), Ok)
    }

    fn test(&self, root: &RootContext, target: &FirewallTarget) -> Option<bool> {
        let mut allowing = self.found.leased.iter().chain(&self.found.existing);
        if allowing.any(|(other, _)| other.may_be(target)) {
            return Some(true);
        }
        let connection = self.leases.connect(target, root).ok()?;
        let snapshot = connection.read().ok()?;
        match (&snapshot.exposure, self.options.ip) {
            (Exposure::Open, _) => None,
            // The real run would have added a rule.
            (Exposure::AllowList, _) if self.options.dry_run && self.has_seen(target) => Some(true),
            (Exposure::AllowList, Some(ip))
                if snapshot.rules.iter().any(|rule| rule.allows(ip)) =>
            {
                Some(true)
            }
            _ => match connection.api.probe(&snapshot) {
                ProbeResult::Allowed => Some(true),
                ProbeResult::Blocked(_) => Some(false),
                ProbeResult::Inconclusive(_) => None,
            },
        }
    }
}
