//! Removes a lease's rules from their firewalls.

use std::path::Path;
use std::{fs, io};

use tflatch_report::printable;

use super::{Lease, in_parallel};
use crate::api::WRITE_DELAY;
use crate::connection::Connection;
use crate::retry::Retry;
use crate::snapshot::Edit;
use crate::{Claim, Entry, Error, Event, Leases, Result, Rule};

impl Lease<'_> {
    /// Removes what the lease added. After any failure it stays in the journal, to be closed again.
    pub(crate) fn close(self, leases: &Leases) -> Result<()> {
        (self.policy.events)(Event::Started);
        // If this cannot be recorded, neither can the last update, which reports it.
        let _ = self.update(|record| (record.is_closing, record.child) = (true, None));
        let record = self.record();
        let files = record.files.iter().try_for_each(|path| remove_file(path));
        let (mut work, mut unconnected) = (Vec::new(), Vec::new());
        for entry in record
            .firewalls
            .iter()
            .filter(|entry| !entry.claims.is_empty())
        {
            let mut known = self.opened.iter().chain(&self.inherited);
            match known.find(|connection| connection.target.is(&entry.target)) {
                Some(connection) => work.push((entry, Ok(connection.clone()))),
                None => unconnected.push(entry),
            }
        }
        unconnected.sort_by_key(|entry| &entry.target.credential.root);
        for entries in
            unconnected.chunk_by(|a, b| a.target.credential.root == b.target.credential.root)
        {
            let folder = entries[0].target.credential.root.as_deref();
            work.extend(leases.in_root(folder, |root| {
                entries
                    .iter()
                    .map(|&entry| (entry, (leases.connector)(&entry.target, root)))
                    .collect::<Vec<_>>()
            }));
        }
        let outcomes = in_parallel(work, |(entry, connection)| {
            (&entry.target.firewall, self.release(entry, connection))
        });
        let is_closed = files.is_ok() && outcomes.iter().all(|(_, outcome)| outcome.is_ok());
        let recorded = self.update(|record| record.is_closed = is_closed);

        let mut failures = Vec::new();
        for (firewall, outcome) in outcomes {
            match outcome {
                Ok(notes) => {
                    for note in notes {
                        leases.emit(Event::Note(firewall.message(&note)));
                    }
                }
                Err(error) => failures.push(format!(
                    "{} MAY STILL BE ALLOWED on {firewall}: {error}",
                    record.ip
                )),
            }
        }
        failures.extend(files.and(recorded).err().map(|error| error.to_string()));
        if failures.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = failures.iter().map(|failure| printable(failure)).collect();
        let (id, lines) = (record.id, lines.join("\n  "));
        Err(Error::NotClosed(format!(
            "lease {id} is not closed\n  {lines}\nTo finish, run: tflatch lease close {id}"
        )))
    }

    /// Ends the claims on one firewall. Leaving a rule to another lease needs no `connection`.
    fn release(&self, entry: &Entry, connection: Result<Connection>) -> Result<Vec<String>> {
        let target = &entry.target;
        let retry = self.policy.start(&target.firewall);
        let _lock = retry.run(|| self.journal.lock(&target.firewall))?;
        let has_labels = target.firewall.kind().has_labels;
        let (shared, ours): (Vec<_>, Vec<_>) = entry.claims.iter().partition(|claim| {
            self.other_holder(target, claim.ip, true)
                .is_some_and(|holder| !has_labels || holder == claim.holder)
        });
        let mut notes = Vec::new();
        if !ours.is_empty() {
            let connection = connection?;
            for claim in ours {
                wait_for_the_write(claim, &connection, &retry)?;
                match connection.rewrite(&retry, |rules| without(claim, rules, has_labels)) {
                    Ok(removed) if removed.is_empty() => {}
                    Ok(_) => notes.push(format!("removed {}", claim.ip)),
                    Err(Error::Gone(_)) => {
                        notes.push("the cloud says that it no longer exists".into());
                        break;
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        if notes.is_empty() && !shared.is_empty() {
            notes.push("the rule stays for another lease, which will remove it".into());
        }
        // Still under the lock, or two leases that close at once could each leave it to the other.
        self.update_claims(target, Vec::clear)?;
        Ok(notes)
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

/// The edit that ends a claim. A rule that another machine holds too only loses this holder.
fn without(claim: &Claim, rules: &[Rule], has_labels: bool) -> Edit {
    let mut edit = Edit::default();
    for rule in rules.iter().filter(|rule| rule.is_for(claim.ip)) {
        match rule.label() {
            None if has_labels => continue,
            None => {}
            Some(label) => {
                let is_ours = label.end_of(&claim.holder).is_some();
                let rest = label.keeping(|holder| holder != claim.holder);
                match rest.end() {
                    Some(_) if is_ours => edit.add = Some((claim.ip, rest)),
                    Some(_) => continue,
                    None => {}
                }
            }
        }
        edit.remove.push(rule.clone());
    }
    edit
}
