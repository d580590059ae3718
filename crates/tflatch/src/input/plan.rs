//! `--plan`: plan JSON as it is, or a saved plan through the user's own program.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, ensure};
use tflatch_config::plan::{MAX_PLAN_BYTES, is_saved_plan};
use tflatch_config::{Plan, Tool};
use tflatch_report::{printable, slashed};

/// Reads the plan at `path`, or on standard input for `-`. `root` is the folder it was made in.
pub(crate) fn read_plan(path: &Path, root: &Path, tool: Option<Tool>) -> anyhow::Result<Plan> {
    let read = || {
        let mut bytes = bytes(path)?;
        // A plan that OpenTofu encrypted is a short JSON envelope.
        let is_encrypted = bytes.starts_with(br#"{"meta":{"key_provider."#);
        if is_saved_plan(&bytes) || is_encrypted {
            bytes = show(path, root, tool)?;
        }
        anyhow::Ok(Plan::parse(bytes)?)
    };
    read().with_context(|| format!("cannot use {} as a plan", slashed(path)))
}

fn bytes(path: &Path) -> anyhow::Result<Vec<u8>> {
    let too_large = || {
        format!(
            "it is over the limit of {} GiB; plan fewer resources with -target",
            MAX_PLAN_BYTES >> 30
        )
    };
    let mut bytes = Vec::new();
    if path == "-" {
        io::stdin()
            .take(MAX_PLAN_BYTES + 1)
            .read_to_end(&mut bytes)?;
    } else {
        let file = File::open(path).map_err(|error| anyhow!("{error}; check the path"))?;
        let size = file.metadata()?.len();
        ensure!(size <= MAX_PLAN_BYTES, too_large());
        bytes.reserve_exact(usize::try_from(size)?);
        file.take(MAX_PLAN_BYTES + 1).read_to_end(&mut bytes)?;
    }
    ensure!(bytes.len() as u64 <= MAX_PLAN_BYTES, too_large());
    Ok(bytes)
}

/// `show` needs the providers that `init` installed, so it runs where the plan was made. Each
/// program refuses the other's plans, so both are tried unless the user named one.
fn show(path: &Path, root: &Path, tool: Option<Tool>) -> anyhow::Result<Vec<u8>> {
    ensure!(
        path != "-",
        "a saved plan cannot come on standard input; give its path"
    );
    let path = std::path::absolute(path)?;
    let is_initialized = |folder: &&Path| folder.join(".terraform").is_dir();
    let folder = [root]
        .into_iter()
        .chain(path.parent())
        .find(is_initialized)
        .unwrap_or(root);
    let programs: &[&str] = match tool {
        Some(Tool::Terraform) => &["terraform"],
        Some(Tool::OpenTofu) => &["tofu"],
        None => &["terraform", "tofu"],
    };

    let mut failures = Vec::new();
    for program in programs {
        let mut command = Command::new(program);
        command
            .args(["show", "-json", "-no-color"])
            .arg(&path)
            .current_dir(folder);
        match command
            .env("CHECKPOINT_DISABLE", "1")
            .env_remove("TF_LOG")
            .stdin(Stdio::null())
            .output()
        {
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => failures.push(format!(
                "`{program} show` said \"{}\"",
                headline(&output.stderr)
            )),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                failures.push(format!("`{program}` is not on PATH"));
            }
            Err(error) => failures.push(format!("`{program}` did not start ({error})")),
        }
    }
    Err(anyhow!(
        "it is a saved plan, and {}; run `terraform show -json FILE > plan.json` where it was made, and pass that",
        failures.join(", and ")
    ))
}

fn headline(stderr: &[u8]) -> String {
    let text = String::from_utf8_lossy(stderr);
    let error = text
        .lines()
        .find(|line| line.contains("Error"))
        .or_else(|| text.lines().next());
    printable(error.unwrap_or_default().trim()).into_owned()
}
