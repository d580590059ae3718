//! `--exclude` and `--staged`: how many times the command runs, and with which added flags.

use std::path::Path;
use std::process::Command;

use tflatch_catalog::Version;
use tflatch_config::Tool;
use tflatch_firewall::{Event, Session, TerraformCall};
use tflatch_project::{State, ask};
use tflatch_report::{list, printable};
use tflatch_targets::{Flag, LeftOut, Stage, is_within, select, stages};

use crate::supervisor::{Ended, Stdout};
use crate::{Error, Request, Run, stages};

const FIRST_TOFU_WITH_EXCLUDE: Version = Version::new(1, 9, 0);

/// One run of the command.
pub(crate) struct Pass {
    /// The flags to add.
    pub(crate) flags: Vec<String>,
    /// What it applies, for a sentence.
    pub(crate) scope: String,
    /// Set on every pass but the last.
    stage: Option<Stage>,
    /// Whether it plans or applies an early stage's saved plan, so that the pipeline is not done.
    has_more: bool,
}

/// Runs one command under a pass's lease and tunnel.
pub(crate) type Launch<'a> = &'a dyn Fn(Command, Stdout) -> Ended;

impl Request<'_> {
    /// Refuses what Terraform would refuse or misread. Call it before any firewall is opened.
    pub fn check(&self) -> Result<(), Error> {
        let (invocation, is_staged) = (self.invocation, self.is_staged);
        if invocation.subcommand().is_none() {
            // Each of a script's calls is checked by itself.
            return Ok(());
        }
        let (flag, subcommands) = match (is_staged, self.exclude.is_empty()) {
            (true, _) => ("--staged", "plan|apply"),
            (false, false) => ("--exclude", "plan|apply|refresh"),
            (false, true) => return Ok(()),
        };
        // A destroy takes along what depends on its targets, and so would reach what is excluded.
        let mut clashing = [
            "target",
            "target-file",
            "exclude",
            "exclude-file",
            "destroy",
        ]
        .into_iter()
        .chain(
            ["refresh-only", "generate-config-out"]
                .into_iter()
                .filter(|_| is_staged),
        );
        let is_subcommand = |name| invocation.subcommand() == Some(name);
        Err(Error::Refused(
            if !subcommands.split('|').any(is_subcommand) {
                format!(
                    "{flag} adds flags to `terraform {subcommands}` or `tofu {subcommands}`; give one of those as the command"
                )
            } else if invocation.saved_plan().is_some()
                && !self.exclude.is_empty()
                && self.outer.is_none()
            {
                "--exclude cannot change a saved plan; apply without one, or use --exclude when the plan is made".into()
            } else if let Some(other) = clashing.find(|other| invocation.has(other)) {
                format!("{flag} cannot be combined with -{other}; leave one of them out")
            } else if is_staged && invocation.has("replace") {
                "--staged could replace an object in every stage; apply -replace by itself".into()
            } else {
                return Ok(());
            },
        ))
    }
}

