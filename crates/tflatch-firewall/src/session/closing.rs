//! Keeps this machine's access through a firewall that the run's own apply closes.

use std::net::Ipv4Addr;

use tflatch_access::{Runner, RunnerAccess};

use super::Session;
use crate::inventory::{Configured, Inventory, has_a_list, list_of};
use crate::ip::single_ip;
use crate::label::Label;
use crate::overrides::{Kept, ListOf};
use crate::record::after;
use crate::{FirewallTarget, Result, Rule};

impl Session<'_> {
    /// The rules that Terraform must add for this machine as it closes a firewall, creates a closed
    /// one, or takes away the rule that this machine uses now.
    pub(super) fn rules_for_closing(
        &mut self,
        inventory: &Inventory,
        finds_firewalls: bool,
    ) -> Result<Vec<Kept>> {
        let mut rules = Vec::new();
        for configured in inventory.configured(has_a_list) {
            let Some((list, base)) = self.list_to_join(inventory, &configured, finds_firewalls)
            else {
                continue;
            };
            let ip = self.ip()?;
            let mut kept = Kept {
                list,
                ip,
                rule: Rule::for_ip(ip),
                base,
                is_dropped: false,
            };
            let is_listed = match kept.target() {
                Some(target) => {
                    let declared = inventory.declared(target);
                    // What cannot be determined most often has the runner in it already.
                    let is_in_doubt = !(declared.unknown_in.is_empty()
                        || configured.is_backend && kept.base.is_some());
                    is_in_doubt || declared.allows(ip)
                }
                None => !is_refused(
                    &configured
                        .firewall
                        .access(&inventory.map.links, &self.runner_at(Some(ip))),
                ),
            };
            if is_listed || (ip.is_private() && !kept.kind().takes_private_ips) {
                continue;
            }
            let holder = if self.options.dry_run {
                String::new()
            } else {
                self.lease()?.record().id
            };
            kept.label_with(&Label::default().with(&holder, after(self.options.ttl)));
            let existing = self
                .found
                .existing
                .iter()
                .filter(|(other, _)| kept.target().is_some_and(|target| target.is(other)));
            let mut ranges = kept
                .base
                .iter()
                .flatten()
                .chain(existing.map(|(_, rule)| &rule.range));
            kept.is_dropped = ranges.any(|range| single_ip(range) == Some(ip));
            rules.push(kept);
        }
        Ok(rules)
    }

    /// The list that this machine is not leased on and may need, and its ranges if it is not in force yet.
    fn list_to_join(
        &self,
        inventory: &Inventory,
        configured: &Configured,
        finds_firewalls: bool,
    ) -> Option<(ListOf, Option<Vec<String>>)> {
        let by = configured.firewall.closed()?.by.address();
        let owner = inventory.object_at(by)?;
        let (kind, list) = list_of(owner.resource.kind()).unzip();
        if list.is_some_and(|list| owner.ignores(list.path.split('.').next().unwrap_or_default())) {
            return None;
        }
        let is_it = |other: &FirewallTarget| configured.is(other);
        if let Some((target, ranges)) = self
            .found
            .open_to_all
            .iter()
            .find(|(target, _)| is_it(target))
        {
            Some((ListOf::Firewall(target.clone()), Some(ranges.clone())))
        } else if let Some((target, _)) =
            self.found.existing.iter().find(|(target, _)| is_it(target))
        {
            Some((ListOf::Firewall(target.clone()), None))
        } else {
            let is_new = inventory.knows_state()
                && !configured.is_stored
                && !self.found.seen.iter().any(is_it);
            let is_needed = finds_firewalls && is_new && !configured.users.is_empty();
            is_needed.then_some((ListOf::New(kind?, by.to_owned()), Some(Vec::new())))
        }
    }

    /// Where requests come from. The IP address of a lease counts before any in `tflatch.toml`.
    pub(super) fn runner_at(&self, ip: Option<Ipv4Addr>) -> Runner {
        let mut runner = Runner::default();
        match ip.map(|ip| runner.add_address(&ip.to_string())) {
            Some(Ok(())) => runner,
            _ => self.options.runner.clone(),
        }
    }
}

fn is_refused(access: &RunnerAccess) -> bool {
    access.is_blocked()
        || matches!(
            access,
            RunnerAccess::BlockedUnless(..) | RunnerAccess::ProbablyInside(_)
        )
}
