//! Adds a lease's rules to their firewalls, and keeps them there.

use std::net::Ipv4Addr;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::Timestamp;
use tflatch_auth::management::ProbeResult;

use super::{Lease, in_parallel};
use crate::connection::Connection;
use crate::record::after;
use crate::retry::{Retry, RetryPolicy};
use crate::snapshot::Edit;
use crate::{AccessStatus, Claim, Error, FirewallTarget, Result, Rule};

/// Storage takes some 20 seconds to honour a rule, and AKS up to two minutes.
const PROBE_LIMIT: Duration = Duration::from_mins(3);
/// A new rule reaches a service's front ends one by one.
const PROBES_IN_A_ROW: usize = 3;

impl Lease<'_> {
    /// Allows the IP address on each firewall, and waits until this machine can connect.
    ///
    /// A labelled rule that has `needed` or more left is shared as it is, which saves an update.
    pub(crate) fn open(
        &mut self,
        connections: &[Connection],
        needed: Duration,
        policy: RetryPolicy,
    ) -> Result<Vec<Result<AccessStatus>>> {
        self.add_entries(connections)?;
        self.opened.extend_from_slice(connections);
        Ok(in_parallel(connections, |connection| {
            let until = after(needed).min(self.record().until);
            let mut status = self.ensure_rule(connection, until, policy)?;
            if let AccessStatus::Leased {
                is_new, untested, ..
            } = &mut status
            {
                let in_a_row = if *is_new { PROBES_IN_A_ROW } else { 1 };
                *untested = self.wait_for_access(connection, in_a_row, policy)?;
            }
            Ok(status)
        }))
    }

    /// Extends the lease when its time runs low, and adds again any rule that has been removed.
    pub(crate) fn renew(&self, stop: &AtomicBool) -> Vec<(&FirewallTarget, Result<AccessStatus>)> {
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
        in_parallel(&self.opened, |connection| {
            let status = self.ensure_rule(connection, after(self.ttl / 4), policy);
            (&connection.target, status)
        })
    }

    /// Takes on an earlier lease's rule, which a saved plan is about to write back.
    pub(crate) fn inherit(
        &mut self,
        connection: Connection,
        ip: Ipv4Addr,
        holders: &[String],
        policy: RetryPolicy,
    ) -> Result<()> {
        self.add_entries(std::slice::from_ref(&connection))?;
        let target = &connection.target;
        let rules = policy
            .start(&target.firewall)
            .run(|| connection.read())?
            .rules;
        // With no label to go by, a rule that is there already does not come from the plan.
        if target.firewall.kind().has_labels || !rules.iter().any(|rule| rule.is_for(ip)) {
            let inherited = holders.iter().map(|holder| Claim {
                ip,
                holder: holder.clone(),
                is_confirmed: true,
                update: None,
            });
            self.update_claims(target, |claims| claims.extend(inherited))?;
        }
        self.inherited.push(connection);
        Ok(())
    }

    fn ensure_rule(
        &self,
        connection: &Connection,
        until: Timestamp,
        policy: RetryPolicy,
    ) -> Result<AccessStatus> {
        let firewall = &connection.target.firewall;
        let retry = policy.start(firewall);
        let _lock = retry.run(|| self.journal.lock(firewall))?;
        let mut was_absent = false;
        let mut status =
            retry.run(|| self.read_and_write(connection, until, &retry, &mut was_absent))?;
        if let AccessStatus::Leased { is_new, .. } = &mut status {
            *is_new = was_absent;
        }
        Ok(status)
    }

    /// Reads the firewall, and writes once if it must. After a write it is [`Error::Busy`], because
    /// only the next read shows that the write took effect.
    fn read_and_write(
        &self,
        connection: &Connection,
        until: Timestamp,
        retry: &Retry,
        was_absent: &mut bool,
    ) -> Result<AccessStatus> {
        let (snapshot, target) = (connection.read_when_idle()?, &connection.target);
        let record = self.record();
        let (ip, before) = (record.ip, record.claims_on(target).to_vec());
        let own = before.iter().find(|claim| claim.ip == ip);
        let known = own
            .map(|claim| claim.holder.clone())
            .or_else(|| self.other_holder(target, ip, false));
        let status = connection.status(&snapshot, ip, known.is_some());
        let holder = known.unwrap_or(record.id);
        let claim = |is_confirmed, update| {
            self.update_claims(target, |claims| {
                claims.retain(|claim| (claim.ip, &claim.holder) != (ip, &holder));
                let holder = holder.clone();
                claims.insert(
                    0,
                    Claim {
                        ip,
                        holder,
                        is_confirmed,
                        update,
                    },
                );
            })
        };
        let ends_too_soon = |rule: &Rule| {
            rule.label()
                .is_some_and(|label| label.end_of(&holder) < Some(until))
        };
        let replaced = match status {
            AccessStatus::Blocked => None,
            AccessStatus::Leased { rule, .. } if ends_too_soon(&rule) => Some(rule),
            AccessStatus::Leased { .. } => return claim(true, None).map(|()| status),
            _ => return Ok(status),
        };
        *was_absent |= replaced.is_none();
        let label = replaced.as_ref().and_then(Rule::label).unwrap_or_default();
        claim(false, None)?;
        let edit = Edit {
            remove: replaced.into_iter().collect(),
            add: Some((ip, label.with(&holder, after(self.ttl).max(until)))),
        };
        let written = connection.api.write(&snapshot, &edit);
        if written.as_ref().is_err_and(Error::is_refusal) {
            // If the IP address appears now, someone else has added it.
            self.update_claims(target, |claims| *claims = before)?;
        }
        if let Some(update) = written? {
            // On a full disk, the claim that was recorded above is enough.
            let _ = claim(false, Some(update.clone()));
            connection.wait_for(&update, retry)?;
        }
        Err(Error::busy("the rule is not on the list yet"))
    }

    /// Probes until this machine can connect. Returns the reason if a probe cannot tell.
    fn wait_for_access(
        &self,
        connection: &Connection,
        in_a_row: usize,
        mut policy: RetryPolicy,
    ) -> Result<Option<String>> {
        policy.limit.get_or_insert(PROBE_LIMIT);
        let retry = policy.start(&connection.target.firewall);
        let snapshot = retry.run(|| connection.read())?;
        let mut refusal = String::new();
        let outcome = retry.run(|| {
            for _ in 0..in_a_row {
                match connection.api.probe(&snapshot) {
                    ProbeResult::Allowed => {}
                    ProbeResult::Inconclusive(why) => return Ok(Some(why)),
                    ProbeResult::Blocked(words) => {
                        refusal = words;
                        return Err(Error::busy("the rule is on the list, but not yet in force"));
                    }
                }
            }
            Ok(None)
        });
        outcome.map_err(|error| match error {
            Error::Busy { .. } => Error::Failed(format!(
                "{} is on the list, but access is still blocked: {}. {}. Requests may also leave from another IP address, which --ip can name",
                self.record().ip,
                refusal.trim_end_matches('.'),
                connection.api.why_still_blocked(&snapshot).as_deref().unwrap_or("The rule may need more time, which --wait allows")
            )),
            other => other,
        })
    }
}
