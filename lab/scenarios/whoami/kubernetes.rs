//! The clients of a cluster, against two real API servers.

use serde_json::{Value, json};
use tflatch_lab::{Lab, Runner};

use super::tally::{NOBODY, Routes, Tally, Variables, share, terraform};

const API_VERSION: &str = "client.authentication.k8s.io/v1beta1";

struct Case {
    name: &'static str,
    block: String,
    variables: Variables,
    in_pod: bool,
}

#[derive(Clone, Copy, Debug)]
enum Client {
    Provider(&'static str),
    Manifest(&'static str),
    Helm(&'static str),
    Backend,
}

pub(super) fn provider(lab: &Lab) -> Tally {
    let mut tally = Tally::default();
    run(
        lab,
        Client::Provider("3.1.0"),
        &cases(lab).iter().collect::<Vec<_>>(),
        &mut tally,
    );
    tally
}

pub(super) fn other_clients(lab: &Lab) -> Tally {
    let (cases, mut tally) = (cases(lab), Tally::default());
    lab.write(
        "chart/Chart.yaml",
        "apiVersion: v2\nname: empty\nversion: 1.0.0\n",
    );
    let clients = [
        Client::Provider("2.15.0"),
        Client::Manifest("2.15.0"),
        Client::Manifest("3.1.0"),
        Client::Helm("2.17.0"),
        Client::Helm("3.1.2"),
        Client::Backend,
    ];
    for (turn, client) in clients.into_iter().enumerate() {
        run(
            lab,
            client,
            &share(&cases, 1, (turn, 2 * clients.len()), lab.is_full()),
            &mut tally,
        );
    }
    tally
}

fn run(lab: &Lab, client: Client, cases: &[&Case], tally: &mut Tally) {
    let folder = format!("{client:?}").replace(|c: char| !c.is_alphanumeric(), "");
    let outside = lab.runner().dir(&folder);
    let inside = outside.in_pod();
    for (position, case) in cases.iter().enumerate() {
        lab.write(
            format!("{folder}/main.tf"),
            client.configuration(&case.block),
        );
        let runner = if case.in_pod { &inside } else { &outside }.envs(case.variables.clone());
        if matches!(client, Client::Backend) {
            let _ = std::fs::remove_dir_all(lab.path(&folder).join(".terraform"));
        } else if position == 0 {
            runner.init().passes();
        }
        let routes = Routes::of(&runner);
        let route = client
            .routes()
            .iter()
            .find_map(|name| routes.find(name))
            .expect("the client has a route");
        seen(lab);
        terraform(
            &runner,
            &[if matches!(client, Client::Backend) {
                "init"
            } else {
                "plan"
            }],
        );
        let probed = route["live"]["identity"]
            .as_str()
            .map(|user| at(lab, route, user));
        let named = named(lab, route);
        tally.compare(
            &format!("{client:?}, {}", case.name),
            &seen(lab),
            &named,
            probed.as_deref().filter(|_| named != NOBODY),
        );
    }
}

/// Who reached which cluster since the last call.
fn seen(lab: &Lab) -> String {
    let clusters = [
        ("target", lab.cluster()),
        ("pod's cluster", lab.pod_cluster()),
    ];
    let visits: Vec<_> = clusters
        .iter()
        .flat_map(|(name, cluster)| {
            cluster
                .visitors()
                .into_iter()
                .map(move |user| format!("{user} on the {name}"))
        })
        .collect();
    if visits.is_empty() {
        NOBODY.to_owned()
    } else {
        visits.join(" and ")
    }
}

fn at(lab: &Lab, route: &Value, user: &str) -> String {
    let url = route["endpoint"]["url"].as_str().unwrap_or_default();
    match url {
        _ if url.contains(&lab.cluster().address()) => format!("{user} on the target"),
        _ if url.contains(&lab.pod_cluster().address()) => format!("{user} on the pod's cluster"),
        _ => NOBODY.to_owned(),
    }
}

fn named(lab: &Lab, route: &Value) -> String {
    // A request that is never made, or that ends at the handshake, leaves nothing in an audit log.
    if route["live"]["step"] == "tls" || route["warnings"].to_string().contains("backend-exec") {
        return NOBODY.to_owned();
    }
    let credential = &route["credential"];
    let on_target = at(lab, route, "").ends_with("target");
    let user = match (credential["source"].as_str(), credential["origin"].as_str()) {
        // The audit log gives no name for a token that the server does not know.
        (Some("in-cluster"), _) if on_target => String::new(),
        (Some("in-cluster"), _) => format!("system:serviceaccount:default:{}", Runner::POD_ACCOUNT),
        (_, Some(origin)) => origin
            .rsplit([' ', '.'])
            .next()
            .unwrap_or_default()
            .to_owned(),
        _ => "system:anonymous".to_owned(),
    };
    at(lab, route, &user)
}

impl Client {
    fn routes(self) -> &'static [&'static str] {
        match self {
            Self::Provider(_) => &["provider.kubernetes"],
            Self::Manifest(_) => &[
                "provider.kubernetes (kubernetes_manifest)",
                "provider.kubernetes",
            ],
            Self::Helm(_) => &["provider.helm"],
            Self::Backend => &["backend.kubernetes"],
        }
    }

    fn configuration(self, block: &str) -> String {
        let provider = |name, version, body: &str, user| {
            format!(
                "terraform {{\nrequired_providers {{\n{name} = {{ source = \"hashicorp/{name}\", version = \"{version}\" }}\n}}\n}}\nprovider \"{name}\" {{\n{body}\n}}\n{user}\n"
            )
        };
        let config_map = "data \"kubernetes_config_map_v1\" \"x\" {\nmetadata { name = \"x\" }\n}";
        let manifest = "resource \"kubernetes_manifest\" \"x\" {\nmanifest = { apiVersion = \"v1\", kind = \"ConfigMap\", metadata = { name = \"x\", namespace = \"default\" } }\n}";
        let chart = "data \"helm_template\" \"x\" {\nname = \"x\"\nchart = \"../chart\"\nvalidate = true\n}";
        match self {
            Self::Provider(version) => provider("kubernetes", version, block, config_map),
            Self::Manifest(version) => provider("kubernetes", version, block, manifest),
            Self::Helm(version @ "2.17.0") => provider(
                "helm",
                version,
                &format!("kubernetes {{\n{block}\n}}"),
                chart,
            ),
            Self::Helm(version) => provider(
                "helm",
                version,
                &format!(
                    "kubernetes = {{\n{}\n}}",
                    block.replace("exec {", "exec = {")
                ),
                chart,
            ),
            Self::Backend => format!(
                "terraform {{\nbackend \"kubernetes\" {{\nsecret_suffix = \"x\"\n{block}\n}}\n}}\n"
            ),
        }
    }
}

/// A kubeconfig with a context for each user, of which the first is current.
fn kubeconfig(lab: &Lab, file: &str, users: &[(&str, Value)]) -> String {
    let cluster = json!({"server": lab.cluster().url(), "certificate-authority-data": lab.cluster().ca_base64()});
    let contexts: Vec<_> = users
        .iter()
        .map(|(name, _)| json!({"name": name, "context": {"cluster": "lab", "user": name}}))
        .collect();
    let entries: Vec<_> = users
        .iter()
        .map(|(name, user)| json!({"name": name, "user": user}))
        .collect();
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": users[0].0,
        "clusters": [{"name": "lab", "cluster": cluster}], "contexts": contexts, "users": entries,
    });
    lab.write(file, config.to_string())
}

