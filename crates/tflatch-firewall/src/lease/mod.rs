//! One lease, owned by this process.

mod close;
mod keep;
mod open;

use std::net::Ipv4Addr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;

use crate::connection::Connection;
use crate::journal::JournalFile;
use crate::retry::RetryPolicy;
use crate::{Claim, Entry, FirewallTarget, Journal, Record, Result};

/// A lease that this process may change. Dropping it leaves it to its watchdog.
pub(crate) struct Lease<'a> {
    journal: &'a Journal,
    policy: RetryPolicy<'a>,
    file: Mutex<JournalFile>,
    ttl: Duration,
    /// Whether it is only kept between the calls of a script.
    is_held: bool,
    /// The firewalls on which this process keeps a rule.
    opened: Vec<Connection>,
    /// The firewalls on which it removes a rule that Terraform writes.
    inherited: Vec<Connection>,
    /// The firewalls that it only reads, to see whether another runner's rule stays.
    watched: Vec<Connection>,
}

impl<'a> Lease<'a> {
    pub(crate) fn new(
        journal: &'a Journal,
        policy: RetryPolicy<'a>,
        file: JournalFile,
        ttl: Duration,
    ) -> Self {
        Self {
            journal,
            policy,
            file: Mutex::new(file),
            ttl,
            is_held: false,
            opened: Vec::new(),
            inherited: Vec::new(),
            watched: Vec::new(),
        }
    }

    pub(crate) fn record(&self) -> Record {
        self.file().record().clone()
    }

    /// Returns once the change is on the disk.
    pub(crate) fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        self.file().update(change)
    }

    /// Leaves this lease's rule on a firewall for good, because the configuration now declares it.
    pub(crate) fn leave_declared(&self, target: &FirewallTarget) -> Result<()> {
        self.update(|record| record.declared.push((target.clone(), Timestamp::now())))
    }

    /// Has a firewall read at each renewal.
    pub(crate) fn watch(&mut self, connection: Connection) {
        self.watched.push(connection);
    }

    /// Whether a firewall is being read, and has listed an IP address every time.
    pub(crate) fn has_always_seen(&self, target: &FirewallTarget, ip: Ipv4Addr) -> bool {
        let all = self.opened.iter().chain(&self.watched);
        let readers: Vec<_> = all
            .filter(|connection| connection.target.may_be(target))
            .collect();
        !readers.is_empty()
            && readers
                .iter()
                .all(|connection| connection.has_always_listed(ip))
    }

    fn file(&self) -> MutexGuard<'_, JournalFile> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update_claims(
        &self,
        target: &FirewallTarget,
        change: impl FnOnce(&mut Vec<Claim>),
    ) -> Result<()> {
        self.update(|record| {
            let mut entries = record.firewalls.iter_mut();
            if let Some(entry) = entries.find(|entry| entry.target.is(target)) {
                change(&mut entry.claims);
            }
        })
    }

    /// The holder of another lease's claim on this IP address.
    fn other_holder(
        &self,
        target: &FirewallTarget,
        ip: Ipv4Addr,
        must_be_active: bool,
    ) -> Option<String> {
        let id = self.record().id;
        self.journal.holder_of(target, ip, |lease| {
            lease.record.id != id && (!must_be_active || lease.is_active())
        })
    }

    /// The holder that a claim on this IP address has, or would share on this machine.
    fn holder(&self, target: &FirewallTarget, ip: Ipv4Addr) -> Option<String> {
        let record = self.record();
        let own = record.claims_on(target).iter().find(|claim| claim.ip == ip);
        own.map(|claim| claim.holder.clone())
            .or_else(|| self.other_holder(target, ip, false))
    }

    /// Records a claim, in place of any that has its IP address and holder.
    fn claim(&self, connection: &Connection, claim: Claim) -> Result<()> {
        connection.peers().own.push(claim.holder.clone());
        connection.peers().own.dedup();
        self.update_claims(&connection.target, |claims| {
            claims.retain(|other| (other.ip, &other.holder) != (claim.ip, &claim.holder));
            claims.insert(0, claim);
        })
    }

    /// Gives each firewall an entry in the record, unless it has one.
    fn add_entries(&self, connections: &[Connection]) -> Result<()> {
        self.update(|record| {
            for Connection { target, .. } in connections {
                if !record.firewalls.iter().any(|entry| entry.target.is(target)) {
                    record.firewalls.push(Entry {
                        target: target.clone(),
                        claims: Vec::new(),
                    });
                }
            }
        })
    }
}

/// Works on every firewall at once, because each may take minutes.
pub(crate) fn in_parallel<I: Send, T: Send>(
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    thread::scope(|scope| {
        let work = &work;
        let workers: Vec<_> = items
            .into_iter()
            .map(|item| scope.spawn(move || work(item)))
            .collect();
        workers
            .into_iter()
            .map(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    })
}
