//! This machine's leases: beginning one, and closing those that other processes left.

use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use tflatch_config::Plan;
use tflatch_project::LoadOptions;

use crate::connection::Connection;
use crate::credentials::{Connector, connect};
use crate::event::Events;
use crate::inventory::Inventory;
use crate::lease::Lease;
use crate::retry::RetryPolicy;
use crate::snapshot::{Edit, Snapshot};
use crate::{
    Error, Event, FirewallTarget, Journal, Result, RootContext, Rule, RuleOwner, Selector, Status,
    StoredLease, TerraformCall,
};

/// The journal, and the means to edit the firewalls in it.
pub struct Leases<'a> {
    pub(crate) journal: Journal,
    pub(crate) options: &'a LoadOptions,
    /// A saved plan holds the variables of the run.
    pub(crate) plan: Option<&'a Plan>,
    pub(crate) connector: Connector<'a>,
    pub(crate) policy: RetryPolicy<'a>,
}

impl<'a> Leases<'a> {
    /// Uses this machine's journal. `options` and `plan` give the variables that providers'
    /// credentials may depend on, and `wait` limits the wait for one firewall.
    pub fn new(
        options: &'a LoadOptions,
        plan: Option<&'a Plan>,
        wait: Option<Duration>,
        events: Events<'a>,
    ) -> Result<Self> {
        Ok(Self {
            journal: Journal::of_this_machine()?,
            options,
            plan,
            connector: &connect,
            policy: RetryPolicy {
                limit: wait,
                stop: None,
                events,
            },
        })
    }

    /// Closes a lease that no command is using. Returns false if it was closed already.
    pub fn close(&self, id: &str) -> Result<bool> {
        self.journal.find(id)?;
        if self.close_unless_running(id)? {
            Ok(true)
        } else if self.journal.find(id)?.status == Status::Closed {
            Ok(false)
        } else {
            Err(Error::Failed(format!(
                "lease {id} belongs to a command that is still running; interrupt that, and the lease closes with it"
            )))
        }
    }

    /// Closes every lease whose run has died or whose time is up, and returns how many those were
    /// and how many are still in use. Each may take half an hour, so a failure is passed on at once.
    pub fn reap(&self, unreadable: impl FnMut(Error), failed: impl FnMut(Error)) -> (usize, usize) {
        let (leases, errors) = self.journal.open_leases();
        errors.into_iter().for_each(unreadable);
        let (due, in_use): (Vec<_>, Vec<_>) = leases
            .iter()
            .partition(|lease| matches!(lease.status, Status::Overdue | Status::Closing));
        due.iter()
            .filter_map(|lease| self.close_unless_running(&lease.record.id).err())
            .for_each(failed);
        (due.len(), in_use.len())
    }

    /// Removes the rules of other machines' expired leases. A destroyed runner leaves no journal.
    pub fn reap_labels(&self, root: &RootContext, selectors: &[Selector]) -> Result<()> {
        let inventory = Inventory::of(root);
        for target in inventory.select(selectors, self.policy.events)? {
            let read = self
                .connect(&target, root)
                .and_then(|mut connection| Ok((connection.first_read(self.policy)?, connection)));
            let is_named = selectors.contains(&Selector::One(target.firewall.clone()));
            let (snapshot, connection) = match read {
                // A root module may read from a firewall's data plane and have no right to more.
                Err(error) if !is_named && !inventory.declared(&target).is_managed => {
                    self.warn(
                        &target,
                        &format!("it was not checked for expired leases: {error}"),
                    );
                    continue;
                }
                read => read?,
            };
            self.remove_expired(&connection, &snapshot, &inventory, None, self.policy)?;
            if let Some(why) = connection.holders.and_then(|holders| holders.refusal()) {
                self.warn(&target, &format!("another machine's expired lease cannot be recognised, because the records of leases cannot be read ({why}); look for one with `tflatch lease audit`"));
            }
        }
        Ok(())
    }

