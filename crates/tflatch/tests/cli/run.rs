//! `tflatch run` around plain shell commands. The lab has it around Terraform.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Output, Stdio};

use tempfile::TempDir;

/// Counts signals until its input ends.
const COUNTER: &str = r#"n=0; trap 'n=$((n+1)); echo got' INT TERM HUP; echo ready
while read -r _ || [ "$n" != "$seen" ]; do seen=$n; done; echo "signals: $n"; exit 7"#;

fn run(folder: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tflatch"));
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("TFLATCH_STATE_DIR", folder.path().join("state"));
    command.current_dir(folder).arg("run").args(arguments);
    command
}

fn outcome(arguments: &[&str]) -> (Option<i32>, String, String) {
    let folder = TempDir::new().expect("a folder");
    let Output {
        status,
        stdout,
        stderr,
    } = run(&folder, arguments).output().expect("it starts");
    assert_eq!(
        fs::read_dir(&folder).expect("a folder").count(),
        0,
        "a run with no lease left files"
    );
    let [stdout, stderr] =
        [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    (status.code(), stdout, stderr)
}

#[test]
fn output_and_exit_code_are_the_commands() {
    let script = r"printf '\033[1mout\r\n\0'; echo err >&2; exit 2";
    assert_eq!(
        outcome(&["--", "sh", "-c", script]),
        (Some(2), "\x1b[1mout\r\n\0".into(), "err\n".into())
    );
    assert_eq!(outcome(&["--", "sh", "-c", "kill -9 $$"]).0, Some(137));
    assert_eq!(
        outcome(&["--", "head", "-c", "20000000", "/dev/zero"])
            .1
            .len(),
        20_000_000
    );
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() -> std::io::Result<()> {
    let status = run(&TempDir::new()?, &["--", "echo", "state"])
        .stdout(fs::File::create("/dev/full")?)
        .status()?;
    assert_eq!(status.code(), Some(125));
    Ok(())
}

#[test]
fn two_streams_into_one_place_keep_their_order() -> std::io::Result<()> {
    let (folder, (mut reader, writer)) = (TempDir::new()?, std::io::pipe()?);
    let script = "for n in $(seq 200); do echo $n; echo $n >&2; done";
    run(&folder, &["--", "sh", "-c", script])
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .status()?;
    let mut text = String::new();
    reader.read_to_string(&mut text)?;
    let numbers: Vec<u32> = text.lines().filter_map(|line| line.parse().ok()).collect();
    assert!(numbers.len() == 400 && numbers.is_sorted());
    Ok(())
}

#[test]
fn its_own_failures_are_never_taken_for_the_commands() {
    assert_eq!(outcome(&["--", "no-such-program"]).0, Some(127));
    assert_eq!(outcome(&["--", "/"]).0, Some(126));
    for (arguments, advice) in [
        (&["terraform", "plan"][..], "Usage"),
        (&["--open", "s3:b", "--", "true"], "KIND is one of"),
        (
            &["--ip", "10.0.0.0/8", "--", "true"],
            "not a single IP address",
        ),
        (&["--ttl", "0s", "--", "true"], "such as 90s"),
        (
            &["--open", "auto", "--", "terraform", "plan"],
            "name them as KIND:ID",
        ),
        (
            &["--staged", "--", "terraform", "destroy"],
            "give one of those",
        ),
        (
            &["--exclude", "a.b", "--", "terraform", "apply", "-destroy"],
            "-destroy",
        ),
        (
            &["--exclude", "a.b", "--", "terraform", "apply", "/bin/sh"],
            "saved plan",
        ),
    ] {
        let (code, _, stderr) = outcome(arguments);
        assert!(
            code == Some(125) && stderr.contains(advice),
            "{arguments:?}: {stderr}"
        );
    }
}

#[test]
fn only_a_failure_that_is_about_access_is_explained() {
    let refusal = r#"echo 'Error: configmaps "a" is forbidden: User "system:anonymous" cannot get resource "configmaps"' >&2"#;
    let is_explained = |script: &str| {
        outcome(&["--", "sh", "-c", script])
            .2
            .contains("why the run was refused")
    };
    assert!(is_explained(&format!("{refusal}; exit 1")));
    assert!(!is_explained(refusal));
    assert!(!is_explained(
        "echo 'Error: Unsupported argument' >&2; exit 1"
    ));
}

#[test]
fn a_signal_reaches_the_child_once_whoever_it_was_sent_to() -> std::io::Result<()> {
    // Tests that run in the background would pass on that these are ignored.
    for signal in [signal_hook::consts::SIGHUP, signal_hook::consts::SIGINT] {
        signal_hook::flag::register_conditional_default(signal, std::sync::Arc::new(true.into()))?;
    }
    for (signal, to_group) in [
        ("INT", true),
        ("INT", false),
        ("TERM", true),
        ("TERM", false),
        ("HUP", true),
    ] {
        let folder = TempDir::new()?;
        let mut command = run(&folder, &["--", "sh", "-c", COUNTER]);
        let mut wrapper = command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(wrapper.stdout.take().expect("a pipe")).lines();
        assert_eq!(lines.next().transpose()?.as_deref(), Some("ready"));
        send(signal, &wrapper, to_group)?;
        assert_eq!(lines.next().transpose()?.as_deref(), Some("got"));
        // Longer than the wrapper would take to pass on a second one.
        std::thread::sleep(std::time::Duration::from_millis(500));
        drop(wrapper.stdin.take());
        assert_eq!(
            lines.last().transpose()?.as_deref(),
            Some("signals: 1"),
            "{signal}, group: {to_group}"
        );
        assert_eq!(wrapper.wait()?.code(), Some(7));
    }
    Ok(())
}

fn send(signal: &str, wrapper: &Child, to_group: bool) -> std::io::Result<()> {
    let script = format!(
        "kill -{signal} {}{}",
        if to_group { "-" } else { "" },
        wrapper.id()
    );
    assert!(Command::new("sh").args(["-c", &script]).status()?.success());
    Ok(())
}

#[test]
fn a_left_over_override_file_stops_the_run() -> std::io::Result<()> {
    let folder = TempDir::new()?;
    fs::write(folder.path().join("main.tf"), "")?;
    fs::write(folder.path().join("zz_tflatch_5f1c09ab_override.tf"), "")?;
    let output = run(&folder, &["--", "true"]).output()?;
    assert_eq!(output.status.code(), Some(125));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("zz_tflatch_5f1c09ab_override.tf is left")
    );
    Ok(())
}

#[test]
fn the_pod_is_hidden_only_from_a_provider_that_names_its_own_cluster() -> std::io::Result<()> {
    let unknown_host = "resource \"aws_eks_cluster\" \"c\" {}\nprovider \"kubernetes\" { host = aws_eks_cluster.c.endpoint }";
    for (provider, seen) in [
        (unknown_host, ""),
        ("provider \"kubernetes\" {}", "10.96.0.1"),
    ] {
        let folder = TempDir::new()?;
        fs::write(
            folder.path().join("main.tf"),
            format!("{provider}\nresource \"kubernetes_namespace\" \"n\" {{}}\n"),
        )?;
        // A shell by Terraform's name runs the file that is named like its subcommand.
        std::os::unix::fs::symlink("/bin/sh", folder.path().join("terraform"))?;
        fs::write(
            folder.path().join("plan"),
            "printf %s \"$KUBERNETES_SERVICE_HOST\"",
        )?;
        let mut command = run(&folder, &["--", "./terraform", "plan"]);
        assert_eq!(
            command
                .env("KUBERNETES_SERVICE_HOST", "10.96.0.1")
                .output()?
                .stdout,
            seen.as_bytes()
        );
    }
    Ok(())
}

/// What a dry run of a staged apply prints.
fn staged(configuration: &str) -> std::io::Result<String> {
    let folder = TempDir::new()?;
    fs::write(folder.path().join("main.tf"), configuration)?;
    let output = run(
        &folder,
        &["--staged", "--dry-run", "--", "terraform", "apply"],
    )
    .output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn a_dry_run_shows_the_stages_in_order() -> std::io::Result<()> {
    let configuration = r#"
        resource "aws_vpc" "v" {}
        resource "aws_eks_cluster" "c" { name = aws_vpc.v.id }
        resource "aws_s3_bucket" "unrelated" {}
        provider "helm" { kubernetes = { host = aws_eks_cluster.c.endpoint } }
        resource "helm_release" "vault" {}
        provider "vault" { address = helm_release.vault.name }
        resource "vault_policy" "p" {}
    "#;
    let stages = staged(configuration)?;
    let expected = "would run: terraform apply -target=aws_eks_cluster.c …\n\
                    would run: terraform apply -target=helm_release.vault …\n\
                    would run: terraform apply …\n";
    assert_eq!(stages, expected);
    Ok(())
}

#[test]
fn a_remote_run_is_told_that_no_lease_can_help() -> std::io::Result<()> {
    let folder = TempDir::new()?;
    fs::write(
        folder.path().join("main.tf"),
        "terraform {\n  cloud {}\n}\n",
    )?;
    let output = run(
        &folder,
        &["--open", "auto", "--dry-run", "--", "terraform", "plan"],
    )
    .output()?;
    assert!(String::from_utf8_lossy(&output.stderr).contains("from this machine cannot help"));
    Ok(())
}

#[test]
fn a_module_that_is_not_fetched_is_staged_too() -> std::io::Result<()> {
    let configuration = r#"
        module "eks" {
          source  = "terraform-aws-modules/eks/aws"
          version = "~> 19.0"
        }
        data "aws_eks_cluster_auth" "c" { depends_on = [module.eks] }
        provider "kubernetes" { token = data.aws_eks_cluster_auth.c.token }
        resource "kubernetes_namespace" "n" {}
    "#;
    let stages = staged(configuration)?;
    assert!(stages.contains("-target=module.eks"));
    Ok(())
}

#[test]
fn a_registrys_code_is_put_into_words() {
    let error = r#"Error: Failed to retrieve available versions for module "n" (main.tf:1) from registry.example.com: error looking up module versions: 401 Unauthorized (key-missing, request 6c3aabb1aacce85d)."#;
    let (_, _, said) = outcome(&["--", "sh", "-c", r#"echo "$0"; exit 1"#, error]);
    assert!(said.contains("No key was sent"), "{said}");
}
