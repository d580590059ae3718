//! Other people's programs, pinned, and installed on demand into a cache that checkouts share.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// One version of a package.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Tool {
    /// The name in its registry.
    pub package: &'static str,
    /// The exact version.
    pub version: &'static str,
    source: Source,
}

#[derive(Clone, Copy, Debug, Hash)]
enum Source {
    CondaForge,
    /// A provider's package depends on a Terraform, which the lab pins for itself.
    CondaForgeAlone,
    PyPi {
        extras: &'static str,
    },
    Npm,
}

/// Terraform itself.
pub const TERRAFORM: Tool = Tool::conda("terraform", "1.15.5");
/// The linter that `check` is measured against.
pub const TFLINT: Tool = Tool::conda("tflint", "0.62.1");
/// `jq`, which `check --plan` is measured against for reading a plan.
pub const JQ: Tool = Tool::conda("jq", "1.8.2");
/// `rg`, which `redact` is measured against for speed.
pub const RIPGREP: Tool = Tool::conda("ripgrep", "15.2.0");
/// The scanner that `redact` is measured against for kinds found.
pub const DETECT_SECRETS: Tool = Tool::pypi("detect-secrets", "", "1.5.0");
/// `aws`, the default exec plugin for EKS.
pub const AWS_CLI: Tool = Tool::conda("awscli", "2.36.47");
/// GNU `time`, which reads a command's peak memory.
pub const GNU_TIME: Tool = Tool::conda("time", "1.10");
/// The Node.js that GitHub runs the `run` action with.
pub const NODE: Tool = Tool::conda("nodejs", "24.16.0");

/// The interpreter under every package from `PyPI`.
const PYTHON: &str = "python=3.12";

impl Tool {
    /// A package from conda-forge.
    pub const fn conda(package: &'static str, version: &'static str) -> Self {
        Self {
            package,
            version,
            source: Source::CondaForge,
        }
    }

    /// A Terraform provider from conda-forge.
    pub const fn provider(package: &'static str, version: &'static str) -> Self {
        Self {
            package,
            version,
            source: Source::CondaForgeAlone,
        }
    }

    /// A Python package, with `extras` such as `[server]`.
    pub const fn pypi(package: &'static str, extras: &'static str, version: &'static str) -> Self {
        Self {
            package,
            version,
            source: Source::PyPi { extras },
        }
    }

    /// A package from npm. It is installed in `node_modules`.
    pub const fn npm(package: &'static str, version: &'static str) -> Self {
        Self {
            package,
            version,
            source: Source::Npm,
        }
    }

    /// The path of one of the package's programs, installed first if need be.
    pub fn program(self, name: &str) -> Result<PathBuf> {
        let path = self.install()?.join("bin").join(name);
        ensure!(path.exists(), "{} has no program {name}", self.package);
        Ok(path)
    }

    /// The folder that the package is installed in, installed first if need be.
    pub fn install(self) -> Result<PathBuf> {
        let Self {
            package,
            version,
            source,
        } = self;
        let name = format!("{package}-{version}").replace('/', "-");
        cached(&name, |prefix| {
            eprintln!("installing {package} {version} in {}", prefix.display());
            let pin = format!("{package}=={version}");
            match source {
                Source::CondaForge => micromamba(prefix, &[&pin]),
                Source::CondaForgeAlone => micromamba(prefix, &["--no-deps", &pin]),
                Source::Npm => succeed(
                    Command::new(NODE.program("node")?)
                        .arg(NODE.program("npm")?)
                        .args(["install", "--ignore-scripts", "--prefix"])
                        .arg(prefix)
                        .arg(format!("{package}@{version}")),
                ),
                Source::PyPi { extras } => {
                    micromamba(prefix, &[PYTHON, "pip"])?;
                    succeed(
                        Command::new(prefix.join("bin/python"))
                            .args(["-m", "pip", "install", "--quiet"])
                            .arg(format!("{package}{extras}=={version}")),
                    )
                }
            }
        })
        .with_context(|| format!("cannot install {package} {version}"))
    }
}

/// A folder of the cache, which `fill` makes once however many processes ask for it.
pub(crate) fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = cache_folder()?;
    let folder = cache.join(name);
    let done = folder.join(".installed");
    if done.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(&cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(format!("{name}.lock")))?;
    lock.lock()?;
    if !done.exists() {
        // What an interrupted installation left behind.
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fill(&folder)?;
        File::create(done)?;
    }
    Ok(folder)
}

fn cache_folder() -> Result<PathBuf> {
    let set = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let folder = set("TFLATCH_LAB_CACHE")
        .or_else(|| set("XDG_CACHE_HOME").map(|cache| cache.join("tflatch-lab")))
        .or_else(|| set("HOME").map(|home| home.join(".cache/tflatch-lab")))
        .context("set TFLATCH_LAB_CACHE to a folder for the tools")?;
    Ok(std::path::absolute(folder)?)
}

fn micromamba(prefix: &Path, arguments: &[&str]) -> Result<()> {
    succeed(
        Command::new("micromamba")
            .args(["create", "--yes", "--quiet", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(prefix)
            .args(arguments),
    )
}

pub(crate) fn succeed(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}; install it and put it on PATH"))?;
    ensure!(
        output.status.success(),
        "{program} failed:\n{}{}",
        String::from_utf8_lossy(&output.stdout),
        String::from_utf8_lossy(&output.stderr),
    );
    Ok(())
}
