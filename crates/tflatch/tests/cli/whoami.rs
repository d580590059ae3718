//! `tflatch whoami`.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use assert_cmd::Command;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::tflatch;

/// A folder that is both the home and the configuration, and a server on loopback that stands in
/// for the proxy and every metadata service. It refuses each request and repeats it in the refusal.
struct Scene {
    folder: TempDir,
    url: String,
    connections: Arc<AtomicUsize>,
}

impl Scene {
    fn new(files: &[(&str, &str)]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scene = Self {
            folder: TempDir::new().unwrap(),
            url: format!("http://{}", listener.local_addr().unwrap()),
            connections: Arc::default(),
        };
        for (path, text) in files {
            let path = scene.folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text.replace("SERVER", &scene.url)).unwrap();
        }
        let connections = Arc::clone(&scene.connections);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                connections.fetch_add(1, Ordering::Relaxed);
                stream
                    .set_read_timeout(Some(std::time::Duration::from_millis(20)))
                    .unwrap();
                let mut request = String::new();
                while request.is_empty() && stream.read_to_string(&mut request).is_err() {}
                let secrets: Vec<_> = request
                    .split(['\r', '&', '"', ' ', '='])
                    .filter(|word| word.contains("hush"))
                    .collect();
                let body = json!({"message": secrets.join(" ")}).to_string();
                let _ = write!(
                    stream,
                    "HTTP/1.1 403 No\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        scene
    }

    fn run(&self, line: &str) -> Command {
        let mut command = tflatch();
        command
            .args(line.split(' '))
            .current_dir(&self.folder)
            .env("HOME", ".")
            .env("PATH", "bin");
        for name in [
            "HTTPS_PROXY",
            "HTTP_PROXY",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT",
            "ARM_MSI_ENDPOINT",
        ] {
            command.env(name, &self.url);
        }
        command.env("GCE_METADATA_HOST", self.url.trim_start_matches("http://"));
        command
    }
}

fn stdout(command: &mut Command, code: i32) -> String {
    String::from_utf8(command.assert().code(code).get_output().stdout.clone()).unwrap()
}

const PROFILE: (&str, &str) = (
    ".aws/credentials",
    "[default]\naws_access_key_id = mine1234\naws_secret_access_key = s\n",
);
const IRSA: [(&str, &str); 2] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "token"),
    ("AWS_ROLE_ARN", "arn:aws:iam::111122223333:role/ci"),
];
const CLUSTER: &str = r#"provider "aws" {
  region = "eu-west-1"
  assume_role { role_arn = "arn:aws:iam::111122223333:role/deploy" }
}

provider "kubernetes" {
  host = "https://prod.example.test"
  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--cluster-name", "prod"]
  }
}
"#;

