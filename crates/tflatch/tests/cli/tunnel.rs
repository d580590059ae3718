//! What `tflatch tunnel` decides before it has a pod. The lab has the pod.

use std::fs;
use std::net::TcpListener;

use serde_json::json;
use tempfile::TempDir;

use super::tflatch;

const ACCOUNT: &str = r#"
resource "azurerm_storage_account" "homes" {
  name                          = "homes"
  public_network_access_enabled = false
}
"#;

/// A folder with a configuration, and a kubeconfig for a loopback port on which nothing listens.
fn folder(configuration: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let kubeconfig = format!(
        "current-context: lab\n\
         clusters: [{{name: lab, cluster: {{server: 'https://{closed}'}}}}]\n\
         contexts: [{{name: lab, context: {{cluster: lab, namespace: ci}}}}]\n"
    );
    fs::write(folder.path().join("kubeconfig"), kubeconfig).unwrap();
    let configuration = configuration.replace("CLOSED", &closed.to_string());
    fs::write(folder.path().join("main.tf"), configuration).unwrap();
    folder
}

/// Standard error of a run that fails, and prints no variables.
#[track_caller]
fn failure(folder: &TempDir, arguments: &[&str]) -> String {
    let mut command = tflatch();
    command.current_dir(folder).env("HOME", folder.path());
    command
        .env("KUBECONFIG", "kubeconfig")
        .arg("tunnel")
        .args(arguments);
    let run = command.assert().code(2).stdout("");
    String::from_utf8_lossy(&run.get_output().stderr).into_owned()
}

#[track_caller]
fn fails_with(folder: &TempDir, arguments: &[&str], expected: &str) {
    let said = failure(folder, arguments);
    assert!(said.contains(expected), "{said}");
}

#[test]
fn the_printed_role_is_the_documented_one() {
    let printed = tflatch()
        .args(["tunnel", "--print-role"])
        .assert()
        .success();
    let role = String::from_utf8_lossy(&printed.get_output().stdout).into_owned();
    assert!(role.contains("pods/portforward"));
    assert!(include_str!("../../../../docs/tunnel.md").contains(&format!("```yaml\n{role}```")));
}

#[test]
fn an_open_firewall_needs_no_tunnel() {
    let open = folder(&ACCOUNT.replace("false", "true"));
    fails_with(&open, &[], "nothing would go through the pod");
}

#[test]
fn no_cluster_is_asked_for_a_host_that_cannot_go_through_a_pod() {
    let said = failure(&folder(""), &["--host", "localhost"]);
    assert!(
        said.contains("--host localhost is left out")
            && said.contains("nothing would go through the pod")
            && !said.contains("using the context"),
        "{said}"
    );
    let both = ["--host", "localhost,db.test"];
    fails_with(&folder(""), &both, "the tunnel is for db.test\n");
}

#[test]
fn a_damaged_record_is_named_with_the_next_step() {
    let folder = folder("");
    fs::create_dir(folder.path().join("tunnels")).unwrap();
    fs::write(folder.path().join("tunnels/a.json"), "{").unwrap();
    let mut command = tflatch();
    command.env("TFLATCH_STATE_DIR", folder.path());
    let listed = command.args(["lease", "list"]).assert().code(2);
    let said = String::from_utf8_lossy(&listed.get_output().stderr);
    assert!(said.contains("a.json") && said.contains("help: "), "{said}");
}

