//! Adds a lease's rules to their firewalls.

use std::net::Ipv4Addr;
use std::time::Duration;

use jiff::Timestamp;
use tflatch_auth::management::ProbeResult;

use super::{Lease, in_parallel};
use crate::connection::Connection;
use crate::label::Label;
use crate::record::after;
use crate::retry::{Retry, RetryPolicy};
use crate::snapshot::Edit;
use crate::{AccessStatus, Claim, Error, Result, Rule};

/// Storage takes some 20 seconds to honour a rule, and AKS up to two minutes.
const PROBE_LIMIT: Duration = Duration::from_mins(3);
/// A new rule reaches a service's front ends one by one.
const PROBES_IN_A_ROW: usize = 3;

/// What the attempts to add one rule have done so far.
struct Steps {
    /// The claims at the start, for as long as no write can have taken effect.
    before: Option<Vec<Claim>>,
    /// The same at each attempt, because it is in the name of some clouds' rules.
    end: Option<Timestamp>,
    has_added: bool,
    has_joined: bool,
}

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
        self.opened
            .retain(|old| connections.iter().all(|new| !new.target.is(&old.target)));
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

    /// Takes on a rule that Terraform writes to a firewall, and with it the job of removing it.
    /// `holders` are those in its label.
    pub(crate) fn inherit(
        &mut self,
        connection: Connection,
        ip: Ipv4Addr,
        holders: &[String],
        is_stray: bool,
    ) -> Result<()> {
        self.add_entries(std::slice::from_ref(&connection))?;
        let (target, id) = (&connection.target, self.record().id);
        let has_labels = target.firewall.kind().has_labels;
        // Under another lease's name, closing would delete the record of a holder that may be live.
        let own = [self
            .holder(target, ip)
            .filter(|_| ip == self.record().ip)
            .unwrap_or(id)];
        for holder in if has_labels && !holders.is_empty() {
            holders
        } else {
            &own
        } {
            self.claim(
                &connection,
                Claim {
                    is_stray,
                    ..Claim::new(ip, holder)
                },
            )?;
        }
        self.inherited.push(connection);
        Ok(())
    }

    /// Tells other machines of the rules that Terraform is about to write, so that one of them
    /// removes those if this machine is destroyed.
    pub(crate) fn announce_inherited(&self, policy: RetryPolicy) {
        let record = self.record();
        for Connection {
            target, holders, ..
        } in &self.inherited
        {
            let retry = policy.start(&target.firewall);
            for (holders, claim) in holders.iter().flat_map(|holders| {
                record
                    .claims_on(target)
                    .iter()
                    .map(move |claim| (holders, claim))
            }) {
                holders.hold(
                    (claim.ip, &claim.holder),
                    [after(self.ttl / 4), after(self.ttl)],
                    &retry,
                );
            }
        }
    }

    /// `until` is how long the rule must last.
    pub(super) fn ensure_rule(
        &self,
        connection: &Connection,
        until: Timestamp,
        policy: RetryPolicy,
    ) -> Result<AccessStatus> {
        let firewall = &connection.target.firewall;
        let retry = policy.start(firewall);
        let _lock = retry.run(|| self.journal.lock(firewall))?;
        let mut steps = Steps {
            before: Some(self.record().claims_on(&connection.target).to_vec()),
            end: None,
            has_added: false,
            has_joined: false,
        };
        let mut status =
            retry.run(|| self.read_and_write(connection, until, &retry, &mut steps))?;
        if let AccessStatus::Leased { is_new, .. } = &mut status {
            *is_new = steps.has_added;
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
        steps: &mut Steps,
    ) -> Result<AccessStatus> {
        let (snapshot, target) = (connection.read_when_idle(false, retry)?, &connection.target);
        let record = self.record();
        let ip = record.ip;
        let is_claimed = record.claims_on(target).iter().any(|claim| claim.ip == ip);
        let known = self.holder(target, ip);
        let status = connection.status(&snapshot, ip, known.is_some());
        let present = match &status {
            AccessStatus::Blocked => None,
            AccessStatus::Leased { rule, .. } => Some(rule.clone()),
            _ => return Ok(status),
        };
        // A long wait for the cloud may have used up the end that was chosen before it.
        steps.end.take_if(|end| *end < after(self.ttl / 2));
        let end = *steps.end.get_or_insert_with(|| after(self.ttl).max(until));
        let holder = known.unwrap_or(record.id);
        let claim = |is_confirmed, update| {
            self.claim(
                connection,
                Claim {
                    is_confirmed,
                    update,
                    ..Claim::new(ip, &holder)
                },
            )
        };
        if !is_claimed {
            claim(true, None)?;
        }
        if let Some(holders) = &connection.holders
            && holders.hold((ip, &holder), [until, end], retry)
        {
            // A holder that was closing until now did not know of this one.
            steps.has_joined |= !is_claimed;
            return Err(Error::busy("the lease is being recorded"));
        }
        let label = present.as_ref().and_then(Rule::label);
        let ends_too_soon = |label: &Label| {
            target.firewall.kind().has_labels && label.end_of(&holder) < Some(until)
        };
        if present.is_some() && !label.as_ref().is_some_and(ends_too_soon) {
            claim(true, None)?;
            if steps.has_added || steps.has_joined {
                connection.wait_until_quiet(&snapshot, |rule| rule.is_for(ip), retry)?;
            }
            return Ok(status);
        }
        steps.has_added |= present.is_none();
        claim(false, None)?;
        let edit = Edit {
            remove: present.into_iter().collect(),
            add: Some((ip, label.unwrap_or_default().with(&holder, end))),
        };
        let written = connection.write(&snapshot, &edit);
        match &written {
            Err(error) if error.is_refusal() => {
                self.withdraw(connection, &holder, error, steps, retry)?;
            }
            _ => steps.before = None,
        }
        if let Some(update) = written? {
            // On a full disk, the claim that was recorded above is enough.
            let _ = claim(false, Some(update.clone()));
            connection.wait_for(&update, retry)?;
        }
        Err(Error::busy("the rule is not on the list yet"))
    }

    /// Takes a claim back after a refused write: if the IP address appears now, someone else has
    /// added it. A record is kept for the next attempt, if there will be one.
    fn withdraw(
        &self,
        connection: &Connection,
        holder: &str,
        error: &Error,
        steps: &Steps,
        retry: &Retry,
    ) -> Result<()> {
        let (record, Some(before)) = (self.record(), &steps.before) else {
            return Ok(());
        };
        let mut claims = before.clone();
        let holders = connection
            .holders
            .as_ref()
            .filter(|_| !connection.lacks_records());
        if let Some(holders) = holders.filter(|_| claims.iter().all(|claim| claim.ip != record.ip))
        {
            if matches!(error, Error::Busy { .. }) {
                claims.push(Claim::new(record.ip, holder));
            } else if holder == record.id {
                holders.release(record.ip, holder, retry);
            }
        }
        self.update_claims(&connection.target, |current| *current = claims)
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