#[test]
fn the_report_names_winner_losers_and_differences() {
    let scene = Scene::new(&[
        ("main.tf", CLUSTER),
        PROFILE,
        ("token", "t"),
        ("bin/aws", ""),
    ]);
    insta::assert_snapshot!(stdout(scene.run("whoami").envs(IRSA).env("KUBECONFIG", "config"), 0), @"
    provider.aws  main.tf:1
      endpoint     https://sts.eu-west-1.amazonaws.com
      credential   web-identity: AWS_WEB_IDENTITY_TOKEN_FILE
      because      web identity comes before AWS_PROFILE and the default profile
      then as      arn:aws:iam::111122223333:role/ci
      then as      arn:aws:iam::111122223333:role/deploy
      shadows      profile: profile default (./.aws/credentials:1)

    provider.kubernetes  main.tf:6
      endpoint     https://prod.example.test, from host (main.tf:7)
      credential   exec (main.tf:10)
      because      no certificate, token or password is set
      ignores      KUBECONFIG: only config_path, KUBE_CONFIG_PATH and their lists load a kubeconfig
      plugin       aws eks get-token --cluster-name prod
        credential web-identity: AWS_WEB_IDENTITY_TOKEN_FILE
        because    web identity comes before AWS_PROFILE and the default profile
        then as    arn:aws:iam::111122223333:role/ci
        shadows    profile: profile default (./.aws/credentials:1)
      warning      the plugin acts as arn:aws:iam::111122223333:role/ci, but provider.aws as arn:aws:iam::111122223333:role/deploy
    ");
    assert_eq!(scene.connections.load(Ordering::Relaxed), 0);
}

#[test]
fn with_no_configuration_it_shows_the_defaults_as_json() {
    let scene = Scene::new(&[PROFILE]);
    let report: Value =
        serde_json::from_str(&stdout(scene.run("whoami --format json").envs(IRSA), 0)).unwrap();
    let aws = &report["routes"][0];
    assert_eq!(
        (&report["version"], &report["defaults"]),
        (&json!(1), &json!(true))
    );
    assert_eq!(
        [
            &aws["client"],
            &aws["credential"]["source"],
            &aws["shadowed"][0]["source"]
        ],
        ["provider.aws", "web-identity", "profile"]
    );
    assert_eq!(report["routes"][4]["credential"], json!({"source": "none"}));
    assert_eq!(scene.connections.load(Ordering::Relaxed), 0);
}

#[cfg(unix)]
#[test]
fn only_live_runs_a_command_and_says_so_first() {
    let config = "[default]\ncredential_process = echo started >ran\nendpoint_url = SERVER\n";
    let scene = Scene::new(&[("main.tf", "provider \"aws\" {}"), (".aws/config", config)]);
    scene.run("whoami").assert().success().stderr("");
    assert!(!scene.folder.path().join("ran").exists());
    scene
        .run("whoami --live")
        .assert()
        .code(1)
        .stderr("running `echo …`\n");
    assert!(scene.folder.path().join("ran").exists());
}

#[test]
fn exit_codes_tell_a_refusal_from_an_unreadable_file() {
    let scene = Scene::new(&[
        ("main.tf", "provider \"aws\" {}"),
        ("broken", "\n[default\n"),
        ("bad/main.tf", "provider {{"),
    ]);
    assert!(
        stdout(scene.run("whoami").env("AWS_PROFILE", "gone"), 1)
            .contains("profile gone, named by AWS_PROFILE, does not exist")
    );
    assert!(
        stdout(scene.run("whoami").env("AWS_CONFIG_FILE", "broken"), 2)
            .contains("broken:2: the section header has no closing `]`")
    );
    assert!(stdout(&mut scene.run("whoami bad"), 2).contains("bad/main.tf was not read"));
    scene.run("whoami nowhere").assert().code(2);
    scene.run("whoami --state broken").assert().code(2);
}

/// Every value with `hush` in it is a secret.
const PLANTED: &[(&str, &str)] = &[
    ("main.tf", include_str!("whoami/planted.tf")),
    ("secret", "hush-file"),
    (
        ".aws/credentials",
        "[default]\naws_access_key_id = id\naws_secret_access_key = hush-1\naws_session_token = hush-2\nhush-stray\n",
    ),
    (
        ".aws/config",
        "[profile process]\ncredential_process = echo hush-3 >&2; echo '{\"SecretAccessKey\": \"hush-4\"}'\n\
        [profile sso]\nsso_start_url = x\nsso_region = r\nsso_account_id = 1\nsso_role_name = r\n[profile empty]\n",
    ),
    // Named by the SHA-1 of the start URL.
    (
        ".aws/sso/cache/11f6ad8ec52a2984abaafd7c3b516503785c2072.json",
        r#"{"accessToken": "hush-5"}"#,
    ),
    (
        ".config/gcloud/application_default_credentials.json",
        r#"{"type": "authorized_user", "client_id": "c", "client_secret": "hush-6", "refresh_token": "hush-7", "token_uri": "SERVER"}"#,
    ),
    (
        "external.json",
        r#"{"type": "external_account", "audience": "a", "subject_token_type": "t", "token_url": "SERVER", "credential_source": {"url": "SERVER/?k=x", "headers": {"k": "hush-8"}}}"#,
    ),
    (
        "kubeconfig",
        "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\nclusters: [{name: c, cluster: {server: 'https://u:hush-9@c.test'}}]\n\
        users: [{name: u, user: {token: hush-10, exec: {command: login, args: [--password, hush-11], env: [{name: K, value: hush-12}]}}}]",
    ),
    (".vault-token", "hush-13"),
    (
        ".terraformrc",
        "credentials \"host.test\" { token = \"hush-14\" }",
    ),
];

const PLANTED_VARIABLES: [&str; 24] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "GOOGLE_OAUTH_ACCESS_TOKEN",
    "GOOGLE_CREDENTIALS",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "ARM_CLIENT_SECRET",
    "ARM_CLIENT_CERTIFICATE",
    "ARM_CLIENT_CERTIFICATE_PASSWORD",
    "ARM_OIDC_TOKEN",
    "ARM_OIDC_REQUEST_TOKEN",
    "ARM_ACCESS_KEY",
    "ARM_SAS_TOKEN",
    "AZURE_CLIENT_SECRET",
    "IDENTITY_HEADER",
    "VAULT_TOKEN",
    "VAULT_SECRET_ID",
    "TERRAFORM_VAULT_AUTH_JWT",
    "KUBE_TOKEN",
    "KUBE_PASSWORD",
    "KUBE_CLIENT_KEY_DATA",
    "TF_TOKEN_host_test",
    "TF_VAR_secret",
];

