//! One Terraform call, and the root module that it runs in.

use std::cell::{LazyCell, OnceCell};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tflatch_access::AccessMap;
use tflatch_config::{Evaluator, Import, Plan, Root, Tool};
use tflatch_project::{LoadOptions, Program, State, find_state};
use tflatch_whoami::InitMode;

use crate::Result;
use crate::override_name::WithoutOverrides;

/// What a lease needs to know about one call of Terraform, OpenTofu or a script.
pub struct TerraformCall {
    /// What it does.
    pub action: Action,
    /// The root module's folder.
    pub folder: PathBuf,
    /// Terraform or OpenTofu, if the program's name says so.
    pub tool: Option<Tool>,
    /// The program that can read its state.
    pub program: Program,
    /// The file that `-state` names.
    pub state_file: Option<PathBuf>,
    /// The plan file that it applies.
    pub saved_plan: Option<PathBuf>,
    /// The values of `-backend-config`, in order.
    pub backend_config: Vec<String>,
    /// What it does with the recorded backend, if it is `init`.
    pub init: InitMode,
    /// The object that it names, if it is `import`.
    pub import: Option<Import>,
    /// Whether it plans every resource as the configuration has it: no target, destroy or refresh.
    pub applies_all: bool,
}

/// What a call does, as far as firewalls are concerned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// `init`, which reaches only the backend.
    Init,
    /// It may reach any firewall, and makes no plan: `console`, or a `tflatch lease` command.
    Read,
    /// It refreshes resources, and changes none.
    Plan,
    /// `apply` or `destroy`.
    Apply,
    /// Another program, which may do any of these.
    Script,
    /// Any other subcommand that reaches the backend.
    Other,
    /// One that reaches nothing behind a firewall, such as `fmt`.
    Local,
}

impl Action {
    /// Whether it may refresh resources.
    pub fn may_plan(self) -> bool {
        matches!(self, Self::Plan | Self::Apply | Self::Script)
    }
}

impl TerraformCall {
    /// For a `tflatch lease` command, which wraps no program. `tool` reads the state.
    pub fn in_folder(folder: &Path, tool: Option<Tool>) -> Self {
        Self {
            action: Action::Read,
            folder: folder.to_owned(),
            tool: None,
            program: tool.into(),
            state_file: None,
            saved_plan: None,
            backend_config: Vec::new(),
            init: InitMode::default(),
            import: None,
            applies_all: false,
        }
    }
}

/// Hides the lifetime in a [`LazyCell`], which would make [`RootContext`] invariant.
trait LazyMap {
    fn get(&self) -> &AccessMap<'_>;
}

impl<'a, F: FnOnce() -> AccessMap<'a>> LazyMap for LazyCell<AccessMap<'a>, F> {
    fn get(&self) -> &AccessMap<'_> {
        self
    }
}

/// A call's root module. Its access map is built, and its state read, when first asked for.
pub struct RootContext<'a> {
    /// The root module, as it was loaded.
    pub configuration: &'a Root,
    map: &'a dyn LazyMap,
    /// The call.
    pub call: &'a TerraformCall,
    /// The saved plan that the call applies, if it could be read.
    pub plan: Option<&'a Plan>,
    /// The override files of other runs, which the map leaves out.
    pub(crate) overrides: Vec<PathBuf>,
    state: OnceCell<State>,
    /// That state after the moves, if there are any.
    moved: OnceCell<Option<Plan>>,
    /// What a program needs in its environment to reach the backend through a tunnel.
    variables: Vec<(&'a str, &'a str)>,
}

impl RootContext<'_> {
    /// Loads the root module, and lends it to `work`.
    pub fn with<T>(
        options: &LoadOptions,
        call: &TerraformCall,
        plan: Option<&Plan>,
        work: impl FnOnce(&RootContext) -> T,
    ) -> Result<T> {
        let files = Arc::new(WithoutOverrides::default());
        let configuration = options.open_in(files.clone(), call.tool, plan)?;
        let root = configuration.root(&call.folder)?;
        let evaluator = Evaluator::new(&root);
        let map = LazyCell::new(|| AccessMap::new(&evaluator));
        Ok(work(&RootContext {
            configuration: &root,
            map: &map,
            call,
            plan,
            overrides: files.seen(),
            state: OnceCell::new(),
            moved: OnceCell::new(),
            variables: Vec::new(),
        }))
    }

    /// The access map.
    pub fn map(&self) -> &AccessMap<'_> {
        self.map.get()
    }

    /// Whether the folder holds any Terraform or OpenTofu files.
    pub fn exists(&self) -> bool {
        self.configuration.module().exists()
    }

    /// The folder as the journal records it. None if it holds no configuration.
    pub(crate) fn absolute_folder(&self) -> Option<PathBuf> {
        let folder = std::path::absolute(Path::new(".").join(&self.configuration.path));
        folder.ok().filter(|_| self.exists())
    }

    /// Read once. The backend's firewall has to be open by then.
    pub fn state(&self) -> &State {
        self.state.get_or_init(|| self.read_state(&self.variables))
    }

    /// The same root module, with its state yet to be read, and through a tunnel if that has
    /// `variables`.
    pub fn afresh<'b>(&'b self, variables: Vec<(&'b str, &'b str)>) -> RootContext<'b> {
        RootContext {
            overrides: self.overrides.clone(),
            state: OnceCell::new(),
            moved: OnceCell::new(),
            variables,
            ..*self
        }
    }

    /// The objects of its `state`, under the addresses that the configuration has for them.
    pub(crate) fn after_moves<'s>(&'s self, state: &'s Plan) -> &'s Plan {
        let moved = self
            .moved
            .get_or_init(|| tflatch_targets::after_moves(self.configuration, state));
        moved.as_ref().unwrap_or(state)
    }

    /// The state, if that takes no request to a backend, which may still be blocked.
    pub(crate) fn state_at_hand(&self) -> Option<&State> {
        let backend = self.configuration.backend();
        if backend.is_none_or(|(kind, _)| kind == "local") {
            Some(self.state())
        } else {
            self.state.get()
        }
    }

    fn read_state(&self, variables: &[(&str, &str)]) -> State {
        match self.call.state_file.as_deref() {
            Some(file) if !file.exists() => State::Empty,
            file => find_state(
                self.configuration,
                file,
                self.call.program.clone(),
                variables,
            )
            .unwrap_or_else(|error| State::Unread(error.to_string())),
        }
    }
}
