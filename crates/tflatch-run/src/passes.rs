//! `--exclude` and `--staged`: how many times the command runs, and with which added flags.

use std::path::Path;

use tflatch_access::AccessMap;
use tflatch_catalog::Version;
use tflatch_config::Tool;
use tflatch_firewall::{Event, TerraformCall};
use tflatch_project::{State, ask};
use tflatch_report::list;
use tflatch_targets::{Connectivity, Flag, LeftOut, select, stages};

use crate::{Error, Request, Run};

const FIRST_TOFU_WITH_EXCLUDE: Version = Version::new(1, 9, 0);

/// One run of the command.
pub(crate) struct Pass {
    /// The flags to add.
    pub(crate) flags: Vec<String>,
    /// What it applies, for a sentence.
    pub(crate) scope: String,
}

impl Request<'_> {
    /// Refuses what Terraform would refuse or misread. Call it before any firewall is opened.
    pub fn check(&self) -> Result<(), Error> {
        let (invocation, is_staged) = (self.invocation, self.is_staged);
        if invocation.subcommand().is_none() {
            // Each of a script's calls is checked by itself.
            return Ok(());
        }
        let (flag, subcommands) = match (is_staged, self.exclude.is_empty()) {
            (true, _) => ("--staged", "apply"),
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
        .chain(is_staged.then_some("refresh-only"));
        let is_subcommand = |name| invocation.subcommand() == Some(name);
        Err(Error::Refused(
            if !subcommands.split('|').any(is_subcommand) {
                format!(
                    "{flag} adds flags to `terraform {subcommands}` or `tofu {subcommands}`; give one of those as the command"
                )
            } else if invocation.saved_plan().is_some() {
                format!(
                    "{flag} cannot change a saved plan; apply without one, or use --exclude when the plan is made"
                )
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
    pub(crate) fn passes(&self) -> Result<Vec<Pass>, Error> {
        let (request, root) = (self.request, self.root);
        let (mut flags, mut left_out, mut passes) = (Vec::new(), Vec::new(), Vec::new());
        if !request.exclude.is_empty() {
            let connectivity = Connectivity {
                runner: self.runner()?,
                assumes_blocked: true,
                ..Connectivity::default()
            };
            let objects = match root.state() {
                // A dry run opens no firewall, so the backend may still refuse it.
                State::Unread(_) if request.dry_run => Ok(None),
                state => state.read(),
            };
            let flag = if has_own_exclude(root.call) {
                Flag::Exclude
            } else {
                Flag::Target
            };
            let selection = select(root.map(), objects, &connectivity, request.exclude, flag)?;
            for note in selection.notes() {
                (request.print)(&format!("{note}\n"));
            }
            flags = prefixed(flag, &selection.addresses);
            left_out = selection.left_out;
        }
        if request.is_staged {
            passes = early_stages(root.map(), &left_out)?;
            if passes.is_empty() {
                self.emit(Event::Note(
                    "no provider's settings depend on a resource, so there is one stage".into(),
                ));
            }
        }
        let scope = "everything else".into();
        passes.push(Pass { flags, scope });
        Ok(passes)
    }
}

fn early_stages(map: &AccessMap, left_out: &[LeftOut]) -> Result<Vec<Pass>, Error> {
    if !map.root.module().exists() {
        return Err(Error::Refused(
            "found no Terraform or OpenTofu files to stage; run this in the root module's folder"
                .into(),
        ));
    }
    let pass = |stage: &tflatch_targets::Stage| Pass {
        flags: prefixed(Flag::Target, &stage.targets),
        scope: list(&stage.targets),
    };
    Ok(stages(map, None, left_out)?.iter().map(pass).collect())
}

fn prefixed(flag: Flag, addresses: &[String]) -> Vec<String> {
    addresses
        .iter()
        .map(|address| format!("{flag}={address}"))
        .collect()
}

fn has_own_exclude(call: &TerraformCall) -> bool {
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
    call.tool == Some(Tool::OpenTofu) && version() >= Some(FIRST_TOFU_WITH_EXCLUDE)
}