/// A file that holds a plugin's answer for this user.
fn answer(lab: &Lab, user: &str) -> String {
    let status = json!({"token": lab.cluster().token(user)});
    let answer = json!({"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status});
    lab.write(format!("{user}.json"), answer.to_string())
}

/// Two with tokens, then one each with a certificate, a token file and a plugin.
fn kubeconfigs(lab: &Lab) -> [String; 5] {
    let cluster = lab.cluster();
    let with_token = |name| (name, json!({"token": cluster.token(name)}));
    let (certificate, key) = cluster.client_certificate("file-certificate");
    lab.write("files/user.crt", certificate);
    lab.write("files/user.key", key);
    lab.write("files/token", cluster.token("token-file"));
    let first = kubeconfig(
        lab,
        "first",
        &[with_token("first"), with_token("other-context")],
    );
    let second = kubeconfig(lab, "second", &[with_token("second")]);
    let certified = kubeconfig(
        lab,
        "files/certified",
        &[(
            "file-certificate",
            json!({"client-certificate": "user.crt", "client-key": "user.key"}),
        )],
    );
    let token_file = kubeconfig(
        lab,
        "files/token-file",
        &[("token-file", json!({"tokenFile": "token"}))],
    );
    let plugin = kubeconfig(
        lab,
        "plugin",
        &[(
            "file-exec",
            json!({"exec": {"apiVersion": API_VERSION, "command": "cat", "args": [answer(lab, "file-exec")]}}),
        )],
    );
    kubeconfig(
        lab,
        &lab.home().join(".kube/config").to_string_lossy(),
        &[with_token("home")],
    );
    [first, second, certified, token_file, plugin]
}

fn cases(lab: &Lab) -> Vec<Case> {
    let cluster = lab.cluster();
    let [first, second, certified, token_file, plugin] = kubeconfigs(lab);
    let ca = format!("cluster_ca_certificate = {:?}\n", cluster.ca_pem());
    let host = format!("host = \"{}\"\n{ca}", cluster.url());
    let token = format!("token = \"{}\"\n", cluster.token("token"));
    let pod_token = format!("token = \"{}\"\n", lab.pod_cluster().token("token"));
    let exec = format!(
        "exec {{\napi_version = \"{API_VERSION}\"\ncommand = \"cat\"\nargs = [\"{}\"]\n}}\n",
        answer(lab, "exec")
    );
    let (certificate, key) = cluster.client_certificate("client_certificate");
    let certificate = format!("client_certificate = {certificate:?}\nclient_key = {key:?}\n");
    let path = |file: &str| format!("config_path = \"{file}\"\n");
    let paths = format!(
        "config_paths = [\"{}\", \"{second}\", \"{first}\"]\n",
        lab.path("absent").display()
    );

    let variable_token = || ("KUBE_TOKEN", cluster.token("KUBE_TOKEN"));
    let variable_path = |file: &str| ("KUBE_CONFIG_PATH", file.to_owned());
    let case = |name, parts: &[&str], variables: &[(&'static str, String)]| Case {
        name,
        block: parts.concat(),
        variables: variables.to_vec(),
        in_pod: false,
    };
    let in_pod = |case| Case {
        in_pod: true,
        ..case
    };
    #[rustfmt::skip]
    let cases = vec![
        case("token and KUBE_TOKEN", &[&host, &token], &[variable_token()]),
        case("exec", &[&host, &exec], &[]),
        case("exec and token", &[&host, &exec, &token], &[]),
        case("config_path and KUBE_CONFIG_PATHS", &[&path(&first)], &[("KUBE_CONFIG_PATHS", second.clone())]),
        case("config_paths and KUBE_CONFIG_PATHS", &[&paths], &[("KUBE_CONFIG_PATHS", first.clone())]),
        in_pod(case("host and token in a pod", &[&host, &token], &[])),
        case("host alone", &[&host], &[]),
        case("an empty token and KUBE_TOKEN", &[&host, "token = \"\"\n"], &[variable_token()]),
        case("exec and KUBE_TOKEN", &[&host, &exec], &[variable_token()]),
        case("certificate and token", &[&host, &certificate, &token], &[]),
        case("certificate and exec", &[&host, &certificate, &exec], &[]),
        case("everything from variables", &[], &[("KUBE_HOST", cluster.url()), ("KUBE_CLUSTER_CA_CERT_DATA", cluster.ca_pem()), variable_token()]),
        case("config_path and token", &[&path(&first), &token], &[]),
        case("config_path and exec", &[&path(&first), &exec], &[]),
        case("config_path and KUBE_CONFIG_PATH", &[&path(&first)], &[variable_path(&second)]),
        case("exec and KUBE_CONFIG_PATH", &[&host, &exec], &[variable_path(&first)]),
        case("token and a kubeconfig's certificate", &[&host, &token], &[variable_path(&certified)]),
        case("token and a kubeconfig's token file", &[&path(&token_file), &token], &[]),
        case("a kubeconfig's token file", &[&path(&token_file)], &[]),
        case("a kubeconfig's plugin", &[&path(&plugin)], &[]),
        case("config_context", &[&path(&first), "config_context = \"other-context\"\n"], &[]),
        case("KUBE_CTX_AUTH_INFO", &[&path(&first)], &[("KUBE_CTX_AUTH_INFO", "other-context".to_owned())]),
        case("a context that is not there", &[&path(&first), "config_context = \"gone\"\n"], &[]),
        case("KUBECONFIG", &[], &[("KUBECONFIG", first.clone())]),
        in_pod(case("KUBECONFIG in a pod", &[], &[("KUBECONFIG", first.clone())])),
        in_pod(case("exec with no host in a pod", &[&exec], &[])),
        in_pod(case("token with no host in a pod", &[&pod_token], &[])),
        in_pod(case("CA and token with no host in a pod", &[&ca, &token], &[])),
        in_pod(case("a missing config_path in a pod", &[&path("absent")], &[])),
    ];
    cases
}
