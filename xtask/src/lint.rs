//! Checks of all that is not Rust, each by its own real tool.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::tools::{NODE, Tool, succeed};
use crate::workspace;

const PYTHON_FILES: [&str; 2] = [
    "crates/tflatch-tunnel/src/relay/relay.py",
    "xtask/src/api_models.py",
];
const RUFF: Tool = Tool::conda("ruff", "0.16.9");
const MYPY: Tool = Tool::conda("mypy", "2.3.0");
/// With the oldest Python that the manual promises.
const RUFF_SETTINGS: &str = "--isolated --no-cache --line-length=100 --target-version=py39";

const BIOME: Tool = Tool::conda("biome", "2.4.10");
const TYPESCRIPT: Tool = Tool::npm("typescript", "5.9.3");
const NODE_TYPES: Tool = Tool::npm("@types/node", "24.19.3");

const ACTIONLINT: Tool = Tool::conda("actionlint", "1.7.12");
const CARGO_DENY: Tool = Tool::conda("cargo-deny", "0.19.0");
const PRE_COMMIT: Tool = Tool::conda("pre-commit", "4.7.0");

/// Fails on the first complaint.
pub fn run() -> Result<()> {
    python()?;
    javascript()?;
    let workflows = fs::read_dir(workspace::root().join(".github/workflows"))?.flatten();
    succeed(command(ACTIONLINT)?.args(workflows.map(|file| file.path())))?;
    succeed(command(CARGO_DENY)?.args(["--locked", "check", "licenses", "bans"]))?;
    hook()
}

fn command(tool: Tool) -> Result<Command> {
    let mut command = Command::new(tool.program(tool.package)?);
    command.current_dir(workspace::root());
    Ok(command)
}

/// Real pre-commit must stop a commit of the first incident, and let its fix through.
fn hook() -> Result<()> {
    let (tflatch, scratch) = (workspace::build("tflatch", "dev")?, TempDir::new()?);
    let repository = scratch.path().join("repository");
    fs::create_dir(&repository)?;
    for file in [
        ".pre-commit-hooks.yaml",
        "examples/incidents/1-deferred-token/main.tf",
    ] {
        let source = workspace::root().join(file);
        fs::copy(
            &source,
            repository.join(source.file_name().unwrap_or_default()),
        )?;
    }
    for words in [
        "init --quiet",
        "add .",
        "-c user.name=lint -c user.email=lint@example.com commit --quiet --message=hook",
    ] {
        succeed(
            Command::new("git")
                .current_dir(&repository)
                .args(words.split(' ')),
        )?;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(
        tflatch
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(env::split_paths(&path)),
    )?;
    let mut pre_commit = command(PRE_COMMIT)?;
    pre_commit
        .current_dir(&repository)
        .env("PATH", path)
        .env("PRE_COMMIT_HOME", scratch.path());
    pre_commit.args(["try-repo", ".", "tflatch", "--ref", "HEAD", "--all-files"]);

    let refusal = pre_commit.output()?;
    let said = String::from_utf8_lossy(&refusal.stdout);
    ensure!(
        !refusal.status.success() && said.contains("deferred-credential"),
        "the hook let a hazard through:\n{said}"
    );
    succeed(
        Command::new(&tflatch)
            .current_dir(&repository)
            .args(["check", "--fix"]),
    )?;
    succeed(&mut pre_commit)
}

fn python() -> Result<()> {
    for (tool, arguments) in [
        (RUFF, format!("format --diff {RUFF_SETTINGS}")),
        (
            RUFF,
            format!("check --select=ANN,B,E,F,I,SIM,UP {RUFF_SETTINGS}"),
        ),
        (MYPY, "--strict --cache-dir=target/mypy".to_owned()),
    ] {
        succeed(command(tool)?.args(arguments.split(' ')).args(PYTHON_FILES))?;
    }
    Ok(())
}

/// The `run` action, whose types are in its comments.
fn javascript() -> Result<()> {
    let biome = "ci --error-on-warnings --indent-style=space --line-width=100 actions";
    succeed(command(BIOME)?.args(biome.split(' ')))?;
    succeed(
        Command::new(NODE.program("node")?)
            .current_dir(workspace::root().join("actions/run"))
            .arg(
                TYPESCRIPT
                    .install()?
                    .join("node_modules/typescript/bin/tsc"),
            )
            .args(
                "--noEmit --allowJs --checkJs --strict --skipLibCheck --module nodenext".split(' '),
            )
            .args(["--types", "node", "--typeRoots"])
            .arg(NODE_TYPES.install()?.join("node_modules/@types"))
            .args(["main.mjs", "post.mjs"]),
    )
}
