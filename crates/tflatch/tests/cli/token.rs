//! `tflatch token`.

use assert_cmd::Command;
use serde_json::{Value, json};
use tflatch_auth::Cause;

use crate::tflatch;

fn eks() -> Command {
    let mut command = tflatch();
    command.args([
        "token",
        "eks",
        "--cluster-name",
        "demo",
        "--region",
        "eu-west-1",
    ]);
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command
}

fn with_keys() -> Command {
    let mut command = eks();
    command.envs([
        ("AWS_ACCESS_KEY_ID", "id"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
    ]);
    command
}

#[test]
fn it_prints_only_the_credential_in_the_version_asked_for() {
    for (asked, answered) in [
        (None, "v1beta1"),
        (Some("v1"), "v1"),
        (Some("v1beta1"), "v1beta1"),
    ] {
        let version = |name| format!("client.authentication.k8s.io/{name}");
        let info = asked.map(|name| {
            (
                "KUBERNETES_EXEC_INFO",
                json!({"apiVersion": version(name)}).to_string(),
            )
        });
        let run = with_keys().envs(info).assert().success().stderr("");
        let credential: Value = serde_json::from_slice(&run.get_output().stdout).unwrap();
        assert_eq!(
            [&credential["apiVersion"], &credential["kind"]],
            [&version(answered), "ExecCredential"]
        );
        assert!(
            credential["status"]["token"]
                .as_str()
                .unwrap()
                .starts_with("k8s-aws-v1.")
        );
    }
}

#[test]
fn a_failure_is_an_exit_code_and_words_on_standard_error() {
    let alpha = r#"{"apiVersion": "client.authentication.k8s.io/v1alpha1"}"#;
    with_keys()
        .env("KUBERNETES_EXEC_INFO", alpha)
        .assert()
        .code(26)
        .stdout("");
    eks().assert().code(10).stdout("");
    tflatch().args(["token", "eks"]).assert().code(2).stdout("");
    with_keys().args(["--profile", "gone"]).assert().code(11).stdout("").stderr(
        "error: profile gone, named by --profile, does not exist\n  help: correct the name, or add the profile to ~/.aws/config\n",
    );
}

#[test]
fn it_writes_nothing_to_disk() {
    let home = tempfile::tempdir().unwrap();
    with_keys()
        .env("HOME", home.path())
        .current_dir(&home)
        .assert()
        .success();
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn explain_and_the_manual_know_every_exit_code() {
    let manual = include_str!("../../../../docs/token.md");
    for &cause in <Cause as clap::ValueEnum>::value_variants() {
        let code = cause.exit_code();
        let row = (manual.lines()).find_map(|line| line.strip_prefix(&format!("| {code} | ")));
        let (meaning, _) = row
            .and_then(|row| row.split_once(" |"))
            .expect("docs/token.md has it");
        let log = format!(
            "Error: Get \"https://203.0.113.7/api\": getting credentials: exec: executable tflatch failed with exit code {code}\n"
        );
        let run = tflatch()
            .args(["explain", "--format", "json"])
            .write_stdin(log)
            .assert()
            .success();
        assert!(
            String::from_utf8_lossy(&run.get_output().stdout).contains(meaning),
            "explain lacks {code}"
        );
    }
}
