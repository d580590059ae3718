//! Keeps a lease's rules in place while something depends on them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Lease, in_parallel};
use crate::connection::Connection;
use crate::record::after;
use crate::retry::RetryPolicy;
use crate::{AccessStatus, Error, Event, FirewallTarget, Result};

const BETWEEN_CHECKS: Duration = Duration::from_secs(15);
/// Where another machine may remove the rule. The checks slow down from the one to the other,
/// because Azure allows only 800 reads of a subscription's storage accounts in five minutes.
const BETWEEN_CLOSE_CHECKS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(5)];

impl Lease<'_> {
    /// Runs `work` while a second thread renews the lease and restores any rule that is removed.
    pub(crate) fn renew_during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (stop, (running, ended)) = (AtomicBool::new(false), mpsc::channel::<()>());
        thread::scope(|scope| {
            let stop = &stop;
            scope.spawn(move || {
                let (mut failed, began) = (HashSet::new(), Instant::now());
                while ended.recv_timeout(self.interval(began)) == Err(RecvTimeoutError::Timeout) {
                    for (target, status) in self.renew(stop) {
                        let text = match status {
                            Ok(AccessStatus::Leased { is_new: true, .. }) => {
                                "this machine's rule was removed, and has been added again".into()
                            }
                            // The run itself may destroy the firewall.
                            Ok(_) | Err(Error::Interrupted | Error::Gone(_)) => continue,
                            Err(_) if !failed.insert(target.firewall.to_string()) => continue,
                            Err(error) => format!("cannot renew the lease: {error}"),
                        };
                        (self.policy.events)(Event::Warning(target.firewall.message(&text)));
                    }
                }
            });
            let outcome = work();
            stop.store(true, Ordering::Relaxed);
            drop(running);
            outcome
        })
    }

    fn interval(&self, began: Instant) -> Duration {
        let record = self.record();
        if self.is_held {
            // Each of the script's calls restores the rule that it needs.
            return self.ttl / 8;
        }
        let is_at_risk = |connection: &Connection| {
            // A rule for this IP address may be the lease of a machine that could not record it.
            let is_borrowed = connection.holders.is_some()
                && connection.has_always_listed(record.ip)
                && record.claims_on(&connection.target).is_empty();
            is_borrowed || connection.is_contended()
        };
        let is_close = self.opened.iter().chain(&self.watched).any(is_at_risk);
        let [first, last] = BETWEEN_CLOSE_CHECKS;
        (self.ttl / 8).min(if is_close {
            (began.elapsed() / 40).clamp(first, last)
        } else {
            BETWEEN_CHECKS
        })
    }

    /// Extends the lease when its time runs low, and adds again any rule that has been removed.
    fn renew(&self, stop: &AtomicBool) -> Vec<(&FirewallTarget, Result<AccessStatus>)> {
        if self.record().until < after(self.ttl / 2) {
            // On a full disk, the file lock still shows that the run is alive.
            let _ = self.update(|record| record.until = after(self.ttl));
        }
        let policy = RetryPolicy {
            stop: Some(stop),
            // The command has the terminal, so waits are not reported.
            events: &|_| (),
            ..self.policy
        };
        self.announce_inherited(policy);
        for connection in &self.watched {
            // A read that fails shows nothing, and the next one may.
            let _ = connection.read_with_holders(false, &policy.start(&connection.target.firewall));
        }
        in_parallel(&self.opened, |connection| {
            let status = self.ensure_rule(connection, after(self.ttl / 4), policy);
            (&connection.target, status)
        })
    }
}
