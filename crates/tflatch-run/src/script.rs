//! A run of Terragrunt or of a script, whose own Terraform calls do the work.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use tflatch_firewall::{Event, OuterRun, Selector, Session};
use tflatch_tunnel::Tunnel;

use crate::stand_in::{Briefing, Calls, Report, SEEN};
use crate::supervisor::Stdout;
use crate::{Error, Invocation, OWN_FAILURE, Run};

/// Terraform takes longer than this to start its providers and make a plan.
const BETWEEN_LOOKS: Duration = Duration::from_millis(300);
const UNSEEN_ADVICE: &str = "have it call `terraform` or `tofu` through PATH (for Terragrunt, set TG_TF_PATH), or put `tflatch run` in front of that call";

impl Run<'_> {
    /// Runs the script with a stand-in for Terraform, and waits for its calls' leases to close.
    pub(crate) fn run_script(&self, session: Option<&Session>) -> Result<u8, Error> {
        let request = self.request;
        let tunnel = if self.tunnels_for_all_calls() {
            self.open_tunnel()?
        } else {
            None
        };
        let briefing = Briefing {
            flags: request.flags.to_vec(),
            folder: env::current_dir().unwrap_or_default(),
            variables: settings(),
            has_tunnel: tunnel.is_some(),
            run: OuterRun {
                lease: session.and_then(Session::lease_id),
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
        command.envs(tunnel.iter().flat_map(Tunnel::variables));
        let (ended, has_unseen) = self.watching_for_unseen_calls(needed_for, || {
            request.start(session, command, Stdout::Shown)
        });
        request.supervisor.release_output();
        if calls.as_ref().is_some_and(Calls::are_open) {
            (request.closing)("tflatch lease reap".into());
        }
        let Report {
            was_called,
            is_explained,
            has_failed,
            abandoned,
        } = calls.map(Calls::finish).unwrap_or_default();
        if !is_explained && !has_failed {
            request.explain(&ended, Some(self), tunnel.as_ref());
        }
        if let Some(flag) = needed_for
            .filter(|_| !was_called && !has_unseen && request.supervisor.stopped_by().is_none())
        {
            self.emit(Event::Warning(format!("tflatch saw no Terraform call, so {flag} had no effect; if the command makes one, {UNSEEN_ADVICE}")));
        }
        if let Some(session) = session {
            abandoned
                .iter()
                .try_for_each(|id| session.leases().close_unless_running(id).map(drop))?;
        }
        let was_stopped = has_unseen && self.changes_the_command();
        Ok(if has_failed || was_stopped {
            OWN_FAILURE
        } else {
            ended.code
        })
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

    fn changes_the_command(&self) -> bool {
        self.request.is_staged || !self.request.exclude.is_empty()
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

    /// Returns whether a plan or an apply went round the stand-in. One that would ignore
    /// `--exclude` or `--staged` is interrupted. Only Linux shows such a call.
    fn watching_for_unseen_calls<T>(
        &self,
        flag: Option<&str>,
        work: impl FnOnce() -> T,
    ) -> (T, bool) {
        let Some(flag) = flag else {
            return (work(), false);
        };
        let (supervisor, events, must_stop) = (
            self.request.supervisor,
            self.request.events,
            self.changes_the_command(),
        );
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                while ended.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout) {
                    let Some(program) = supervisor.terraforms().into_iter().find_map(unseen_call) else {
                        continue;
                    };
                    let outcome = if must_stop { "is interrupted, as it would ignore" } else { "runs without" };
                    events(Event::Warning(format!("the command has started {program} without tflatch, so that call {outcome} {flag}; {UNSEEN_ADVICE}")));
                    if must_stop {
                        supervisor.interrupt();
                    }
                    return true;
                }
                false
            });
            let outcome = work();
            drop(running);
            (outcome, watcher.join().unwrap_or_default())
        })
    }
}

/// The program of a process that plans or applies, unless a stand-in has seen the call.
fn unseen_call(pid: u32) -> Option<String> {
    let (program, words) = tflatch_os::command_of(pid)?;
    let is_seen =
        tflatch_os::has_variable(pid, SEEN) || crate::own_program().is_ok_and(|own| own == program);
    let invocation = Invocation::parse(words, |_| None);
    (!is_seen && invocation.tool.is_some() && invocation.action().may_plan())
        .then(|| program.display().to_string())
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
