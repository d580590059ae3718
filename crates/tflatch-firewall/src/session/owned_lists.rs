//! What a run does about the allow-lists that Terraform owns, and would edit during the run.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;

use tflatch_project::ask;
use tflatch_report::slashed;

use super::Session;
use crate::inventory::Inventory;
use crate::overrides::{Conflict, Kept, Marker, Overrides, RuleInPlan};
use crate::{
    Action, Error, Event, FirewallTarget, Result, RootContext, Rule, Status, override_name,
};

impl Session<'_> {
    /// An override file with no run behind it is a stale copy of the user's blocks.
    pub(super) fn refuse_stale_overrides(&self, root: &RootContext) -> Result<()> {
        for file in &root.overrides {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            let is_in_use = override_name::lease_of(&name)
                .and_then(|id| self.leases.journal.find(id).ok())
                .is_some_and(|lease| matches!(lease.status, Status::Running | Status::Closing));
            if !is_in_use && file.exists() && !self.options.force {
                return Err(Error::Refused(format!(
                    "{} is left from a run that was killed, and hides edits to the blocks in it; run `tflatch lease reap`, or delete it",
                    slashed(file)
                )));
            }
        }
        Ok(())
    }

    /// Writes the override files that keep the leased rules in Terraform's plan, and that add this
    /// machine to the lists that the plan puts in force.
    pub(super) fn protect_rules(
        &mut self,
        root: &RootContext,
        finds_firewalls: bool,
    ) -> Result<()> {
        let (mut overrides, mut joined) = (Overrides::default(), Vec::new());
        if self.found.may_write {
            let inventory = Inventory::of(root);
            for (target, rule) in self.found.leased.clone() {
                for outcome in self.keep(&inventory, &mut overrides, &target, &rule) {
                    self.report_own(root, &target, outcome)?;
                }
                joined.push(target);
            }
            for (target, rule) in &self.found.other_runners {
                for outcome in self.keep(&inventory, &mut overrides, target, rule) {
                    self.report_other(target, rule, &outcome);
                }
            }
            if root.call.applies_all {
                for kept in self.rules_for_closing(&inventory, finds_firewalls)? {
                    joined.extend(self.join(root, &inventory, &mut overrides, &kept)?);
                }
            }
        }
        self.refuse_self_block(root, &joined)?;
        self.found.markers.append(&mut overrides.markers);
        self.write(root, &overrides)
    }

    /// A script may start Terraform by its path, where tflatch does not see it. An override file
    /// changes only the firewall that it names, so one in the working directory does no harm.
    pub(super) fn protect_from_unseen_calls(&mut self, root: &RootContext) -> Result<()> {
        let mut overrides = Overrides::default();
        if !root.configuration.is_unit {
            let inventory = Inventory::without_backend(root);
            for (target, rule) in &self.found.leased {
                self.keep(&inventory, &mut overrides, target, rule);
            }
        }
        self.found.markers.append(&mut overrides.markers);
        self.write(root, &overrides)
    }

    /// A list that copies a leased one does not declare the IP address that it gets from there.
    fn keep(
        &self,
        inventory: &Inventory,
        overrides: &mut Overrides,
        target: &FirewallTarget,
        rule: &Rule,
    ) -> Vec<RuleInPlan> {
        let Some(ip) = rule.ip() else {
            return Vec::new();
        };
        let same = self
            .found
            .leased
            .iter()
            .chain(&self.found.other_runners)
            .filter(|(_, other)| other.is_for(ip));
        let showing: Vec<_> = same
            .flat_map(|(target, _)| inventory.showing(target))
            .collect();
        let outcomes = inventory.without(
            &[ip],
            |stored| showing.contains(&stored.address),
            |clean| overrides.keep(clean, &Kept::on(target, ip, rule)),
        );
        if outcomes.is_empty()
            && inventory.is_the_real_call()
            && !inventory.showing(target).is_empty()
        {
            // A data source reads the list, and a saved plan may copy the rule from there.
            overrides.mark_root(inventory, Marker::new(Some(target), ip, rule, "", ""));
        }
        outcomes
    }

    /// Adds this machine to a list that is not in force yet. Returns its firewall if that worked.
    fn join(
        &mut self,
        root: &RootContext,
        inventory: &Inventory,
        overrides: &mut Overrides,
        kept: &Kept,
    ) -> Result<Option<FirewallTarget>> {
        let Kept { ip, is_dropped, .. } = *kept;
        let mut trial = Overrides::default();
        let outcomes = trial.keep(inventory, kept);
        let Some(RuleInPlan::Added(resource)) = outcomes.first() else {
            if let Some(RuleInPlan::Removed(Conflict { resource, why, .. })) = outcomes.first() {
                self.leases.emit(Event::Warning(format!(
                    "the firewall of {resource} will block {ip}, and tflatch cannot add that to its list because {why}"
                )));
            }
            return Ok(None);
        };
        overrides.keep(inventory, kept);
        self.leases.emit(Event::Note(if is_dropped {
            format!("{resource} does not list {ip}, so Terraform would remove it and block this machine; the plan keeps it, and tflatch removes it after the apply")
        } else {
            format!("the firewall of {resource} would block this machine, so {ip} is added to its allow-list for this run only, and tflatch removes it after the apply")
        }));
        let is_claimed = root.call.action == Action::Apply && !is_dropped && !self.options.dry_run;
        let known = self.found.connections.iter().find(|connection| {
            kept.target()
                .is_some_and(|target| target.is(&connection.target))
        });
        if let Some(connection) = known.cloned().filter(|_| is_claimed) {
            self.lease()?.inherit(connection, ip, &[], false)?;
        }
        Ok(kept.target().cloned())
    }

    fn report_own(
        &mut self,
        root: &RootContext,
        target: &FirewallTarget,
        outcome: RuleInPlan,
    ) -> Result<()> {
        let ip = self.ip()?;
        self.leases.emit(match outcome {
            RuleInPlan::Added(resource) => Event::Note(format!(
                "{ip} is added to the allow-list of {resource} for this run only; if the plan shows that IP address, it comes from the lease"
            )),
            RuleInPlan::Drift(resource) => Event::Note(format!(
                "{resource} may show {ip} as a change made outside Terraform; that is the lease"
            )),
            RuleInPlan::Declared => Event::Warning(target.firewall.message(&format!(
                "{ip} is both leased and listed in the configuration, so the plan may not show it as new; after an apply the rule stays"
            ))),
            RuleInPlan::Removed(conflict) => {
                self.refuse_conflict(root, &conflict, ip)?;
                Event::Warning(format!(
                    "{}; the lease causes that change, so do not apply such a plan from this machine", conflict.message(ip)
                ))
            }
        });
        Ok(())
    }

    fn report_other(&self, target: &FirewallTarget, rule: &Rule, outcome: &RuleInPlan) {
        match outcome {
            RuleInPlan::Added(_) => {
                self.leases
                    .emit(Event::Note(target.firewall.message(&format!(
                        "{} is another runner's lease, so the plan keeps it",
                        rule.range
                    ))));
            }
            RuleInPlan::Removed(_) => self.report_removed_runner(target, rule),
            RuleInPlan::Drift(_) | RuleInPlan::Declared => {}
        }
    }

    pub(super) fn report_removed_runner(&self, target: &FirewallTarget, Rule { range, .. }: &Rule) {
        self.leases.warn(target, &format!("{range} is another runner's lease, and the plan removes it; applying that blocks the other runner until it restores its rule"));
    }

    fn write(&mut self, root: &RootContext, overrides: &Overrides) -> Result<()> {
        if self.options.dry_run {
            return Ok(());
        }
        for file in &overrides.files {
            let lease = self.lease()?;
            let record_path = |path: &Path| {
                let recorded = lease.update(|record| record.files.push(path.to_owned()));
                recorded.map_err(io::Error::other)
            };
            let path = file
                .write(&lease.record().id, record_path)
                .map_err(|error| Error::Failed(format!("cannot write the file that keeps Terraform from removing the lease: {error}; make {} writable", slashed(&file.folder))))?;
            if root.call.action == Action::Script {
                // A script may run `fmt -check`.
                let program = root.call.program.clone();
                let _ = ask(program, Path::new("."), "fmt", &[path.as_os_str()], &[]);
            }
        }
        Ok(())
    }

    /// Refuses a run that Terraform would lock out, before a cluster update is spent on it.
    pub(super) fn refuse_lockout(
        &self,
        root: &RootContext,
        target: &FirewallTarget,
        ip: Ipv4Addr,
    ) -> Result<()> {
        if !root.call.action.may_plan() || root.call.saved_plan.is_some() {
            return Ok(());
        }
        let (mut overrides, inventory) = (Overrides::default(), Inventory::without_backend(root));
        let outcomes = overrides.keep(&inventory, &Kept::on(target, ip, &Rule::for_ip(ip)));
        for file in overrides.files.into_iter().filter(|_| self.options.dry_run) {
            self.leases.emit(Event::Note(format!(
                "would keep an override file in {} while the command runs",
                slashed(&file.folder)
            )));
        }
        outcomes.iter().try_for_each(|outcome| match outcome {
            RuleInPlan::Removed(conflict) => self.refuse_conflict(root, conflict, ip),
            _ => Ok(()),
        })
    }

    /// An error if the run would not survive Terraform's removal of the rule.
    fn refuse_conflict(&self, root: &RootContext, conflict: &Conflict, ip: Ipv4Addr) -> Result<()> {
        let harm = match (conflict.defers_a_provider, root.call.action) {
            _ if self.options.force => return Ok(()),
            (_, Action::Script) => return Ok(()),
            (true, _) => "That pending change defers a read that a provider needs",
            (false, Action::Apply) => "The apply would remove this runner's IP address",
            (false, _) => return Ok(()),
        };
        Err(Error::Refused(format!(
            "{}. {harm}; add the IP address to the list in the configuration, or pass --force",
            conflict.message(ip)
        )))
    }

    /// A marker for each leased rule, whether or not the root owns its list: a data source may read
    /// it. Those that appeared during the run count too.
    pub(super) fn all_markers(&self) -> Vec<Marker> {
        let mut markers = self.found.markers.clone();
        let seen = self.found.connections.iter().flat_map(|connection| {
            connection
                .leases_seen()
                .into_iter()
                .map(|rule| (connection.target.clone(), rule))
        });
        for (target, rule) in self.found.leased.iter().cloned().chain(seen) {
            let Some(ip) = rule.ip() else {
                continue;
            };
            let is_here = |marker: &&Marker| {
                marker
                    .target
                    .as_ref()
                    .is_some_and(|other| other.may_be(&target))
            };
            if markers.iter().filter(is_here).any(|marker| marker.ip == ip) {
                continue;
            }
            let owners: Vec<_> = self
                .found
                .markers
                .iter()
                .filter(is_here)
                .map(|marker| marker.owner.as_str())
                .collect();
            for owner in owners.into_iter().chain([""]) {
                let mut marker = Marker::new(Some(&target), ip, &rule, owner, "");
                // A saved plan has only the rules that were there when it was made.
                marker.is_written = self.found.has_saved_plan.then_some(false);
                markers.push(marker);
            }
        }
        markers
    }
}
