//! A root module's state: a file that was named, the local file, or what the backend holds.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use tflatch_config::plan::MAX_PLAN_BYTES;
use tflatch_config::{Evaluator, Plan, Root, Tool};

use crate::{Error, Program, ask};

/// The result of looking for a state.
pub enum State {
    /// It was read.
    Read(Box<Plan>),
    /// Nothing has been applied yet.
    Empty,
    /// There may be one, and this is why it was not read.
    Unread(String),
}

impl State {
    /// Its objects if there are any, or why it was not read.
    pub fn read(&self) -> Result<Option<&Plan>, &str> {
        match self {
            Self::Read(objects) => Ok(Some(objects)),
            Self::Empty => Ok(None),
            Self::Unread(why) => Err(why),
        }
    }

    /// Its objects, if it was read.
    pub fn objects(&self) -> Option<&Plan> {
        self.read().ok()?
    }
}

/// Reads a state file of format 4, which every release since Terraform 0.12 writes.
pub fn read_state(path: &Path) -> Result<Plan, Error> {
    let unusable = |reason| Error::unusable(path, "state", reason);
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_PLAN_BYTES).read_to_end(&mut bytes))
        .map_err(|error| unusable(format!("{error}; check the path")))?;
    let not_state =
        "it is incomplete, encrypted, or not a state file; make one with `terraform state pull`";
    Plan::from_state(&bytes).ok_or_else(|| unusable(not_state.into()))
}

/// The state of the selected workspace, if the root keeps it in a local file that is not empty.
pub fn local_state(root: &Root) -> Option<Result<Plan, Error>> {
    if root.backend().is_some_and(|(kind, _)| kind != "local") {
        return None;
    }
    let evaluator = Evaluator::new(root);
    let setting = |name, default: &str| {
        // `-backend-config` gives each environment its own file.
        let recorded = root.recorded_backend_setting(name);
        let path = recorded.or_else(|| evaluator.backend()?.text(name));
        root.path.join(path.as_deref().unwrap_or(default))
    };
    let selected = || fs::read_to_string(data_folder(root).join("environment")).ok();
    let workspace = variable("TF_WORKSPACE").or_else(selected);
    let path = match workspace.as_deref().map(str::trim) {
        None | Some("" | "default") => setting("path", "terraform.tfstate"),
        Some(workspace) => setting("workspace_dir", "terraform.tfstate.d")
            .join(workspace)
            .join("terraform.tfstate"),
    };
    path.metadata()
        .is_ok_and(|file| file.len() > 0)
        .then(|| read_state(&path))
}

/// Reads `file`, else the local state file, else `state pull` in an initialised folder. Only a
/// `file` that cannot be read is an error. `variables` are added to the environment of `state pull`.
pub fn find_state(
    root: &Root,
    file: Option<&Path>,
    program: impl Into<Program>,
    variables: &[(&str, &str)],
) -> Result<State, Error> {
    let program = program.into();
    if let Some(file) = file {
        return Ok(State::Read(read_state(file)?.into()));
    }
    let (local, is_initialized) = (local_state(root), data_folder(root).is_dir());
    // Decided before any pull, because one that fails may create Terragrunt's cache.
    let is_new = root.backend().is_none()
        && local.is_none()
        && !is_initialized
        && !may_have_terragrunt_cache(root);
    Ok(match local {
        Some(Ok(state)) => State::Read(state.into()),
        // Terragrunt runs `init` in its cache, so only it can pull a unit's state.
        _ if root.is_unit && matches!(program, Program::At(_)) => {
            match pull(root, program, variables) {
                State::Unread(_) if is_new => State::Empty,
                pulled => pulled,
            }
        }
        None if is_new => State::Empty,
        None if root.is_unit && !is_initialized => {
            State::Unread("only `terragrunt state pull` can read a unit's state".into())
        }
        None if root.backend().is_none() => State::Empty,
        // A local file that OpenTofu encrypted is pulled too.
        _ if is_initialized => pull(root, program, variables),
        Some(Err(error)) => State::Unread(error.to_string()),
        None => State::Unread("`terraform init` has not been run here".into()),
    })
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Where `init` keeps its records.
fn data_folder(root: &Root) -> PathBuf {
    (root.path).join(variable("TF_DATA_DIR").as_deref().unwrap_or(".terraform"))
}

fn may_have_terragrunt_cache(root: &Root) -> bool {
    let mut relocating = ["TG_DOWNLOAD_DIR", "TERRAGRUNT_DOWNLOAD"].into_iter();
    relocating.any(|name| env::var_os(name).is_some())
        || root.path.join(".terragrunt-cache").is_dir()
}

fn pull(root: &Root, program: Program, variables: &[(&str, &str)]) -> State {
    // A lock file says which program made it, but not that the same one is installed here.
    let program = match program {
        Program::Of(None) => Program::Of(root.tool.filter(|&tool| tool == Tool::OpenTofu)),
        named => named,
    };
    let folder = Path::new(".").join(&root.path);
    match ask(program, &folder, "state pull", &[], variables) {
        Ok(bytes) if bytes.trim_ascii().is_empty() => State::Empty,
        Ok(bytes) => Plan::from_state(&bytes).map_or_else(
            || State::Unread("`state pull` printed something other than state".into()),
            |state| State::Read(state.into()),
        ),
        Err(failures) => State::Unread(failures),
    }
}
