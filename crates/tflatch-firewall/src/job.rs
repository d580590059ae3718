//! A wrapped command, with any Terraform or OpenTofu that it has started.
//!
//! A script can end before its Terraform does. That one is found by a variable which it inherited,
//! where the system shows it.

use std::process::Command;

use serde::{Deserialize, Serialize};
use tflatch_os::{has_variable, name_of, process_ids};

use crate::process::Process;

const VARIABLE_PREFIX: &str = "TFLATCH_RUN_";

/// A command that runs under a lease.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    leader: Option<Process>,
    /// The name of a variable that only its processes have.
    #[serde(rename = "mark")]
    variable: String,
}

impl Job {
    /// Starts a command so that its processes can be found again.
    pub fn spawn(command: &mut Command) -> std::io::Result<(std::process::Child, Self)> {
        let variable = format!("{VARIABLE_PREFIX}{:08X}", fastrand::u32(..));
        let child = command.env(&variable, "1").spawn()?;
        let leader = Process::find(child.id());
        Ok((child, Self { leader, variable }))
    }

    /// Keeps outer runs from finding a command, which this process stands in for. They signal this
    /// process, and Terraform must not get the signal twice.
    pub fn hide_from_outer_runs(command: &mut Command) {
        for (name, _) in std::env::vars_os() {
            if name.to_string_lossy().starts_with(VARIABLE_PREFIX) {
                command.env_remove(name);
            }
        }
    }

    /// The ids of the Terraform processes that it has started.
    pub fn terraform_ids(&self) -> Vec<u32> {
        self.terraforms()
            .iter()
            .map(|process| process.pid)
            .collect()
    }

    /// Whether the command, or a Terraform that it started, still runs.
    pub fn is_alive(&self) -> bool {
        self.leader.as_ref().is_some_and(Process::is_alive) || !self.terraforms().is_empty()
    }

    /// Whether a signal to the command alone gets to Terraform. One to a shell does not.
    pub fn forwards_signals(&self) -> bool {
        let name = self
            .leader
            .as_ref()
            .filter(|leader| leader.is_alive())
            .map(|leader| name_of(leader.pid));
        name.is_some_and(|name| is_terraform(&name) || is_program(&name, "terragrunt"))
    }

    /// Interrupts the command, and each Terraform that it would not pass the signal to.
    pub fn interrupt(&self) {
        let terraforms = if self.forwards_signals() {
            Vec::new()
        } else {
            self.terraforms()
        };
        self.leader
            .iter()
            .chain(&terraforms)
            .for_each(Process::interrupt);
    }

    fn terraforms(&self) -> Vec<Process> {
        process_ids()
            .into_iter()
            .filter(|&pid| is_terraform(&name_of(pid)) && has_variable(pid, &self.variable))
            .filter_map(Process::find)
            .collect()
    }
}

/// Whether a file's name is this program's. A version or `-bin` often follows it, but
/// `terraform-docs` is another program.
pub fn is_program(name: &str, program: &str) -> bool {
    let rest = name
        .strip_prefix(program)
        .map(|rest| rest.trim_start_matches(['-', '_', 'v']));
    rest.is_some_and(|rest| {
        matches!(rest, "" | "bin" | ".exe") || rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

/// Whether a file's name is that of Terraform or OpenTofu.
pub fn is_terraform(name: &str) -> bool {
    is_program(name, "terraform") || is_program(name, "tofu")
}
