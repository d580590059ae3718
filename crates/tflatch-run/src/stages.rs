//! `--staged`: runs one early stage, once its plan is known to destroy nothing unasked.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use tflatch_catalog::Version;
use tflatch_config::Plan;
use tflatch_config::plan::{Action, ResourceChange};
use tflatch_firewall::Event;
use tflatch_project::read_plan;
use tflatch_report::{list, printable, slashed};
use tflatch_targets::{Flag, Protected, Stage, protected};

use crate::passes::{Launch, is_tofu_since, prefixed};
use crate::supervisor::{Ended, Stdout};
use crate::{Error, Run};

/// From this release on, OpenTofu takes variables with a saved plan, and may need them to read it.
const FIRST_TOFU_WITH_PLAN_VARIABLES: Version = Version::new(1, 9, 0);

impl Run<'_> {
    /// Plans or applies a stage. `None` if it has nothing to do.
    pub(crate) fn run_stage(&self, stage: &Stage, launch: Launch) -> Result<Option<Ended>, Error> {
        let (invocation, force) = (self.request.invocation, self.request.force);
        let is_unattended = !self.is_plan() && invocation.has("auto-approve");
        let is_asked = !self.is_plan() && (force || !is_unattended);
        if stage.is_refresh_only {
            return Ok(Some(self.record_moves(stage, launch)));
        } else if is_asked && !stage.may_affect_protected {
            return Ok(Some(launch(
                invocation.command(&flags(stage)),
                Stdout::Shown,
            )));
        }

        let (_keeper, file) = private_file().map_err(|error| {
            Error::Refused(format!("cannot make a temporary folder for the stage's plan: {error}; set TMPDIR to a writable folder"))
        })?;
        let mut targets = flags(stage);
        let mut plan = match self.plan_stage(&targets, &file, is_unattended, launch)? {
            Ok(plan) => plan,
            Err(failed) => return Ok(Some(failed)),
        };
        if !stage.is_needed_by(&plan) {
            self.emit(Event::Note(
                "nothing in this stage has to be applied first".into(),
            ));
            return Ok(None);
        }
        if let Some(fewer) = stage.targets_without_destroying(&plan) {
            let note = "planning the stage again, to leave what it destroys to the last stage";
            self.emit(Event::Note(note.into()));
            targets = prefixed(Flag::Target, &fewer);
            plan = match self.plan_stage(&targets, &file, is_unattended, launch)? {
                Ok(plan) => plan,
                Err(failed) => return Ok(Some(failed)),
            };
        }
        self.refuse_protected(&plan)?;
        // Without `-auto-approve` Terraform asks, and without `-out` there is nothing to apply.
        if !force && (is_unattended || invocation.has("out")) {
            self.refuse_destruction(&plan)?;
        }
        let command = if is_unattended {
            self.apply_saved(&file)
        } else {
            invocation.command(&targets)
        };
        Ok(Some(launch(command, Stdout::Shown)))
    }

    pub(crate) fn is_plan(&self) -> bool {
        self.request.invocation.subcommand() == Some("plan")
    }

    fn record_moves(&self, stage: &Stage, launch: Launch) -> Ended {
        let invocation = self.request.invocation;
        let subcommand = invocation.subcommand().unwrap_or_default();
        let command = invocation.command_as(subcommand, &flags(stage), &["refresh"]);
        let mut ended = launch(command, Stdout::Shown);
        // OpenTofu counts these moves as changes. Terraform says 0, on which a pipeline would stop.
        if ended.code == 0 && invocation.has("detailed-exitcode") {
            ended.code = 2;
        }
        ended
    }

    /// Saves a stage's plan in `file`, and reads it. The inner error is Terraform's own failure.
    fn plan_stage(
        &self,
        targets: &[String],
        file: &Path,
        is_shown: bool,
        launch: Launch,
    ) -> Result<Result<Plan, Ended>, Error> {
        let mut flags = [targets, &[format!("-out={}", file.display())]].concat();
        let mut without = vec!["auto-approve", "out", "detailed-exitcode", "json-into"];
        let stdout = if is_shown {
            Stdout::Shown
        } else {
            // Prompts, and errors in JSON, would go to the output that is discarded.
            flags.push("-input=false".into());
            without.extend(["input", "json"]);
            Stdout::Discarded
        };
        let command = self.request.invocation.command_as("plan", &flags, &without);
        let ended = launch(command, stdout);
        if ended.code != 0 {
            return Ok(Err(ended));
        }
        let call = self.root.call;
        match read_plan(file, &call.folder, call.program.clone()) {
            Ok(plan) => Ok(Ok(plan)),
            Err(error) => Err(Error::Refused(format!(
                "the stage's plan could not be checked, so nothing more is run: {error}"
            ))),
        }
    }

    /// Older releases refuse variables with a saved plan, but an ephemeral one is not saved in it.
    fn apply_saved(&self, file: &Path) -> Command {
        let invocation = self.request.invocation;
        let mut variables = self.root.configuration.module().variables.values();
        let keeps_variables = invocation.variables().is_empty()
            || variables.any(|variable| variable.body.attribute("ephemeral").is_some())
            || is_tofu_since(self.root.call, FIRST_TOFU_WITH_PLAN_VARIABLES);
        let without: &[&str] = if keeps_variables {
            &[]
        } else {
            &["var", "var-file"]
        };
        let mut command = invocation.command_as("apply", &[], without);
        command.arg(file);
        command
    }

    /// Returns whether the saved plan that is applied is that of an early stage.
    pub(crate) fn check_saved_plan(&self, stages: &[Stage]) -> Result<bool, Error> {
        let Some(plan) = self.root.plan else {
            return Err(Error::Refused("the saved plan could not be read, so its stage is not known; apply it without --staged, and then plan again".into()));
        };
        self.refuse_protected(plan)?;
        // Only a refresh-only plan lists no resource.
        let is_early = |stage: &Stage| plan.changes().is_empty() || stage.is_needed_by(plan);
        Ok(stages.iter().any(is_early))
    }

    /// Terraform enforces `prevent_destroy` only on the objects that are in the plan.
    fn refuse_protected(&self, plan: &Plan) -> Result<(), Error> {
        let found = protected(self.root.map(), plan);
        let Some(Protected { destroyed, .. }) = found.first() else {
            return Ok(());
        };
        let on_it = found.iter().filter(|one| one.destroyed == *destroyed);
        let objects: Vec<_> = on_it.map(|one| &one.address).collect();
        let (has, depends) = match objects.len() {
            1 => ("has", "depends"),
            _ => ("have", "depend"),
        };
        Err(refused(&format!(
            "this stage would {}, and {} {has} prevent_destroy and {depends} on that; undo the change, or remove prevent_destroy first",
            list(plan.change(destroyed).map(describe)),
            list(objects)
        )))
    }

    fn refuse_destruction(&self, plan: &Plan) -> Result<(), Error> {
        let destroyed = plan.changes().iter().filter(|change| change.destroys());
        let destroyed: Vec<_> = destroyed.map(describe).collect();
        if destroyed.is_empty() {
            return Ok(());
        }
        let (outcome, how) = if self.is_plan() {
            ("no plan was saved", "pass --force")
        } else {
            let how = "pass --force, or leave out -auto-approve and answer Terraform's prompt";
            ("it was not applied", how)
        };
        Err(refused(&format!(
            "this stage would {} before the rest can be planned, so {outcome}; if you mean that, {how}",
            list(destroyed)
        )))
    }

    /// Says whether the pipeline has to plan again, after a command that passed.
    pub(crate) fn report_stages(&self, has_more: bool) -> Result<(), Error> {
        let is_saved = self.root.call.saved_plan.is_some();
        let note = match (self.is_plan(), has_more) {
            (true, true) => Some("more stages remain: apply this plan, and then plan again"),
            (true, false) => Some("this is the last stage"),
            (false, true) => Some("more stages remain: plan again with --staged"),
            (false, false) => is_saved.then_some("that was the last stage"),
        };
        note.inspect(|note| self.emit(Event::Note((*note).into())));
        match self.request.outer {
            Some(outer) => {
                let selected = || self.root.configuration.selected_workspace();
                let workspace = std::env::var("TF_WORKSPACE").ok().or_else(selected);
                let folder = self.root.call.folder.canonicalize().unwrap_or_default();
                outer.note_stages(folder.join(workspace.unwrap_or_default()), has_more);
            }
            None => self.write_stage_status(has_more)?,
        }
        Ok(())
    }

    /// Writes the file that `--stage-status` names, if it was given.
    pub(crate) fn write_stage_status(&self, has_more: bool) -> Result<(), Error> {
        let Some(path) = self.request.stage_status else {
            return Ok(());
        };
        fs::write(path, format!("more_stages={has_more}\n"))
            .map_err(|error| {
                Error::Refused(format!(
                    "the command passed, but {} could not be written: {error}; check the path of --stage-status",
                    slashed(path)
                ))
            })
    }
}

