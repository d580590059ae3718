//! Removes a lease's rules from their firewalls.

use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use tflatch_report::printable;

use super::{Lease, in_parallel};
use crate::api::WRITE_DELAY;
use crate::connection::Connection;
use crate::retry::Retry;
use crate::snapshot::Edit;
use crate::{Claim, Entry, Error, Event, Leases, Result, Rule};

const LEFT_TO_ANOTHER: &str = "the rule stays for another lease, which will remove it";

/// Which claims to end.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    All,
    /// Those that a later call of the same run will not need.
    Unneeded,
}

impl Lease<'_> {
    /// Removes what the lease added. After any failure it stays in the journal, to be closed again.
    pub(crate) fn close(self, leases: &Leases) -> Result<()> {
        // If this cannot be recorded, neither can the last update, which reports it.
        let _ = self.update(|record| (record.is_closing, record.child) = (true, None));
        self.end_claims(leases, Scope::All)
    }

    /// Closes all but the rules that only this lease keeps for this machine. Returns whether there
    /// are any.
    pub(crate) fn close_unneeded(&self, leases: &Leases) -> Result<bool> {
        let _ = self.update(|record| record.child = None);
        self.end_claims(leases, Scope::Unneeded)?;
        Ok(!self.record().is_closed)
    }

    /// Removes the override files.
    pub(crate) fn remove_files(&self) -> Result<()> {
        self.record()
            .files
            .iter()
            .try_for_each(|path| remove_file(path))?;
        // On a full disk, the record only names files that are gone.
        let _ = self.update(|record| record.files.clear());
        Ok(())
    }

    /// Connects to the firewalls of a lease that another process opened, to renew it by `ttl`.
    pub(crate) fn resume(&mut self, leases: &Leases, ttl: Duration) {
        let connections = self.connections(leases).into_iter();
        self.opened = connections
            .filter_map(|(_, connection)| connection.ok())
            .collect();
        (self.ttl, self.is_held) = (ttl, true);
    }

    /// A connection for each firewall that has a claim.
    fn connections(&self, leases: &Leases) -> Vec<(Entry, Result<Connection>)> {
        let (mut found, mut unconnected) = (Vec::new(), Vec::new());
        let entries = self.record().firewalls.into_iter();
        for entry in entries.filter(|entry| !entry.claims.is_empty()) {
            let mut known = self.opened.iter().chain(&self.inherited);
            match known.find(|connection| connection.target.is(&entry.target)) {
                Some(connection) => found.push((entry, Ok(connection.clone()))),
                None => unconnected.push(entry),
            }
        }
        unconnected.sort_by(|a, b| a.target.credential.root.cmp(&b.target.credential.root));
        for entries in
            unconnected.chunk_by(|a, b| a.target.credential.root == b.target.credential.root)
        {
            let folder = entries[0].target.credential.root.as_deref();
            found.extend(leases.in_root(folder, |root| {
                let connect =
                    |entry: &Entry| (entry.clone(), (leases.connector)(&entry.target, root));
                entries.iter().map(connect).collect::<Vec<_>>()
            }));
        }
        found
    }

    fn end_claims(&self, leases: &Leases, scope: Scope) -> Result<()> {
        leases.emit(Event::Started);
        let files = self.remove_files();
        let outcomes = in_parallel(self.connections(leases), |(entry, connection)| {
            let outcome = self.release(&entry, connection, scope);
            (entry, outcome)
        });
        let recorded = self.update(|record| {
            let mut entries = record.firewalls.iter();
            record.is_closed = files.is_ok() && entries.all(|entry| entry.claims.is_empty());
        });

        let mut failures = Vec::new();
        for (Entry { target, claims }, outcome) in outcomes {
            match outcome {
                Ok(notes) => {
                    for note in notes {
                        leases.emit(Event::Note(target.firewall.message(&note)));
                    }
                }
                Err(error) => {
                    let mut ips: Vec<_> = claims.iter().map(|claim| claim.ip.to_string()).collect();
                    ips.dedup();
                    failures.push(format!(
                        "{} MAY STILL BE ALLOWED on {}: {error}",
                        tflatch_report::list(ips),
                        target.firewall
                    ));
                }
            }
        }
        failures.extend(files.and(recorded).err().map(|error| error.to_string()));
        if failures.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = failures.iter().map(|failure| printable(failure)).collect();
        let (id, lines) = (self.record().id, lines.join("\n  "));
        Err(Error::NotClosed(format!(
            "lease {id} is not closed\n  {lines}\nTo finish, run: tflatch lease close {id}"
        )))
    }

    /// Ends claims on one firewall. Leaving a rule to another lease needs no `connection`.
    fn release(
        &self,
        entry: &Entry,
        connection: Result<Connection>,
        scope: Scope,
    ) -> Result<Vec<String>> {
        let (target, record) = (&entry.target, self.record());
        let retry = self.policy.start(&target.firewall);
        let _lock = retry.run(|| self.journal.lock(&target.firewall))?;
        let (shared, ours): (Vec<_>, Vec<_>) = entry.claims.iter().partition(|claim| {
            let is_same =
                |holder: String| holder == claim.holder || !target.firewall.kind().has_labels;
            self.other_holder(target, claim.ip, true)
                .is_some_and(is_same)
        });
        let is_declared =
            |claim: &Claim| self.journal.was_declared(target, claim.ip, record.opened);
        let (needed, ours): (Vec<_>, Vec<_>) = ours.into_iter().partition(|claim| {
            scope == Scope::Unneeded
                && claim.ip == record.ip
                && !claim.is_stray
                && !is_declared(claim)
        });
        let mut notes = Vec::new();
        if !ours.is_empty() {
            let connection = connection?;
            connection
                .peers()
                .own
                .extend(ours.iter().map(|claim| claim.holder.clone()));
            for claim in ours {
                if is_declared(claim) {
                    connection
                        .holders
                        .iter()
                        .for_each(|holders| holders.refresh(&retry));
                } else {
                    notes.extend(self.remove_rule(claim, &connection, &retry)?);
                }
                if let Some(holders) = &connection.holders {
                    holders.release(claim.ip, &claim.holder, &retry);
                }
            }
        }
        if notes.is_empty() && !shared.is_empty() && scope == Scope::All {
            notes.push(LEFT_TO_ANOTHER.into());
        }
        notes.dedup();
        // Still under the lock, or two leases that close at once could each leave it to the other.
        self.update_claims(target, |claims| {
            claims.retain(|claim| needed.contains(&claim));
        })?;
        Ok(notes)
    }

    /// Removes one claim's rule, unless another machine holds it too. Returns what to tell the user.
    fn remove_rule(
        &self,
        claim: &Claim,
        connection: &Connection,
        retry: &Retry,
    ) -> Result<Option<String>> {
        wait_for_the_write(claim, connection, retry)?;
        let is_held = std::cell::Cell::new(false);
        let attempt = |spares_others| {
            connection.rewrite(retry, Some(claim.ip), |rules| {
                let (edit, has_others) = without(
                    claim,
                    rules,
                    connection.target.firewall.kind().has_labels,
                    spares_others,
                );
                is_held.set(has_others);
                edit
            })
        };
        let mut removed = attempt(true);
        // Two holders that close at once must not each leave the rule to the other. So this one
        // says that it is closing, and then looks again.
        if let Some(holders) = connection
            .holders
            .as_ref()
            .filter(|_| is_held.get() && removed.is_ok())
        {
            removed = attempt(holders.mark_closing(claim.ip, &claim.holder, retry));
        }
        let record = self.record();
        let was_in_use = claim.ip == record.ip
            && claim.is_confirmed
            && connection
                .leases_seen()
                .iter()
                .any(|rule| rule.is_for(claim.ip));
        Ok(match removed {
            Ok(_) if is_held.get() => (claim.ip == record.ip).then(|| LEFT_TO_ANOTHER.into()),
            Ok(removed) if !removed.is_empty() => Some(format!("removed {}", claim.ip)),
            Ok(_) => was_in_use.then(|| {
                format!(
                    "{} had already been removed, by Terraform or someone else",
                    claim.ip
                )
            }),
            Err(restored @ Error::Restored(_)) => Some(restored.to_string()),
            Err(Error::Gone(_)) => Some("the cloud says that it no longer exists".into()),
            Err(error) => return Err(error),
        })
    }
}

