//! Terraform calls that go round the stand-in. Only Linux shows them.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use tflatch_firewall::{Action, Event, Events};

use crate::stand_in::{Calls, SEEN};
use crate::{Invocation, Supervisor};

/// Terraform takes longer than this to start its providers and make a plan.
const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
pub(crate) const ADVICE: &str = "have it call `terraform` or `tofu` through PATH (for Terragrunt, set TG_TF_PATH), or put `tflatch run` in front of that call";

/// Looks for such calls while a script runs.
pub(crate) struct Watch<'a> {
    pub(crate) supervisor: &'a Supervisor,
    pub(crate) events: Events<'a>,
    pub(crate) calls: &'a Calls,
    /// The flag that such a call goes without.
    pub(crate) flag: &'a str,
    /// Whether it would then change more than the user asked for.
    pub(crate) limits_the_plan: bool,
}

/// What was found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unseen {
    None,
    Reported,
    Interrupted,
}

impl Watch<'_> {
    pub(crate) fn during<T>(&self, work: impl FnOnce() -> T) -> (T, Unseen) {
        let (running, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let watcher = scope.spawn(move || {
                let mut unseen = Unseen::None;
                while unseen != Unseen::Interrupted
                    && ended.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout)
                {
                    for (program, action) in self
                        .supervisor
                        .terraforms()
                        .into_iter()
                        .filter_map(unseen_call)
                    {
                        unseen = self.judge(&program, action, unseen);
                    }
                }
                unseen
            });
            let outcome = work();
            drop(running);
            (outcome, watcher.join().unwrap_or(Unseen::None))
        })
    }

    fn judge(&self, program: &str, action: Action, so_far: Unseen) -> Unseen {
        let flag = self.flag;
        let (verdict, outcome) = match so_far {
            Unseen::Interrupted => return so_far,
            _ if self.limits_the_plan => (
                Unseen::Interrupted,
                format!("is interrupted, as it would ignore {flag}"),
            ),
            _ if action == Action::Apply && self.calls.own_a_leased_list() => (
                Unseen::Interrupted,
                "is interrupted, as it could remove this machine's rule halfway".into(),
            ),
            Unseen::Reported => return so_far,
            Unseen::None => (Unseen::Reported, format!("runs without {flag}")),
        };
        if verdict == Unseen::Interrupted {
            self.supervisor.interrupt();
        }
        (self.events)(Event::Warning(format!(
            "the command has started {program} without tflatch, so that call {outcome}; {ADVICE}"
        )));
        verdict
    }
}

/// The program of a process that plans or applies, unless a stand-in has seen the call.
fn unseen_call(pid: u32) -> Option<(String, Action)> {
    let (program, words) = tflatch_os::command_of(pid)?;
    let is_seen =
        tflatch_os::has_variable(pid, SEEN) || crate::own_program().is_ok_and(|own| own == program);
    let action = Invocation::parse(words, |_| None).action();
    (!is_seen && matches!(action, Action::Plan | Action::Apply))
        .then(|| (program.display().to_string(), action))
}
