//! Benchmarks: a release build of tflatch beside its peers, in one run.
//!
//! A benchmark [`measure`]s commands, adds them to a [`Table`] and compares figures with their
//! targets. A missed target is shown and fails nothing, because timings depend on the machine.

mod check;
mod logs;
mod measure;
mod plan;
mod registry;
mod run;
mod table;
mod token;
mod tunnel;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

pub use self::measure::{Measurement, measure};
pub use self::table::{Table, Target};
use crate::workspace;

type Benchmark = fn(&Bench) -> Result<()>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("check", check::run),
    ("plan", plan::run),
    ("logs", logs::run),
    ("token", token::run),
    ("run", run::run),
    ("registry", registry::run),
    ("tunnel", tunnel::run),
];

/// What a benchmark is given.
pub struct Bench {
    tflatch: PathBuf,
    folders: Vec<PathBuf>,
    scratch: TempDir,
}

impl Bench {
    /// A command for the release build of tflatch.
    pub fn tflatch(&self) -> Command {
        Command::new(&self.tflatch)
    }

    /// The folder of configuration given with `--dir`.
    pub fn dir(&self) -> Option<&Path> {
        self.given().find(|dir| !dir.join(logs::INDEX).exists())
    }

    /// The folder of labelled logs given with `--dir`.
    fn labelled_logs(&self) -> Option<&Path> {
        self.given().find(|dir| dir.join(logs::INDEX).exists())
    }

    fn given(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path)
    }

    /// An empty folder for generated inputs, removed when the benchmark ends.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }
}

/// Runs the benchmarks whose names contain `filter`.
pub fn run(filter: Option<&str>, folders: &[PathBuf]) -> Result<()> {
    let filter = filter.unwrap_or_default();
    let chosen: Vec<_> = BENCHMARKS
        .iter()
        .filter(|(name, _)| name.contains(filter))
        .collect();
    ensure!(
        !chosen.is_empty(),
        "no benchmark's name contains {filter:?}"
    );
    let folders = folders
        .iter()
        .map(|dir| {
            dir.canonicalize()
                .with_context(|| format!("cannot open {}", dir.display()))
        })
        .collect::<Result<Vec<_>>>()?;
    let tflatch = workspace::build("tflatch", "release")?;
    for (name, benchmark) in chosen {
        let bench = Bench {
            tflatch: tflatch.clone(),
            folders: folders.clone(),
            scratch: TempDir::new()?,
        };
        benchmark(&bench).with_context(|| format!("the {name} benchmark failed"))?;
    }
    Ok(())
}