fn remove_file(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::Failed(format!(
            "cannot remove {}: {error}; delete it by hand",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// A rule whose write was never confirmed may still be about to appear.
fn wait_for_the_write(claim: &Claim, connection: &Connection, retry: &Retry) -> Result<()> {
    let api = &connection.api;
    match claim
        .update
        .as_ref()
        .map(|update| connection.wait_for(update, retry))
    {
        _ if claim.is_confirmed => Ok(()),
        None => retry.pause(api.status_delay()),
        Some(Ok(()) | Err(Error::UpdateFailed(_))) => retry.pause(WRITE_DELAY),
        Some(failure) => failure,
    }
}

/// The edit that ends a claim, and whether another machine holds the rule too. Such a rule only
/// loses this holder from its label.
fn without(claim: &Claim, rules: &[Rule], has_labels: bool, spares_others: bool) -> (Edit, bool) {
    let (mut edit, mut has_others) = (Edit::default(), false);
    for rule in rules
        .iter()
        .filter(|rule| rule.is_for(claim.ip) && !rule.is_wider)
    {
        match rule.label() {
            None if has_labels && !claim.is_stray => continue,
            None => {}
            Some(label) => {
                let is_ours = label.end_of(&claim.holder).is_some();
                let rest = label.keeping(|holder| spares_others && holder != claim.holder);
                has_others |= rest.end().is_some();
                match rest.end() {
                    Some(_) if is_ours && has_labels => edit.add = Some((claim.ip, rest)),
                    Some(_) => continue,
                    None => {}
                }
            }
        }
        edit.remove.push(rule.clone());
    }
    (edit, has_others)
}