impl Run<'_> {
    /// The runs of the command, in order. There is at least one.
    pub(crate) fn passes(&self, session: Option<&Session>) -> Result<Vec<Pass>, Error> {
        let (request, root) = (self.request, self.root);
        let mut last = Pass {
            flags: Vec::new(),
            scope: "everything else".into(),
            stage: None,
            has_more: false,
        };
        let mut left_out = Vec::new();
        if !request.exclude.is_empty() {
            (last.flags, left_out) = self.exclusions(session)?;
            if root.call.saved_plan.is_some() {
                last.flags.clear();
                self.require_left_out(&left_out)?;
            }
        }
        if !request.is_staged || (request.invocation.subcommand().is_none() && !root.exists()) {
            return Ok(vec![last]);
        } else if !root.exists() {
            return Err(Error::Refused("found no Terraform or OpenTofu files to stage; run this in the root module's folder".into()));
        }
        let mut early = stages(root.map(), None, &left_out)?;
        if root.call.saved_plan.is_some() {
            last.has_more = self.check_saved_plan(&early)?;
            return Ok(vec![last]);
        } else if early.is_empty() {
            let note = "no provider depends on a resource, so there is one stage";
            self.emit(Event::Note(note.into()));
        } else if let Some(objects) = root.state().objects() {
            // Only the state shows which moves are pending. If it is not read, Terraform says so.
            early = stages(root.map(), Some(objects), &left_out)?;
        }
        let early = early.into_iter().map(|stage| self.early_pass(stage));
        Ok(early.chain([last]).collect())
    }

    /// Runs a pass's commands, and returns how the last one ended, unless it had nothing to do.
    pub(crate) fn run_commands(&self, pass: &Pass, launch: Launch) -> Result<Option<Ended>, Error> {
        if let Some(stage) = &pass.stage {
            return self.run_stage(stage, launch);
        }
        let command = self.request.invocation.command(&pass.flags);
        Ok(Some(launch(command, Stdout::Shown)))
    }

    /// Whether a pass that exited with `code` is the last to run. If so, says what remains.
    pub(crate) fn ends_with(&self, pass: &Pass, code: u8) -> Result<bool, Error> {
        let has_passed =
            code == 0 || (code == 2 && self.request.invocation.has("detailed-exitcode"));
        let goes_on = has_passed && pass.stage.is_some() && !self.is_plan();
        if self.request.is_staged && has_passed && !goes_on {
            self.report_stages(pass.has_more)?;
        }
        Ok(!goes_on)
    }

    /// A script may apply a plan that was made without `--exclude`.
    fn require_left_out(&self, left_out: &[LeftOut]) -> Result<(), Error> {
        let Some(plan) = self.root.plan else {
            return Err(Error::Refused("the saved plan could not be read, so it may change what --exclude leaves out; apply it without --exclude".into()));
        };
        // Even an entry with no change may import or forget its object.
        let mut planned = plan.changes().iter();
        match planned.find(|change| {
            left_out
                .iter()
                .any(|one| is_within(&change.address, &one.address))
        }) {
            Some(change) => Err(Error::Refused(format!(
                "the saved plan covers {}, which --exclude leaves out; use --exclude when the plan is made",
                printable(&change.address)
            ))),
            None => Ok(()),
        }
    }

    fn early_pass(&self, stage: Stage) -> Pass {
        let targets = list(&stage.targets);
        let scope = if stage.is_refresh_only {
            format!("recording the moves of {targets} in the state")
        } else {
            format!("{targets}, which a provider depends on")
        };
        Pass {
            flags: stages::flags(&stage),
            scope: printable(&scope).into(),
            stage: Some(stage),
            has_more: self.is_plan(),
        }
    }

    /// The flags that `--exclude` adds, and what they leave out.
    fn exclusions(&self, session: Option<&Session>) -> Result<(Vec<String>, Vec<LeftOut>), Error> {
        let (request, root) = (self.request, self.root);
        let state = root.state();
        let objects = match state {
            // A dry run opens no firewall, so the backend may still refuse it.
            State::Unread(_) if request.dry_run => Ok(None),
            state => state.read(),
        };
        let flag = if is_tofu_since(root.call, FIRST_TOFU_WITH_EXCLUDE) {
            Flag::Exclude
        } else {
            Flag::Target
        };
        let connectivity = self.connectivity(session, state)?;
        let selection = select(root.map(), objects, &connectivity, request.exclude, flag)?;
        for note in selection.notes() {
            (request.print)(&format!("{note}\n"));
        }
        Ok((prefixed(flag, &selection.addresses), selection.left_out))
    }
}

pub(crate) fn prefixed(flag: Flag, addresses: &[String]) -> Vec<String> {
    addresses
        .iter()
        .map(|address| format!("{flag}={address}"))
        .collect()
}

pub(crate) fn is_tofu_since(call: &TerraformCall, first: Version) -> bool {
    let version = || {
        let output = ask(
            call.program.clone(),
            Path::new("."),
            "version -json",
            &[],
            &[],
        );
        let report: serde_json::Value = serde_json::from_slice(&output.ok()?).ok()?;
        report["terraform_version"].as_str()?.parse().ok()
    };
    call.tool == Some(Tool::OpenTofu) && version() >= Some(first)
}
