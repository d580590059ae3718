//! Decides which firewalls need a rule, and opens those.

use std::net::Ipv4Addr;
use std::sync::atomic::Ordering;

use super::Session;
use crate::connection::Connection;
use crate::inventory::{Candidate, Inventory};
use crate::snapshot::Exposure;
use crate::{
    AccessStatus, Action, Error, Event, FirewallTarget, Result, RootContext, RuleOwner, Selector,
};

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
        if !selectors.contains(&Selector::Auto) {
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
            let needed = Inventory::of(root).needed(&self.seen, self.leases.policy.events);
            self.open(root, needed)?;
        }
        if self.seen.is_empty() {
            self.leases.emit(Event::Outcome("found no supported firewall that blocks this run; if it is refused, name the firewall as KIND:ID".into()));
        }
        Ok(())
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
                Ok(status) => self.accept(connection.target, status, is_required)?,
                Err(error) => self.skip_or_fail(&connection.target, &error, is_required)?,
            }
        }
        Ok(())
    }

    /// A target that names no region matches one that was seen in any region.
    fn has_seen(&self, target: &FirewallTarget) -> bool {
        let region = &target.credential.region;
        self.seen.iter().any(|seen| {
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
                self.seen.push(candidate.target.clone());
                return self
                    .skip_or_fail(&candidate.target, &error, is_required)
                    .map(|()| None);
            }
        };
        let (target, uses_list) = (&connection.target, snapshot.exposure == Exposure::AllowList);
        self.seen.push(target.clone());
        // Only an allow-list needs the IP address, which may cost a request.
        let ip = if uses_list {
            self.ip()?
        } else {
            Ipv4Addr::UNSPECIFIED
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
        let (leases, _) = journal.open_leases();
        let others = snapshot.rules.into_iter().filter(|rule| {
            !rule.is_for(ip) && RuleOwner::of(rule, target, &leases) == RuleOwner::ActiveLease
        });
        self.other_runners
            .extend(others.map(|rule| (target.clone(), rule)));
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
        self.leases.emit(match status {
            AccessStatus::Unreachable(_) if is_required && !self.options.has_tunnel => {
                return Err(Error::Refused(message));
            }
            AccessStatus::Unreachable(_) => Event::Warning(message),
            _ => Event::Outcome(message),
        });
        match status {
            AccessStatus::Leased { rule, .. } => self.leased.push((target, rule)),
            AccessStatus::Allowed(rule) => self.existing.push((target, rule)),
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
