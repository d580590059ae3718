//! One CI job: a machine with a checkout.

use std::fs;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use super::Environment;
use crate::support::files_below;
use crate::{Machine, Pause, Runner, Running};

const PLAN: &str = "tfplan";

/// What a job calls in place of Terraform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    /// Terraform itself.
    None,
    /// A Makefile that runs `init` and passes a variable file.
    Make,
    /// Terragrunt, which runs OpenTofu.
    Terragrunt,
}

/// A machine with a checkout of the repository as it was when the job was made.
pub struct Job<'lab> {
    /// Runs commands in the root module or the unit, with a credential.
    pub runner: Runner<'lab>,
    /// The root module or the unit.
    pub folder: PathBuf,
    environment: String,
    wrapper: Wrapper,
    _machine: Machine<'lab>,
}

impl<'lab> Environment<'lab> {
    /// A job that runs Terraform itself.
    pub fn job(&self, name: &str, address: Ipv4Addr) -> Job<'lab> {
        self.job_with(Wrapper::None, name, address)
    }

    /// A job that runs a wrapper.
    pub fn job_with(&self, wrapper: Wrapper, name: &str, address: Ipv4Addr) -> Job<'lab> {
        let checkout = self.folder().join(name);
        self.check_out(&checkout);
        let folder = match wrapper {
            Wrapper::Terragrunt => checkout.join("live").join(&self.name),
            _ => checkout.join("infra"),
        };
        let machine = self.lab.machine(&format!("{}-{name}", self.name), address);
        let runner = machine.runner().untraced().dir(&folder);
        Job {
            runner: runner.envs(self.principal.env()).envs([
                // Or `init` would put the checksums back.
                ("TF_CLI_ARGS_init", "-lockfile=readonly"),
                ("TG_NON_INTERACTIVE", "true"),
            ]),
            folder,
            environment: self.name.clone(),
            wrapper,
            _machine: machine,
        }
    }
}

impl Job<'_> {
    /// The address of one of the runners, from 0. No list declares it.
    pub const fn address(number: u8) -> Ipv4Addr {
        Ipv4Addr::new(198, 51, 100, 21 + number)
    }

    /// Starts `tflatch run --open auto` around a command, whose words are split at spaces.
    pub fn start(&self, command: &str) -> Running {
        self.start_with(&["--open=auto"], command)
    }

    /// The same with other flags.
    pub fn start_with(&self, flags: &[&str], command: &str) -> Running {
        let words: Vec<_> = command.split(' ').collect();
        self.runner
            .start("tflatch", &[&["run"], flags, &["--"], &words].concat())
    }

    /// Starts a run that holds its lease until `pause` ends, and does nothing else.
    pub fn hold(&self, flags: &[&str], pause: &Pause) -> Running {
        let script = ["--", "sh", "-c", &pause.command()];
        self.runner
            .start("tflatch", &[&["run"], flags, &script].concat())
    }

    /// Starts to save a plan.
    pub fn plan(&self) -> Running {
        let name = &self.environment;
        self.start(&match self.wrapper {
            Wrapper::None => format!("terraform plan -var-file={name}.tfvars -out {PLAN}"),
            Wrapper::Make => format!("make plan ENV={name}"),
            Wrapper::Terragrunt => format!("terragrunt plan -out {PLAN}"),
        })
    }

    /// Saves a plan without tflatch.
    pub fn plan_bare(&self) {
        self.runner.terraform(&["plan", "-out", PLAN]).passes();
    }

    /// Starts an apply that plans anew.
    pub fn apply(&self) -> Running {
        let name = &self.environment;
        self.start(&match self.wrapper {
            Wrapper::None => format!("terraform apply -var-file={name}.tfvars -auto-approve"),
            Wrapper::Make => format!("make apply ENV={name}"),
            Wrapper::Terragrunt => "terragrunt apply -auto-approve".to_owned(),
        })
    }

    /// Starts to apply the plan that a job saved. Only the plan's file passes between them.
    pub fn apply_plan_of(&self, planner: &Self) -> Running {
        if planner.folder != self.folder {
            let files = files_below(&planner.folder);
            let plan = files.iter().find(|file| file.ends_with(PLAN));
            fs::copy(plan.expect("it saved a plan"), self.folder.join(PLAN))
                .expect("the folder is writable");
        }
        self.start(&match self.wrapper {
            Wrapper::None => format!("terraform apply {PLAN}"),
            Wrapper::Make => format!("make apply-plan ENV={}", self.environment),
            Wrapper::Terragrunt => format!("terragrunt apply {PLAN}"),
        })
    }
}
