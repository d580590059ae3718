//! The flags that say how to read a configuration, and the loader that follows from them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::{ArgMatches, FromArgMatches};
use tflatch_access::catalogue;
use tflatch_config::{Disk, Files, Inputs, Loader, Plan, Root, Tool};
use tflatch_run::Variable;

use super::{Project, working_folder};

#[derive(clap::Args)]
#[command(next_help_heading = "Configuration")]
struct Flags {
    /// Set a variable; with --var-file, the last one given wins
    #[arg(long, value_name = "NAME=VALUE")]
    var: Vec<String>,

    /// Read variables from a .tfvars or .tfvars.json file
    #[arg(long, value_name = "FILE")]
    var_file: Vec<PathBuf>,

    /// The program that runs the configuration: terraform or opentofu [default: told from its files]
    #[arg(long, value_name = "NAME")]
    tool: Option<Tool>,
}

/// `--var`, `--var-file` and `--tool`. The first two keep the order in which they were given.
#[derive(Clone)]
pub(crate) struct ConfigurationArgs {
    pub(crate) variables: Vec<Variable>,
    pub(crate) tool: Option<Tool>,
}

/// A loader with the variables that its roots are given.
pub(crate) struct Configuration {
    pub(crate) loader: Loader,
    pub(crate) inputs: Inputs,
}

impl ConfigurationArgs {
    pub(crate) fn sets_variables(&self) -> bool {
        !self.variables.is_empty()
    }

    /// The root module in one folder of this machine, for the tool that its settings name.
    pub(crate) fn root(&self, folder: &Path, plan: Option<&Plan>) -> anyhow::Result<Root> {
        // A slip in the settings is for `check` to report, and must not hold up a clean-up.
        let project = Project::open(&[folder.to_owned()], None).ok();
        let tool = project.and_then(|project| project.settings.tool);
        self.open_in(Arc::new(Disk), tool, plan)?.root(folder)
    }

    /// `tool` is assumed when no flag names one. A plan's variables beat all others: it was made
    /// with them.
    pub(crate) fn open_in(
        &self,
        files: Arc<dyn Files>,
        tool: Option<Tool>,
        plan: Option<&Plan>,
    ) -> anyhow::Result<Configuration> {
        let here = working_folder()?;
        let environment: Vec<_> = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .collect();
        let loader = Loader::new(files, &here, catalogue::sketch)
            .for_tool(self.tool.or(tool))
            .with_terragrunt(environment.clone());
        let mut inputs = Inputs::new(environment);
        for variables in &self.variables {
            match variables {
                Variable::One(assignment) => inputs.add_var(assignment)?,
                Variable::File(path) => inputs.add_var_file(&loader, path)?,
            }
        }
        if let Some(plan) = plan {
            plan.supply(&mut inputs);
        }
        Ok(Configuration { loader, inputs })
    }
}

impl Configuration {
    /// The root module in one folder, which may turn out to hold no files.
    pub(crate) fn root(&self, path: &Path) -> anyhow::Result<Root> {
        Ok(self.loader.root(&self.loader.folder(path)?, &self.inputs))
    }
}

impl clap::Args for ConfigurationArgs {
    fn augment_args(command: clap::Command) -> clap::Command {
        Flags::augment_args(command).next_help_heading(None)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ConfigurationArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let flags = Flags::from_arg_matches(matches)?;
        let positions = |flag| matches.indices_of(flag).into_iter().flatten();
        let single = positions("var").zip(flags.var.into_iter().map(Variable::One));
        let files = positions("var_file").zip(flags.var_file.into_iter().map(Variable::File));
        let mut variables: Vec<_> = single.chain(files).collect();
        variables.sort_by_key(|(position, _)| *position);
        Ok(Self {
            variables: variables
                .into_iter()
                .map(|(_, variables)| variables)
                .collect(),
            tool: flags.tool,
        })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