#[test]
fn no_secret_is_in_any_output() {
    let scene = Scene::new(PLANTED);
    let lines = [
        "whoami",
        "whoami --format json",
        "whoami --live",
        "whoami --live --format json",
        "token eks --cluster-name c --role-arn r",
        "token eks --cluster-name c --profile process",
        "token eks --cluster-name c --profile sso",
        "token eks --cluster-name c --profile empty",
        "token gke --impersonate-service-account a",
        "token gke --credentials external.json",
        "token aks",
        "token aks --use-msi --tenant-id=",
        "token vault --path p",
        "token vault --path p --login approle --role-id r",
        "token vault --path p --login jwt",
    ];
    let mut repeated = 0;
    // With the variables set they win, and without them the files do.
    for (line, variables) in lines
        .iter()
        .flat_map(|line| [(line, &PLANTED_VARIABLES[..]), (line, &[])])
    {
        let mut command = scene.run(line);
        command.envs(variables.iter().map(|name| (name, format!("hush-{name}"))));
        for name in [
            "AWS_ENDPOINT_URL",
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "VAULT_ADDR",
            "AZURE_AUTHORITY_HOST",
            "GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT",
        ] {
            command.env(name, &scene.url);
        }
        command.envs([
            ("AWS_ACCESS_KEY_ID", "id"),
            ("ARM_TENANT_ID", "t"),
            ("ARM_CLIENT_ID", "c"),
            ("RUST_LOG", "trace"),
            ("RUST_BACKTRACE", "full"),
        ]);
        command.env("HTTPS_PROXY", scene.url.replace("//", "//me:hush-proxy@"));
        let output = command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            !text.is_empty() && !text.contains("hush") && !text.contains("panicked"),
            "{line}:\n{text}"
        );
        repeated += text.matches("[secret]").count();
    }
    assert!(repeated > 20, "the server repeated only {repeated} secrets");
}

#[test]
fn the_tool_in_the_settings_chooses_the_files() {
    let shown = |tool: &str| {
        let scene = Scene::new(&[
            ("tflatch.toml", &format!("version = 1\ntool = \"{tool}\"")),
            ("main.tf", "provider \"vault\" { alias = \"of_terraform\" }"),
            (
                "main.tofu",
                "provider \"vault\" { alias = \"of_opentofu\" }",
            ),
        ]);
        String::from_utf8(scene.run("whoami").output().unwrap().stdout).unwrap()
    };
    for tool in ["terraform", "opentofu"] {
        assert!(shown(tool).contains(&format!("of_{tool}")), "{tool}");
    }
}

#[test]
fn a_slip_in_the_settings_stops_nothing() {
    let settings = "version = 1\n[rules]\nnot-a-rule = \"off\"";
    let scene = Scene::new(&[("tflatch.toml", settings), ("main.tf", "")]);
    scene.run("whoami").assert().code(0);
}
