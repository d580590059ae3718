//! The `tflatch` command line: arguments in, a library call, a report out.

mod commands;
mod console;
mod exit;
mod format;
mod input;
mod lease_events;
mod lease_flags;
#[cfg(test)]
mod manual_tests;

use std::process::ExitCode;

use clap::Parser;

/// Keeps Terraform and OpenTofu from being locked out of what they manage.
#[derive(Parser)]
#[command(name = "tflatch", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  tflatch check              find what will lock Terraform out
  tflatch explain run.log    find out why a run was denied access

The exit code is 0 if there is nothing to report, 1 for findings or a failed probe, and 2 if tflatch
itself failed. `run` exits with its command's code, and `token` has one code for each cause.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    if let Err(error) = tflatch_run::stand_in() {
        exit::report(&error.into());
        return exit::Exit::Own.into();
    }
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        commands::targets::on_bad_arguments(&error);
        commands::run::on_bad_arguments(&error);
        error.exit()
    });
    cli.command
        .run()
        .unwrap_or_else(|error| exit::report(&error))
        .into()
}
