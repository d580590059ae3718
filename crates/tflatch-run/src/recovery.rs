//! Saves the state and releases the lock of a Terraform that could not do so itself.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};
use tflatch_config::Plan;
use tflatch_config::plan::Stored;
use tflatch_firewall::{Action, Event, RootContext, Session};
use tflatch_project::{State, read_state};
use tflatch_report::{quoted, slashed};
use tflatch_tunnel::Tunnel;

use crate::Run;
use crate::tunnel::variables;

const UNSAVED: &str = "errored.tfstate";
const STILL_LOCKED: &[u8] = b"Error releasing the state lock";

/// How things were when the command started.
pub(crate) struct Start<'a> {
    time: Timestamp,
    /// Where Terraform writes a state that it cannot save.
    pub(crate) file: PathBuf,
    /// When an earlier run left that file, if one did.
    modified: Option<SystemTime>,
    /// The backend's state, if it was asked for.
    state: Option<&'a State>,
}

/// What the command could not do.
#[derive(Clone, Copy)]
pub(crate) struct Stranded {
    pub(crate) is_unsaved: bool,
    is_locked: bool,
}

impl<'a> Start<'a> {
    /// `may_recover` is whether it is worth reading the state for.
    pub(crate) fn now(root: &'a RootContext, may_recover: bool) -> Self {
        // Under Terragrunt it is in a cache, so messages need the whole path.
        let file = root.call.folder.join(UNSAVED);
        let file = std::path::absolute(&file).unwrap_or(file);
        let writes_state = may_recover && root.call.action == Action::Apply;
        Self {
            state: writes_state.then(|| root.state()),
            modified: fs::metadata(&file).and_then(|file| file.modified()).ok(),
            time: Timestamp::now(),
            file,
        }
    }

    pub(crate) fn stranded(&self, printed: &[u8]) -> Option<Stranded> {
        let modified = fs::metadata(&self.file)
            .and_then(|file| file.modified())
            .ok();
        let is_unsaved = modified.is_some() && modified != self.modified;
        let is_locked = memchr::memmem::find(printed, STILL_LOCKED).is_some();
        (is_unsaved || is_locked).then_some(Stranded {
            is_unsaved,
            is_locked,
        })
    }
}

impl Run<'_> {
    /// Opens the firewalls again, and finishes what Terraform could not. Returns whether it did.
    pub(crate) fn recover(
        &self,
        session: &mut Session,
        start: &Start,
        stranded: Stranded,
        tunnel: Option<&Tunnel>,
    ) -> bool {
        // A lock that was taken later is that of another run, to which someone has given ours.
        let locked_by = self
            .request
            .supervisor
            .progress
            .at_work_since()
            .unwrap_or_else(Timestamp::now);
        if let Err(error) = session.reopen(&self.root.afresh(variables(tunnel)), self.request.open)
        {
            self.emit(Event::Warning(error.to_string()));
        }
        let outcome = session.renew_during(|| {
            let held_lock =
                stranded.is_locked && self.release_own_lock(start.time, locked_by, tunnel)?;
            if stranded.is_unsaved {
                self.push(
                    start,
                    &self.root.afresh(variables(tunnel)),
                    held_lock,
                    tunnel,
                )?;
            }
            Ok::<_, String>(())
        });
        if let Err(why) = &outcome {
            let (file, program) = (slashed(&start.file), self.request.invocation.name());
            self.emit(Event::Warning(if stranded.is_unsaved {
                format!("THE STATE IS NOT SAVED, because {why}. Keep {file}, and compare it with `{program} state pull`; then release any lock of this run with `{program} force-unlock ID`, and run `{program} state push {UNSAVED}`")
            } else {
                format!("the state is still locked, because {why}; release it with `{program} force-unlock ID`")
            }));
        }
        outcome.is_ok()
    }

    /// Returns whether the lock was still there. Then nobody else has written the state.
    fn release_own_lock(
        &self,
        started: Timestamp,
        locked_by: Timestamp,
        tunnel: Option<&Tunnel>,
    ) -> Result<bool, String> {
        // It takes the lock, changes nothing, and shows the holder if it cannot.
        let Err(refusal) = self.terraform(
            &["state", "rm", "-dry-run", "terraform_data.tflatch_none"],
            tunnel,
        ) else {
            return Ok(false);
        };
        let Some(lock) = Lock::shown_in(&refusal) else {
            return if refusal.contains("state lock") {
                Err(headline(&refusal))
            } else {
                Ok(false)
            };
        };
        let slack = SignedDuration::from_secs(1);
        let is_ours = lock.created.duration_until(started) <= slack
            && lock.created <= locked_by
            && lock.who.ends_with(&format!("@{}", tflatch_os::host_name()));
        if !is_ours {
            return Err(format!(
                "another run, {}, has the lock now",
                quoted(&lock.who)
            ));
        }
        self.terraform(&["force-unlock", "-force", &lock.id], tunnel)
            .map_err(|said| headline(&said))?;
        self.emit(Event::Note(
            "released the state lock that Terraform could not release".into(),
        ));
        Ok(true)
    }

    fn push(
        &self,
        start: &Start,
        now: &RootContext,
        held_lock: bool,
        tunnel: Option<&Tunnel>,
    ) -> Result<(), String> {
        let current = now.state().read()?;
        // Only the program can read a state that it has encrypted.
        let is_ours = match (read_state(&start.file), start.state.map(State::read)) {
            (Ok(unsaved), Some(Ok(earlier))) => {
                has_nothing_new(current, earlier, &unsaved, held_lock)
            }
            _ => held_lock,
        };
        if !is_ours {
            return Err(
                "another run may have written the backend's state since this one began".into(),
            );
        }
        // It refuses another lineage, and a serial that is not later than the backend's.
        self.terraform(&["state", "push", UNSAVED], tunnel)
            .map_err(|said| headline(&said))?;
        let _ = fs::remove_file(&start.file);
        self.emit(Event::Note(format!(
            "saved the state that Terraform could not save, from {UNSAVED}, and deleted that file"
        )));
        Ok(())
    }

    /// Runs the command's own program. An error is what that printed.
    fn terraform(&self, arguments: &[&str], tunnel: Option<&Tunnel>) -> Result<(), String> {
        let mut command = self.request.invocation.other_command(arguments);
        command.envs(variables(tunnel)).stdin(Stdio::null());
        match command.output() {
            Ok(output) if output.status.success() => Ok(()),
            Ok(output) => {
                let plain = anstream::adapter::strip_bytes(&output.stderr).into_vec();
                Err(String::from_utf8_lossy(&plain).replace('│', ""))
            }
            Err(error) => Err(format!("Error: {error}")),
        }
    }
}

