//! `cargo xtask`: developer tasks.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use xtask::{bench, dist, docs, lab, lint, schemas};

/// Developer tasks.
#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask")]
enum Task {
    /// Run scenarios against real Terraform, OpenTofu, Kubernetes and Vault.
    Lab {
        /// Only the scenarios whose name contains this text.
        filter: Option<String>,
        /// Passed to the lab; `-- --help` lists them.
        #[arg(last = true)]
        options: Vec<String>,
    },
    /// Measure a release build beside its peers.
    Bench {
        /// Only the benchmarks whose name contains this text.
        filter: Option<String>,
        /// Measure on this folder instead of a generated input; repeat it to give both a
        /// repository and a folder of labelled logs.
        #[arg(long, value_name = "FOLDER")]
        dir: Vec<PathBuf>,
    },
    /// Write the generated pages under docs/.
    Docs {
        /// Write nothing, and fail when a page is stale.
        #[arg(long)]
        check: bool,
    },
    /// Write the tables that `redact` takes from the real providers' schemas.
    Schemas,
    /// Check what clippy does not: Python, JavaScript, workflows, the hook, and the dependencies.
    Lint,
    /// Build the release archive for this platform, in target/dist.
    Dist,
}

fn main() -> anyhow::Result<ExitCode> {
    match Task::parse() {
        Task::Lab { filter, options } => return lab::run(filter.as_deref(), &options),
        Task::Bench { filter, dir } => bench::run(filter.as_deref(), &dir)?,
        Task::Docs { check } => docs::run(check)?,
        Task::Schemas => schemas::run()?,
        Task::Lint => lint::run()?,
        Task::Dist => dist::run()?,
    }
    Ok(ExitCode::SUCCESS)
}