/// The flags that a stage adds to the command.
pub(crate) fn flags(stage: &Stage) -> Vec<String> {
    let mode = stage.is_refresh_only.then(|| "-refresh-only".to_owned());
    let targets = prefixed(Flag::Target, &stage.targets);
    mode.into_iter().chain(targets).collect()
}

fn describe(change: &ResourceChange) -> String {
    let (address, causes) = (&change.address, change.attributes());
    match change.action() {
        Action::Delete => format!("destroy {address}"),
        _ if causes.is_empty() => format!("replace {address}"),
        _ => format!("replace {address} (for its {})", list(causes)),
    }
}

/// An address may hold any text in its key.
fn refused(text: &str) -> Error {
    Error::Refused(printable(text).into())
}

/// A path for a plan, which holds secrets, and what keeps that file until it is dropped. It is in
/// memory where the system allows, so that it goes even if this process is killed.
fn private_file() -> io::Result<(Box<dyn Any>, PathBuf)> {
    if let Ok((file, path)) = tflatch_os::memory_file() {
        return Ok((Box::new(file), path));
    }
    let temporary = tempfile::Builder::new().prefix("tflatch-").tempdir()?;
    tflatch_os::make_private(temporary.path())?;
    let file = std::path::absolute(temporary.path().join("stage.tfplan"))?;
    Ok((Box::new(temporary), file))
}