#[test]
fn an_unreachable_api_server_is_named() {
    let said = failure(&folder(ACCOUNT), &[]);
    for expected in [
        "using the context lab",
        "for azurerm_storage_account.homes",
        "the API server is unreachable: cannot connect to 127.0.0.1",
    ] {
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_name_that_is_not_known_is_not_guessed() {
    let unknown = folder(&ACCOUNT.replace(r#"= "homes""#, r#"= "st${random_id.a.hex}""#));
    fails_with(
        &unknown,
        &[],
        "the host of azurerm_storage_account.homes is not in the configuration",
    );
}

#[test]
fn the_configuration_s_cluster_comes_before_the_current_context() {
    let provider = |alias| {
        format!(
            "provider \"kubernetes\" {{\n alias = \"{alias}\"\n host = \"https://CLOSED\"\n}}\n"
        )
    };
    let one = folder(&format!("{ACCOUNT}{}", provider("a")));
    fails_with(&one, &[], "using the cluster of provider.kubernetes.a");
    fails_with(&one, &["--context", "lab"], "using the context lab");

    let two = folder(&format!("{ACCOUNT}{}{}", provider("a"), provider("b")));
    fails_with(&two, &[], "several clusters: kubernetes.a and kubernetes.b");
    fails_with(
        &two,
        &["--provider", "kubernetes.b"],
        "cluster of provider.kubernetes.b",
    );
    fails_with(&two, &["--provider", "helm"], "has no provider helm");

    let empty = folder(&format!("{ACCOUNT}provider \"kubernetes\" {{}}\n"));
    fails_with(&empty, &[], "provider.kubernetes: it has no host");
}

#[test]
fn bad_flags_are_refused_before_the_cluster_is_asked() {
    let folder = folder(ACCOUNT);
    for (arguments, expected) in [
        (["--listen", "0.0.0.0:0"], "not a loopback address"),
        (["--host", "https://a.test"], "no scheme or path"),
        (["--namespace", "a/../b"], "is not a namespace"),
        (["--context", "other"], "no context named other"),
        (["--kubeconfig", "missing"], "missing"),
        (["--ttl", "0s"], "from 1s to"),
        (["--toleration", "a:Never"], "the effect is"),
        (["--env-file", "main.tf"], "main.tf exists"),
        (["--env-file", "missing/env"], "cannot write missing/env"),
    ] {
        fails_with(&folder, &arguments, expected);
    }
}

#[test]
fn run_starts_no_command_without_its_tunnel() {
    let folder = folder(ACCOUNT);
    let run = |flags: &[&str], code| {
        let mut command = tflatch();
        command.current_dir(&folder).env("HOME", folder.path());
        command
            .env("KUBECONFIG", "kubeconfig")
            .env("TFLATCH_TUNNEL_IMAGE", "mirror.test/python");
        let run = command
            .arg("run")
            .args(flags)
            .args(["--", "/bin/sh", "-c", "exit 7"])
            .assert()
            .code(code);
        String::from_utf8_lossy(&run.get_output().stderr).into_owned()
    };
    run(&[], 7);
    assert!(run(&["--tunnel"], 125).contains("the API server is unreachable"));
    assert!(run(&["--host", "db.test"], 125).contains("--tunnel"));
    let shown = run(&["--tunnel", "--dry-run"], 0);
    assert!(
        shown.contains("would start a relay from mirror.test/python in the namespace ci"),
        "{shown}"
    );
}

#[test]
fn what_the_tunnel_carries_is_not_unreachable() {
    let share = r#"resource "azurerm_storage_share" "s" {
      storage_account_name = azurerm_storage_account.homes.name
    }"#;
    let folder = folder(&format!("{ACCOUNT}{share}"));
    let is_left_out = |flags: &[&str]| {
        let mut command = tflatch();
        command.current_dir(&folder).env("HOME", folder.path());
        let run = (command.env("KUBECONFIG", "kubeconfig"))
            .args(["run", "--dry-run", "--ip=203.0.113.7"])
            .args(flags)
            .args(["--exclude", "unreachable", "--", "terraform", "plan"])
            .assert()
            .code(0);
        String::from_utf8_lossy(&run.get_output().stderr)
            .contains("left out: azurerm_storage_share")
    };
    assert!(is_left_out(&[]));
    assert!(!is_left_out(&["--tunnel"]));
}

#[test]
fn reap_keeps_the_record_of_a_relay_that_may_still_run() {
    let folder = folder("");
    let records = folder.path().join("tunnels");
    fs::create_dir(&records).unwrap();
    for (name, deadline) in [
        ("old", "2001-01-01T00:00:00Z"),
        ("new", "2999-01-01T00:00:00Z"),
    ] {
        let job = format!("tflatch-tunnel-{name}");
        let source = json!({"kind": "kubeconfig", "files": [folder.path().join("kubeconfig")], "context": "lab"});
        let record = json!({
            "version": 1, "job": job, "namespace": "ci", "server": "https://moved.test",
            "source": source, "pid": 1, "deadline": deadline,
        });
        fs::write(records.join(job + ".json"), record.to_string()).unwrap();
    }
    let lease = |action| {
        tflatch()
            .env("TFLATCH_STATE_DIR", folder.path())
            .args(["lease", action])
            .assert()
    };
    let said = String::from_utf8_lossy(&lease("reap").code(2).get_output().stderr).into_owned();
    assert!(
        said.contains("ci/tflatch-tunnel-old had ended already"),
        "{said}"
    );
    assert!(
        said.contains("it is on https://moved.test, and its settings now lead to"),
        "{said}"
    );
    lease("list").success().stdout(
        "tflatch-tunnel-new  abandoned  until 2999-01-01T00:00:00Z\n  a relay in the namespace ci on https://moved.test\n",
    );
}