    /// Removes the rules of expired leases that `snapshot` shows, and then their records. It
    /// spares one for the IP address `adopted`, which is about to be leased again.
    pub(crate) fn remove_expired(
        &self,
        connection: &Connection,
        snapshot: &Snapshot,
        inventory: &Inventory,
        adopted: Option<Ipv4Addr>,
        policy: RetryPolicy,
    ) -> Result<()> {
        let (target, now) = (&connection.target, Timestamp::now());
        let (leases, _) = self.journal.open_leases();
        let has_expired = |rule: &Rule| {
            rule.label().is_some_and(|label| label.end() < Some(now))
                && RuleOwner::of(rule, target, &leases) == RuleOwner::ExpiredLease
        };
        let expired: Vec<_> = snapshot
            .rules
            .iter()
            .filter(|rule| has_expired(rule))
            .collect();
        // The run that was destroyed may have applied a configuration that lists its IP address.
        let is_declared = |rule: &Rule| {
            connection.holders.is_some() && inventory.declares_apart_from_leases(target, rule)
        };
        let unwanted: Vec<_> = expired
            .iter()
            .filter(|rule| rule.ip() != adopted && !is_declared(rule))
            .collect();
        if !unwanted.is_empty() {
            self.remove(connection, ", whose lease had expired", |rule| {
                has_expired(rule) && unwanted.iter().any(|other| other.range == rule.range)
            })?;
        }
        if let Some(holders) = &connection.holders {
            let in_use = expired
                .iter()
                .filter(|rule| !is_declared(rule))
                .find_map(|rule| rule.ip().filter(|&ip| Some(ip) == adopted));
            let is_claimed = |ip| {
                self.journal
                    .holder_of(target, ip, StoredLease::is_active)
                    .is_some()
            };
            holders.delete_lapsed(
                now,
                |ip| Some(ip) == in_use || is_claimed(ip),
                &policy.start(&target.firewall),
            );
        }
        Ok(())
    }

    /// Returns whether this call closed it.
    pub fn close_unless_running(&self, id: &str) -> Result<bool> {
        if !self.journal.has(id) {
            return Ok(false);
        }
        match self.take(id)? {
            Some(lease) => lease.close(self).map(|()| true),
            None => Ok(false),
        }
    }

    /// Records a new lease in the journal. No firewall is touched before [`Lease::open`].
    pub(crate) fn begin(&self, ip: Ipv4Addr, ttl: Duration) -> Result<Lease<'_>> {
        if !tflatch_os::CAN_DETACH {
            return Err(Error::Failed(
                "a lease needs a watchdog, which this system cannot run; use Linux, macOS or WSL"
                    .into(),
            ));
        }
        let file = self.journal.create(crate::Record::new(ip, ttl))?;
        Ok(Lease::new(&self.journal, self.policy, file, ttl))
    }

    /// Takes a lease over, unless it is closed or a run still holds it. If another process is
    /// closing it, this waits to see whether that one finishes.
    pub(crate) fn take(&self, id: &str) -> Result<Option<Lease<'_>>> {
        loop {
            match self.journal.take(id)? {
                Some(file) => {
                    let status = Status::of(file.record());
                    let is_free = !matches!(status, Status::Closed | Status::Running);
                    let lease = || Lease::new(&self.journal, self.policy, file, Duration::ZERO);
                    return Ok(is_free.then(lease));
                }
                None if self.journal.find(id)?.status == Status::Running => return Ok(None),
                None => {}
            }
        }
    }

    /// Removes the rules that `is_unwanted` picks, and reports each with `remark` after it.
    pub(crate) fn remove(
        &self,
        connection: &Connection,
        remark: &str,
        is_unwanted: impl Fn(&Rule) -> bool,
    ) -> Result<()> {
        let firewall = &connection.target.firewall;
        let retry = self.policy.start(firewall);
        let _lock = retry.run(|| self.journal.lock(firewall))?;
        let removed = connection.rewrite(&retry, None, |rules| Edit {
            remove: rules
                .iter()
                .filter(|rule| is_unwanted(rule))
                .cloned()
                .collect(),
            add: None,
        })?;
        for Rule { range, .. } in removed {
            self.emit(Event::Note(
                firewall.message(&format!("removed {range}{remark}")),
            ));
        }
        Ok(())
    }

    /// Connects with the credential of the target's root module, which is most often `root`.
    pub(crate) fn connect(
        &self,
        target: &FirewallTarget,
        root: &RootContext,
    ) -> Result<Connection> {
        let folder = &target.credential.root;
        if root.absolute_folder() == *folder {
            return (self.connector)(target, Some(root));
        }
        self.in_root(folder.as_deref(), |root| (self.connector)(target, root))
    }

    /// Loads a root module that the journal names. `work` gets None if it is gone.
    pub(crate) fn in_root<T>(
        &self,
        folder: Option<&Path>,
        work: impl Fn(Option<&RootContext>) -> T,
    ) -> T {
        let done = folder.and_then(|folder| {
            let call = TerraformCall::in_folder(folder, None);
            RootContext::with(self.options, &call, self.plan, |root| {
                work(root.exists().then_some(root))
            })
            .ok()
        });
        done.unwrap_or_else(|| work(None))
    }

    pub(crate) fn emit(&self, event: Event) {
        (self.policy.events)(event);
    }

    pub(crate) fn warn(&self, target: &FirewallTarget, text: &str) {
        self.emit(Event::Warning(target.firewall.message(text)));
    }
}
