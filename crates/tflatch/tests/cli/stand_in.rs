//! `tflatch run` around a script, with a `terraform` that only says how it was called.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Output};

use tempfile::TempDir;

const TERRAFORM: &str = r#"#!/bin/sh
for word; do case $word in -var-file=*) cat "${word#*=}" ;; esac; done
echo "$* pod=$KUBERNETES_SERVICE_HOST next=$(command -v terraform | sed 's,.*/bin/,bin/,')"
exit "${CODE:-0}"
"#;

/// A provider that would take a pod's identity, which only a call in its folder is kept from.
const ROOT: &str = r#"
resource "aws_eks_cluster" "c" {}
provider "kubernetes" { host = aws_eks_cluster.c.endpoint }
resource "kubernetes_namespace" "n" {}
"#;

struct Machine(TempDir);

impl Machine {
    fn new() -> std::io::Result<Self> {
        let folder = TempDir::new()?;
        for (name, text) in [
            ("bin/terraform", TERRAFORM),
            ("opt/tofu-1.9", TERRAFORM),
            ("infra/main.tf", ROOT),
        ] {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(&path, text)?;
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        fs::create_dir(folder.path().join("tmp"))?;
        Ok(Self(folder))
    }

    fn command(&self, flags: &[&str], script: &str) -> Command {
        let (mut command, folder) = (Command::new(env!("CARGO_BIN_EXE_tflatch")), self.0.path());
        command
            .env_clear()
            .env("PATH", format!("{}/bin:/usr/bin:/bin", folder.display()))
            .env("TMPDIR", folder.join("tmp"))
            .env("TFLATCH_STATE_DIR", folder.join("state"))
            .env("KUBERNETES_SERVICE_HOST", "pod");
        command.current_dir(folder).arg("run").args(flags);
        command.args(["--", "bash", "-c", script]);
        command
    }

    fn run(&self, flags: &[&str], script: &str) -> std::io::Result<(Option<i32>, String, String)> {
        let Output {
            status,
            stdout,
            stderr,
        } = self.command(flags, script).output()?;
        assert_eq!(
            fs::read_dir(self.0.path().join("tmp"))?.count(),
            0,
            "the links were left"
        );
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok((status.code(), stdout, stderr))
    }
}

#[test]
fn each_call_is_treated_in_its_own_folder_and_keeps_its_streams() -> std::io::Result<()> {
    let script = "terraform plan; (cd infra && CODE=2 terraform plan 2>&1); echo $?; terraform -chdir=infra apply; terraform -chdir=infra fmt";
    let (code, stdout, stderr) = Machine::new()?.run(&[], script)?;
    let expected = "plan pod=pod next=bin/terraform\nplan pod= next=bin/terraform\n2\n\
                    -chdir=infra apply pod= next=bin/terraform\n-chdir=infra fmt pod=pod next=bin/terraform\n";
    assert_eq!((code, &*stdout), (Some(0), expected));
    assert_eq!(
        stderr.matches("is hidden from the command").count(),
        1,
        "{stderr}"
    );
    Ok(())
}

#[test]
fn only_a_program_that_is_installed_has_a_stand_in() -> std::io::Result<()> {
    let (_, stdout, _) = Machine::new()?.run(&[], "command -v tofu || echo none")?;
    assert_eq!(stdout, "none\n");
    Ok(())
}

#[test]
fn terragrunts_own_setting_and_an_emptied_environment_are_covered() -> std::io::Result<()> {
    let machine = Machine::new()?;
    let script = r#"cd infra; "$TG_TF_PATH" plan; env -i PATH="$PATH" KUBERNETES_SERVICE_HOST=pod terraform plan"#;
    let output = machine
        .command(&[], script)
        .env("TG_TF_PATH", "opt/tofu-1.9")
        .output()?;
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        "plan pod= next=bin/terraform\n".repeat(2)
    );
    Ok(())
}

#[test]
fn a_refused_call_fails_the_run_even_if_the_script_goes_on() -> std::io::Result<()> {
    let script = "cd infra; terraform init; terraform apply -destroy || true";
    let (code, stdout, stderr) =
        Machine::new()?.run(&["--exclude", "kubernetes_namespace.n"], script)?;
    assert_eq!((code, stdout.lines().count()), (Some(125), 1));
    assert!(
        stderr.contains("cannot be combined with -destroy"),
        "{stderr}"
    );
    Ok(())
}

#[test]
fn a_run_inside_the_script_goes_by_its_own_flags() -> std::io::Result<()> {
    let own = env!("CARGO_BIN_EXE_tflatch");
    let script = format!("cd infra; '{own}' run --force -- terraform apply -destroy");
    let (code, stdout, _) =
        Machine::new()?.run(&["--exclude", "kubernetes_namespace.n"], &script)?;
    assert_eq!(
        (code, &*stdout),
        (Some(0), "apply -destroy pod= next=bin/terraform\n")
    );
    Ok(())
}

#[test]
fn a_call_that_goes_round_the_stand_in_is_not_guessed_at() -> std::io::Result<()> {
    let (code, _, stderr) =
        Machine::new()?.run(&["--open", "auto"], "bin/terraform -chdir=infra plan")?;
    assert_eq!(code, Some(0));
    assert!(stderr.contains("--open auto had no effect"), "{stderr}");
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_variable_file_that_is_a_pipe_still_reaches_terraform() -> std::io::Result<()> {
    let (_, stdout, _) =
        Machine::new()?.run(&[], "cd infra; terraform plan -var-file=<(echo 'size = 3')")?;
    assert!(
        stdout.starts_with("size = 3\n") && stdout.contains("pod= "),
        "{stdout}"
    );
    Ok(())
}

#[test]
fn filtered_output_and_background_work_survive() -> std::io::Result<()> {
    let machine = Machine::new()?;
    let (_, sorted, _) = machine.run(&[], "exec > >(sort) 2>&1; seq 100000")?;
    assert_eq!(sorted.lines().count(), 100_000);
    let (_, late, _) = machine.run(&[], "(sleep 0.3; echo uploading; echo done) &")?;
    assert_eq!(late, "uploading\ndone\n");
    Ok(())
}
