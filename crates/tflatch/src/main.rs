//! The `tflatch` command line: arguments in, a library call, a report out.

mod commands;
mod doors;
mod exit;
mod format;
mod input;
#[cfg(test)]
mod manual_tests;

use std::process::ExitCode;

use clap::Parser;

/// Keeps Terraform and OpenTofu from being locked out of what they manage.
#[derive(Parser)]
#[command(name = "tflatch", version, max_term_width = 100)]
#[command(after_help = "\
Examples:
  tflatch check              what will lock a run out
  tflatch explain run.log    why this run was refused

It exits 0 with nothing to report, 1 on findings or a failed probe, and 2 if it cannot do its job.
`run` exits as its command does, and `token` has a code for each cause.")]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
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
