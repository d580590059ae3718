//! Decides which firewalls need a rule, and opens those.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tflatch_auth::management::ProbeResult;

use super::Session;
use crate::connection::Connection;
use crate::inventory::{Candidate, Inventory, has_a_list};
use crate::lease::in_parallel;
use crate::retry::RetryPolicy;
use crate::snapshot::Exposure;
use crate::{
    AccessStatus, Action, Error, Event, FirewallTarget, Result, RootContext, Rule, RuleOwner,
    Selector,
};

/// The longest wait for a firewall that the run does not need.
const GLANCE: Duration = Duration::from_secs(3);

impl Session<'_> {
    /// The named firewalls and the backend's come first, because the state is behind them.
    pub(super) fn open_selected(
        &mut self,
        root: &RootContext,
        selectors: &[Selector],
    ) -> Result<()> {
        let inventory = Inventory::without_backend(root);
        let named = selectors.iter().filter_map(|selector| match selector {
            Selector::One(firewall) => Some(Candidate {
                target: inventory.target_of(firewall.clone()),
                is_required: true,
            }),
            Selector::Auto => None,
        });
        // A script's own calls show which firewalls they need.
        let is_guess = root.call.action == Action::Script && !self.options.dry_run;
        let is_inner = self.options.outer.is_some();
        let has_nothing = root.call.action == Action::Local || (is_inner && !root.exists());
        if !selectors.contains(&Selector::Auto) || is_guess || has_nothing {
            return self.open(root, named.collect());
        }
        let backends = inventory.backends(self.leases.policy.events);
        self.open(root, named.chain(backends).collect())?;
        if !root.exists() {
            return Err(Error::Failed(format!(
                "found no Terraform or OpenTofu files in {} to find firewalls in; name them as KIND:ID",
                root.call.folder.display()
            )));
        }
        if root.call.action.may_plan() || root.call.action == Action::Read {
            let needed = Inventory::of(root).needed(&self.found.seen, self.leases.policy.events);
            self.open(root, needed)?;
        }
        if root.call.action.may_plan() {
            self.look_for_other_runners(root);
        }
        let may_close = || {
            let inventory = Inventory::without_backend(root);
            inventory
                .configured(has_a_list)
                .iter()
                .any(|configured| !configured.users.is_empty())
        };
        if self.found.seen.is_empty() && (!is_inner || root.call.action.may_plan()) && !may_close()
        {
            self.leases.emit(Event::Outcome("found no supported firewall that blocks this run; if it is refused, name the firewall as KIND:ID".into()));
        }
        Ok(())
    }

    /// Another root module may hold a lease on a firewall that this one configures and never passes.
    fn look_for_other_runners(&mut self, root: &RootContext) {
        let inventory = Inventory::of(root);
        let stored = inventory
            .configured(has_a_list)
            .into_iter()
            .filter(|configured| configured.is_stored);
        let targets = stored.filter_map(|configured| configured.target);
        let unseen = targets
            .filter(|target| !self.has_seen(target) && inventory.declared(target).is_managed);
        let connections: Vec<_> = unseen
            .filter_map(|target| self.leases.connect(&target, root).ok())
            .collect();
        let policy = RetryPolicy {
            limit: Some(GLANCE),
            events: &|_| (),
            ..self.policy()
        };
        let reads = in_parallel(connections, |mut connection| {
            Some((connection.first_read(policy).ok()?, connection))
        });
        for (snapshot, connection) in reads.into_iter().flatten() {
            self.note_other_runners(&connection, snapshot.rules, None);
        }
    }

    fn note_other_runners(
        &mut self,
        connection: &Connection,
        rules: Vec<Rule>,
        own: Option<Ipv4Addr>,
    ) {
        let (target, (leases, _)) = (&connection.target, self.leases.journal.open_leases());
        let others = rules.into_iter().filter(|rule| {
            rule.ip() != own && RuleOwner::of(rule, target, &leases) == RuleOwner::ActiveLease
        });
        self.found
            .other_runners
            .extend(others.map(|rule| (target.clone(), rule)));
        self.found.connections.push(connection.clone());
    }

    /// Reads each firewall in turn, and then opens all that use an allow-list at once.
    pub(super) fn open(&mut self, root: &RootContext, candidates: Vec<Candidate>) -> Result<()> {
        self.leases.emit(Event::Started);
        let (mut connections, mut required) = (Vec::new(), Vec::new());
        for candidate in candidates {
            if !self.has_seen(&candidate.target)
                && let Some(connection) = self.inspect(root, &candidate)?
            {
                connections.push(connection);
                required.push(candidate.is_required);
            }
        }
        if connections.is_empty() {
            return Ok(());
        }
        let (needed, policy) = (self.needed, self.policy());
        let statuses = self.lease()?.open(&connections, needed, policy)?;
        for ((connection, status), is_required) in
            connections.into_iter().zip(statuses).zip(required)
        {
            match status {
                Ok(status) => {
                    let is_new = matches!(status, AccessStatus::Leased { is_new: true, .. });
                    let refusal = connection.holders.and_then(|holders| holders.refusal());
                    self.accept(connection.target.clone(), status, is_required)?;
                    if let Some(why) = refusal.filter(|_| is_new) {
                        self.leases.emit(Event::Note(connection.target.firewall.message(&format!(
                            "other machines cannot tell that this rule is a lease, because its record was refused: {why}"
                        ))));
                    }
                }
                Err(error) => self.skip_or_fail(&connection.target, &error, is_required)?,
            }
        }
        Ok(())
    }

    /// A target that names no region matches one that was seen in any region.
    pub(super) fn has_seen(&self, target: &FirewallTarget) -> bool {
        let region = &target.credential.region;
        self.found.seen.iter().any(|seen| {
            seen.firewall == target.firewall
                && (region.is_none() || seen.credential.region == *region)
        })
    }

    /// Reads a firewall and writes nothing. Returns it if the lease has to open it.
    fn inspect(&mut self, root: &RootContext, candidate: &Candidate) -> Result<Option<Connection>> {
        let (journal, is_required) = (&self.leases.journal, candidate.is_required);
        let read = || -> Result<_> {
            let mut connection = self.leases.connect(&candidate.target, root)?;
            Ok((connection.first_read(self.policy())?, connection))
        };
        let (snapshot, connection) = match read() {
            Ok(found) => found,
            Err(error) => {
                self.found.seen.push(candidate.target.clone());
                return self
                    .skip_or_fail(&candidate.target, &error, is_required)
                    .map(|()| None);
            }
        };
        let (target, uses_list) = (&connection.target, snapshot.exposure == Exposure::AllowList);
        self.found.seen.push(target.clone());
        let may_block_state = || {
            let inventory = Inventory::without_backend(root);
            inventory.backend_in(&target.firewall).is_some()
                && inventory.declared(target).is_managed
        };
        // Only an allow-list needs the IP address, which may cost a request.
        let ip = match uses_list.then(|| self.ip()) {
            // A runner inside the network may have no way to the look-up, and no need of a rule.
            Some(Err(_))
                if !may_block_state()
                    && connection.api.probe(&snapshot) == ProbeResult::Allowed =>
            {
                let status =
                    AccessStatus::NeedsNoRule("this machine can connect without a lease".into());
                return self
                    .accept(connection.target, status, is_required)
                    .map(|()| None);
            }
            ip => ip.transpose()?.unwrap_or(Ipv4Addr::UNSPECIFIED),
        };
        let is_claimed = journal.holder_of(target, ip, |_| true).is_some();
        let status = connection.status(&snapshot, ip, is_claimed);
        if status == AccessStatus::Blocked {
            if let Err(error) = target.firewall.check_accepts(ip) {
                return self
                    .skip_or_fail(target, &error, is_required)
                    .map(|()| None);
            }
            self.refuse_lockout(root, target, ip)?;
        }
        if is_claimed {
            self.found.shared.push(target.clone());
        }
        if snapshot.exposure == Exposure::Open {
            let ranges = snapshot.rules.iter().map(|rule| rule.range.clone());
            self.found
                .open_to_all
                .push((target.clone(), ranges.collect()));
        }
        if !self.options.dry_run {
            let inventory = Inventory::without_backend(root);
            let adopted = uses_list.then_some(ip);
            if let Err(error) = self.leases.remove_expired(
                &connection,
                &snapshot,
                &inventory,
                adopted,
                self.policy(),
            ) {
                self.leases.warn(
                    target,
                    &format!("cannot remove the rule of an expired lease: {error}"),
                );
            }
        }
        self.note_other_runners(&connection, snapshot.rules, Some(ip));
        if uses_list && !self.options.dry_run {
            return Ok(Some(connection));
        }
        self.accept(connection.target, status, is_required)
            .map(|()| None)
    }

    /// Reports a firewall's status, and remembers the rule that gives access.
    fn accept(
        &mut self,
        target: FirewallTarget,
        status: AccessStatus,
        is_required: bool,
    ) -> Result<()> {
        let ip = self.options.ip.unwrap_or(Ipv4Addr::UNSPECIFIED);
        let message = target.firewall.message(&status.describe(ip));
        let is_repeated =
            self.is_continued && self.found.shared.iter().any(|shared| shared.is(&target));
        match status {
            AccessStatus::Unreachable(_) if is_required && !self.options.has_tunnel => {
                return Err(Error::Refused(message));
            }
            AccessStatus::Unreachable(_) => self.leases.emit(Event::Warning(message)),
            AccessStatus::Leased { is_new: false, .. } if is_repeated => {}
            _ => self.leases.emit(Event::Outcome(message)),
        }
        match status {
            AccessStatus::Leased { rule, .. } => self.found.leased.push((target, rule)),
            AccessStatus::Allowed(rule) => self.found.existing.push((target, rule)),
            _ => {}
        }
        Ok(())
    }

    /// A firewall that the run may not need does not stop it.
    fn skip_or_fail(
        &self,
        target: &FirewallTarget,
        error: &Error,
        is_required: bool,
    ) -> Result<()> {
        if is_required || self.options.stop.load(Ordering::Relaxed) {
            return Err(Error::cannot(
                &format!("open {}", target.firewall.short()),
                error,
            ));
        }
        self.leases
            .warn(target, &format!("continuing without a lease: {error}"));
        Ok(())
    }
}
