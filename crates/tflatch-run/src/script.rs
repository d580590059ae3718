//! A run of Terragrunt or of a script, whose own Terraform calls do the work.

use std::env;

use tflatch_firewall::{Applied, Event, OuterRun, Selector, Session};

use crate::run::renewing;
use crate::stand_in::{Briefing, Calls, Report};
use crate::supervisor::Stdout;
use crate::tunnel::variables;
use crate::unseen::{ADVICE, Unseen, Watch};
use crate::{Error, OWN_FAILURE, Run};

impl Run<'_> {
    /// Runs the script with a stand-in for Terraform, and waits for its calls' leases to close.
    pub(crate) fn run_script(&self, session: Option<&mut Session>) -> Result<u8, Error> {
        let request = self.request;
        let tunnel = if self.tunnels_for_all_calls() {
            renewing(session.as_deref(), || self.open_tunnel())?
        } else {
            None
        };
        let briefing = Briefing {
            flags: request.flags.to_vec(),
            folder: env::current_dir().unwrap_or_default(),
            variables: settings(),
            has_tunnel: tunnel.is_some(),
            run: OuterRun {
                lease: session.as_deref().and_then(Session::lease_id),
            },
            ..Briefing::default()
        };
        let needed_for = self.flag_that_needs_calls(tunnel.is_some());
        let (calls, mut command) = match (
            Calls::start(request.invocation, briefing, request.print),
            needed_for,
        ) {
            (Ok((calls, command)), _) => (Some(calls), command),
            (Err(_), None) => (None, request.invocation.command(&[])),
            (Err(cause), Some(flag)) => {
                return Err(Error::Refused(format!(
                    "{flag} has to see the command's Terraform calls, and tflatch cannot stand in for Terraform here ({cause}); set TMPDIR to a writable folder, or give `terraform` or `tofu` itself as the command"
                )));
            }
        };
        command.envs(variables(tunnel.as_ref()));
        let watch = calls.as_ref().zip(needed_for).map(|(calls, flag)| Watch {
            supervisor: request.supervisor,
            events: request.events,
            limits_the_plan: request.is_staged || !request.exclude.is_empty(),
            calls,
            flag,
        });
        let start = || request.start(session.as_deref(), command, Stdout::Shown);
        let (ended, unseen) = renewing(session.as_deref(), || match watch {
            Some(watch) => watch.during(start),
            None => (start(), Unseen::None),
        });
        request.supervisor.release_output();
        if calls.as_ref().is_some_and(Calls::are_open) {
            (request.closing)("tflatch lease reap".into());
        }
        let Report {
            was_called,
            was_applied,
            is_explained,
            has_failed,
            more_stages,
            abandoned,
        } = calls.map(Calls::finish).unwrap_or_default();
        let is_news =
            !was_called && unseen == Unseen::None && request.supervisor.stopped_by().is_none();
        if let Some(flag) = needed_for.filter(|_| is_news) {
            self.emit(Event::Warning(format!("tflatch saw no Terraform call, so {flag} had no effect; if the command makes one, {ADVICE}")));
        }
        let has_failed = has_failed || unseen == Unseen::Interrupted;
        if !is_explained && !has_failed {
            request.explain(&ended, Some(self), tunnel.as_ref());
        }
        if let Some(session) = session {
            for id in abandoned {
                session.leases().close_unless_running(&id)?;
            }
            // The working directory's override file has served an apply that tflatch did not see.
            if !was_applied && self.root.exists() && has_changed_something(&ended.printed) {
                let applied = Applied {
                    printed: &ended.printed,
                    ..Applied::default()
                };
                session.sweep(&self.root.afresh(variables(tunnel.as_ref())), applied)?;
            }
        }
        // 2 is also the code of a plan with changes.
        if !has_failed && matches!(ended.code, 0 | 2) && !more_stages.is_empty() {
            self.write_stage_status(more_stages.into_values().any(|has_more| has_more))?;
        }
        Ok(if has_failed { OWN_FAILURE } else { ended.code })
    }

    /// One tunnel serves the whole script if the working directory or `--host` says what it is
    /// for. With `--open auto`, each call opens its own, as the cluster may need a lease first.
    fn tunnels_for_all_calls(&self) -> bool {
        let has_hosts = self
            .request
            .tunnel
            .is_some_and(|settings| !settings().hosts.is_empty());
        (has_hosts || self.root.exists()) && !self.request.open.contains(&Selector::Auto)
    }

    fn flag_that_needs_calls(&self, has_tunnel: bool) -> Option<&'static str> {
        let request = self.request;
        let flags = [
            (request.is_staged, "--staged"),
            (!request.exclude.is_empty(), "--exclude"),
            (request.open.contains(&Selector::Auto), "--open auto"),
            (request.tunnel.is_some() && !has_tunnel, "--tunnel"),
        ];
        flags
            .into_iter()
            .find_map(|(is_given, flag)| is_given.then_some(flag))
    }
}

fn has_changed_something(printed: &[u8]) -> bool {
    let says = |words: &str| memchr::memmem::find(printed, words.as_bytes()).is_some();
    says(": Creating...") || says(": Modifying...")
}

/// tflatch's own variables, so that every call uses this run's journal.
fn settings() -> Vec<(String, std::ffi::OsString)> {
    let state = tflatch_os::state_folder()
        .ok()
        .map(|folder| ("TFLATCH_STATE_DIR", folder.into()));
    let names = ["TFLATCH_IP_LOOKUP", "TFLATCH_WAIT", "TFLATCH_TUNNEL_IMAGE"];
    let given = names
        .into_iter()
        .filter_map(|name| Some((name, env::var_os(name)?)));
    given
        .chain(state)
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