/// Whether every object in the backend's `current` state is as the run found it or as it left it.
/// Under its own lock the run may also have saved values in between, so only addresses count.
fn has_nothing_new(
    current: Option<&Plan>,
    earlier: Option<&Plan>,
    unsaved: &Plan,
    held_lock: bool,
) -> bool {
    fn find<'a>(state: Option<&'a Plan>, address: &str) -> Option<&'a Stored> {
        state?
            .prior_of(address)
            .find(|stored| stored.address == address)
    }
    let is_known = |stored: &Stored| {
        let known = [earlier, Some(unsaved)]
            .into_iter()
            .filter_map(|state| find(state, &stored.address));
        known
            .into_iter()
            .any(|own| held_lock || own.values().to_json() == stored.values().to_json())
    };
    let was_removed = |stored: &Stored| {
        find(earlier, &stored.address).is_some() && find(current, &stored.address).is_none()
    };
    let managed = |stored: &&Stored| !stored.is_data();
    current
        .into_iter()
        .flat_map(Plan::prior)
        .filter(managed)
        .all(is_known)
        && (held_lock || !unsaved.prior().iter().filter(managed).any(was_removed))
}

/// The "Lock Info" that Terraform prints.
struct Lock {
    id: String,
    who: String,
    created: Timestamp,
}

impl Lock {
    fn shown_in(text: &str) -> Option<Self> {
        let (_, info) = text.split_once("Lock Info:")?;
        let field = |name| {
            info.lines()
                .find_map(|line| Some(line.trim().strip_prefix(name)?.trim()))
        };
        let created = field("Created:")?.split(' ').take(3).collect::<String>();
        Some(Self {
            id: field("ID:")?.to_owned(),
            who: field("Who:")?.to_owned(),
            created: Timestamp::strptime("%F%T%.f%z", created).ok()?,
        })
    }
}

fn headline(said: &str) -> String {
    let mut lines = said
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('╷'));
    format!(
        "Terraform said \"{}\"",
        quoted(lines.next().unwrap_or_default())
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(objects: &[(&str, u8)]) -> Option<Plan> {
        let resource = |(name, value): &(&str, u8)| json!({ "mode": "managed", "type": "t", "name": name, "instances": [{ "attributes": { "v": value } }] });
        let resources: Vec<_> = objects.iter().map(resource).collect();
        Plan::from_state(
            json!({ "version": 4, "resources": resources })
                .to_string()
                .as_bytes(),
        )
    }

    #[test]
    fn another_runs_work_is_never_overwritten() {
        let earlier = state(&[("a", 1), ("b", 1)]);
        let unsaved = state(&[("a", 2), ("b", 1), ("c", 1)]).unwrap_or_default();
        for (current, with_lock, without_lock) in [
            (&[("a", 1), ("b", 1)][..], true, true),
            (&[("a", 2), ("b", 1)], true, true),
            (&[("a", 1), ("b", 7)], true, false),
            (&[("a", 1)], true, false),
            (&[("a", 1), ("b", 1), ("theirs", 1)], false, false),
        ] {
            let verdicts = [true, false].map(|held| {
                has_nothing_new(state(current).as_ref(), earlier.as_ref(), &unsaved, held)
            });
            assert_eq!(verdicts, [with_lock, without_lock], "{current:?}");
        }
    }

    #[test]
    fn reads_the_lock_that_terraform_shows() {
        let text = "Lock Info:\n  ID:        5f1c\n  Who:       ci@runner\n  Created:   2026-03-01 12:00:00.123456789 +0000 UTC\n";
        let lock = Lock::shown_in(text).map(|lock| (lock.id, lock.who, lock.created.to_string()));
        assert_eq!(
            lock,
            Some((
                "5f1c".into(),
                "ci@runner".into(),
                "2026-03-01T12:00:00.123456789Z".into()
            ))
        );
    }
}
