//! What is said, refused or hidden before the command starts.

use std::env;

use jiff::Timestamp;
use tflatch_firewall::{Action, Event, has_timed_lease};
use tflatch_report::{Severity, format};
use tflatch_rules::{Context, examine};

use crate::{Error, Run, pod};

/// The findings that a lease, a tunnel or an exclusion answers.
const LOCKOUTS: [&str; 3] = ["backend-lockout", "firewall-lockout", "storage-self-read"];
/// The findings that stages answer.
const DEFERRALS: [&str; 3] = [
    "cluster-in-same-root",
    "deferred-credential",
    "deferred-endpoint",
];

impl Run<'_> {
    /// Returns whether the pod that tflatch runs in must be hidden from the command.
    pub(crate) fn preflight(&self) -> Result<bool, Error> {
        let (request, root) = (self.request, self.root);
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        // A script's own calls are checked, each with its true folder and variables.
        let is_guess = root.call.action == Action::Script && !request.dry_run;
        if !root.exists() || !root.call.action.may_plan() || is_guess {
            return Ok(false);
        }
        let outer = request.outer.map(|outer| &outer.briefing);
        let opens_access = !request.open.is_empty()
            || request.tunnel.is_some()
            || outer.is_some_and(|outer| outer.has_tunnel || outer.run.lease.is_some());
        if root.configuration.may_run_remotely() && !is_set("TF_FORCE_LOCAL_BACKEND") {
            if opens_access {
                self.emit(Event::Warning("unless this workspace's execution mode is local, the run executes remotely, where a lease or a tunnel from this machine cannot help; allow the remote runner's IP addresses, or use an agent inside the network".into()));
            }
            if root.plan.is_none() {
                return Ok(false);
            }
        }
        self.check_expiry()?;
        self.report_errors(opens_access || !request.exclude.is_empty() || has_timed_lease(root))?;
        Ok(is_set(pod::POD_VARIABLE) && pod::must_hide(root.map(), request.events))
    }

    /// Reports the errors of `check` that this run does nothing about.
    fn report_errors(&self, avoids_firewalls: bool) -> Result<(), Error> {
        let project = match self.project() {
            Ok(project) => project,
            Err(error) => {
                self.emit(Event::Warning(format!(
                    "the configuration was not checked: {error}"
                )));
                return Ok(());
            }
        };
        let context = Context {
            runner: self.runner()?,
            plan: self.root.plan,
            now: Some(Timestamp::now()),
            ..Context::default()
        };
        let mut report = examine(self.root.map(), &context);
        project.apply_settings(&mut report);
        let mut is_stale = false;
        for finding in report.findings {
            let is_answered = (avoids_firewalls && LOCKOUTS.contains(&finding.rule))
                || (self.request.is_staged && DEFERRALS.contains(&finding.rule));
            if finding.severity == Severity::Error && !is_answered {
                is_stale |= finding.rule == "stale-plan-credential";
                (self.request.print)(&format!("{}\n\n", format::render(&finding.redacted())));
            }
        }
        if is_stale && !self.request.force {
            return Err(Error::Refused("the saved plan was not applied, as a token in it has expired or is about to; make a new plan, or pass --force".into()));
        }
        Ok(())
    }
}
