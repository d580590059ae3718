//! A run whose own apply closes a firewall that it still has to pass.

use std::net::Ipv4Addr;

use tflatch_access::{Callers, Firewall, Runner, RunnerAccess};
use tflatch_config::Plan;
use tflatch_config::plan::ResourceChange;

use super::Session;
use crate::inventory::{Configured, Inventory, list_of};
use crate::ip::single_ip;
use crate::label::Label;
use crate::overrides::{Kept, ListOf, writes_list};
use crate::record::after;
use crate::{Action, Error, FirewallTarget, Result, RootContext, Rule};

impl Session<'_> {
    /// The rules that Terraform must add for this machine as it closes a firewall, creates a closed
    /// one, or takes away the rule that this machine uses now.
    pub(super) fn rules_for_closing(
        &mut self,
        inventory: &Inventory,
        finds_firewalls: bool,
    ) -> Result<Vec<Kept>> {
        let has_list =
            |firewall: &Firewall| firewall.closed().is_some_and(|closed| !closed.is_private);
        let mut rules = Vec::new();
        for configured in inventory.configured(has_list) {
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
                    is_in_doubt
                        || declared
                            .ranges
                            .iter()
                            .any(|range| range.contains(&std::net::IpAddr::V4(ip)))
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
        let is_it = |other: &FirewallTarget| {
            configured
                .target
                .as_ref()
                .is_some_and(|target| target.firewall == other.firewall)
        };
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

    /// Refuses an apply that would block this machine from its own state, or from a change that
    /// comes after the firewall's. `joined` are the firewalls that will list this machine.
    pub(super) fn refuse_self_block(
        &mut self,
        root: &RootContext,
        joined: &[FirewallTarget],
    ) -> Result<()> {
        if root.call.action != Action::Apply
            || self.options.force
            || self.options.has_tunnel
            || self.options.runner.inside
        {
            return Ok(());
        }
        let may_matter = |firewall: &Firewall| {
            let backend = root.configuration.backend().map(|(kind, _)| kind);
            let may_hold_state = backend.is_some_and(|kind| firewall.kind.backend == Some(kind));
            root.plan.is_some()
                || (may_hold_state && firewall.closed().is_some() && root.call.applies_all)
        };
        // Most applies end here, and never read the state.
        if root.call.saved_plan.is_some() != root.plan.is_some()
            || Inventory::without_backend(root)
                .configured(may_matter)
                .is_empty()
        {
            return Ok(());
        }
        let inventory = Inventory::of(root);
        for configured in inventory.configured(may_matter) {
            let is_joined = configured
                .target
                .as_ref()
                .is_some_and(|target| joined.iter().any(|other| other.firewall == target.firewall));
            let is_pending = |plan: &Plan| {
                let mut changes = configured
                    .users
                    .iter()
                    .flat_map(|user| plan.changes_of(&user.to_string()));
                changes.any(ResourceChange::is_pending)
            };
            let is_needed = configured.is_backend
                || (self.found.may_write && root.plan.is_some_and(is_pending));
            if is_needed && self.would_block(&inventory, &configured, root.plan, is_joined) {
                return Err(Error::Refused(
                    self.refusal(&configured, root.plan.is_some()),
                ));
            }
        }
        Ok(())
    }

    fn would_block(
        &mut self,
        inventory: &Inventory,
        configured: &Configured,
        plan: Option<&Plan>,
        is_joined: bool,
    ) -> bool {
        let (links, firewall) = (&inventory.map.links, &configured.firewall);
        let before = inventory.before(firewall);
        let after = plan.map_or_else(|| firewall.clone(), |plan| inventory.after(firewall, plan));
        let Some(closed) = after.closed() else {
            return false;
        };
        let is_it = |(other, _): &(FirewallTarget, Rule)| {
            configured
                .target
                .as_ref()
                .is_some_and(|target| target.firewall == other.firewall)
        };
        let is_on_list = self
            .found
            .leased
            .iter()
            .chain(&self.found.existing)
            .any(is_it);
        let owner = inventory.object_at(closed.by.address());
        let list = owner
            .as_ref()
            .and_then(|owner| list_of(owner.resource.kind()))
            .map(|(_, list)| list);
        let turns_private = closed.is_private && before.closed().is_none_or(|old| !old.is_private);
        let is_changed = match plan {
            // A security group is edited rule by rule, so its plan never touches a later rule.
            Some(plan) => {
                turns_private || before.closed().is_none() || drops_a_range(&before, &after) || {
                    let change = plan.change(closed.by.address());
                    is_on_list
                        && change.zip(list).is_some_and(|(change, list)| {
                            !list.resource.contains("security_group")
                                && writes_list(change, list.path)
                        })
                }
            }
            None if !configured.is_stored || !inventory.knows_state() => false,
            None if owner
                .as_ref()
                .is_some_and(|owner| owner.ignores_more_than(list)) =>
            {
                false
            }
            None if turns_private => true,
            None if is_joined => false,
            None => {
                let is_set = owner
                    .as_ref()
                    .zip(list)
                    .is_none_or(|(owner, list)| owner.sets(list));
                let is_kept = self
                    .options
                    .ip
                    .zip(owner.as_ref())
                    .is_some_and(|(ip, owner)| !is_set && owner.has_stored(ip));
                !is_kept
                    && (before.closed().is_none()
                        || (is_set && (is_on_list || drops_a_range(&before, &after))))
            }
        };
        if !is_changed {
            return false;
        }
        let has_ranges = |firewall: &Firewall| ranges(firewall).next().is_some();
        let needs_ip =
            !self.options.runner.is_known() && (has_ranges(&before) || has_ranges(&after));
        let ip = if needs_ip {
            self.ip().ok()
        } else {
            self.options.ip
        };
        let runner = self.runner_at(ip);
        let has_access = is_on_list || before.access(links, &runner).is_allowed();
        match after.access(links, &runner) {
            RunnerAccess::ProbablyInside(_) => is_on_list && !closed.is_private,
            RunnerAccess::BlockedUnless(..) => has_access && (configured.is_backend || is_on_list),
            access => has_access && access.is_blocked(),
        }
    }

    /// Where requests come from. The IP address of a lease counts before any in `tflatch.toml`.
    fn runner_at(&self, ip: Option<Ipv4Addr>) -> Runner {
        let mut runner = Runner::default();
        match ip.map(|ip| runner.add_address(&ip.to_string())) {
            Some(Ok(())) => runner,
            _ => self.options.runner.clone(),
        }
    }

    fn refusal(&self, configured: &Configured, is_saved: bool) -> String {
        let machine = self
            .options
            .ip
            .map_or("this machine".into(), |ip| ip.to_string());
        let harm = if configured.is_backend {
            "so Terraform could not save its state or release its lock"
        } else {
            "before the changes behind that firewall are made"
        };
        let can_lease = configured.target.is_some()
            && configured
                .firewall
                .closed()
                .is_none_or(|closed| !closed.is_private);
        let remedy = match (can_lease, is_saved, self.found.may_write) {
            (true, true, _) => {
                "plan and apply from one IP address, both with `tflatch run --open auto`".into()
            }
            (true, false, false) => "run it with `tflatch run --open auto`".into(),
            (true, false, true) => configured.firewall.remedy(),
            (false, ..) => {
                "allow this machine in the configuration, or run from inside the network".to_owned()
            }
        };
        format!(
            "the apply was not started: it would block {machine} at the {} of {}, {harm}; {remedy}, or pass --force",
            configured.firewall.kind.noun(),
            configured.firewall.resource
        )
    }
}

fn is_refused(access: &RunnerAccess) -> bool {
    access.is_blocked()
        || matches!(
            access,
            RunnerAccess::BlockedUnless(..) | RunnerAccess::ProbablyInside(_)
        )
}

fn ranges(firewall: &Firewall) -> impl Iterator<Item = &Callers> {
    let entries = firewall
        .closed()
        .into_iter()
        .flat_map(|closed| &closed.allowed);
    entries
        .map(|entry| &entry.callers)
        .filter(|callers| matches!(callers, Callers::Addresses(_)))
}

fn drops_a_range(before: &Firewall, after: &Firewall) -> bool {
    ranges(before).any(|old| ranges(after).all(|new| new != old))
}
