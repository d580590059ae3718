//! In a CI pod, a provider with no host of its own turns to the cluster that runs the pod.
//!
//! Provider 1.10, which sends the pod's token even to a configured host, is not packaged.

use serde_json::json;
use tflatch_lab::Lab;

const RULE: &str = "implicit-cluster";

/// The provider has not read `KUBECONFIG` since version 2.
pub(crate) fn kubeconfig_is_ignored(lab: &Lab) {
    let kubeconfig = apply_from_a_laptop(lab);
    let pod = lab.runner().in_pod().env("KUBECONFIG", kubeconfig);
    pod.check(&[]).finds("note", RULE);

    let failure = pod.plan();
    failure.fails_with(r#"User "system:serviceaccount:default:atlantis" cannot get resource"#);
    pod.explains(&failure, RULE, r#"provider "kubernetes""#);
    assert!(lab.cluster().visitors().is_empty());
}

/// The incident's own error: the right token, shown to a cluster that does not know it.
pub(crate) fn token_goes_to_the_pods_cluster(lab: &Lab) {
    apply_from_a_laptop(lab);
    configure(lab, &[("token", &lab.cluster().token("deployer"))]);
    let pod = lab.runner().in_pod();
    pod.check(&[]).finds("note", RULE);

    let failure = pod.plan();
    failure.fails_with("Error: Unauthorized");
    pod.explains(&failure, RULE, r#"provider "kubernetes""#);
    assert_eq!(lab.pod_cluster().visits()[0].status, 401);
    assert!(lab.cluster().visitors().is_empty());
}

/// From 1.11 on, a configured host and token win.
pub(crate) fn host_and_token_win(lab: &Lab) {
    let cluster = lab.cluster();
    let settings = [
        ("host", &*cluster.url()),
        ("cluster_ca_certificate", &cluster.ca_pem()),
        ("token", &cluster.token("deployer")),
    ];
    configure(lab, &settings);
    let newest = lab.read("main.tf");
    let oldest = newest
        .replace("3.1.0", "1.11.0")
        .replace("_v1", "")
        .replace("  token", "  load_config_file = false\n  token");

    for (folder, configuration) in [
        ("newest", newest),
        ("oldest", oldest.replace(r#"= "settings""#, r#"= "old""#)),
    ] {
        lab.write(format!("{folder}/main.tf"), configuration);
        let pod = lab.runner().in_pod().dir(folder);
        pod.apply().passes();
        assert_eq!(cluster.visitors(), ["deployer"]);
        pod.check(&[])
            .is_silent_on(RULE)
            .is_silent_on("pod-identity-override");
    }
}

fn apply_from_a_laptop(lab: &Lab) -> String {
    let cluster = lab.cluster();
    let user = json!({ "token": cluster.token("deployer") });
    let kubeconfig = lab.write("kubeconfig", cluster.kubeconfig(&user));
    lab.runner()
        .env("KUBE_CONFIG_PATH", &kubeconfig)
        .apply()
        .passes();
    assert_eq!(cluster.visitors(), ["deployer"]);
    kubeconfig
}

fn configure(lab: &Lab, arguments: &[(&str, &str)]) {
    let lines: Vec<_> = arguments
        .iter()
        .map(|(name, value)| format!("  {name} = {value:?}"))
        .collect();
    lab.edit(
        "main.tf",
        r#""kubernetes" {}"#,
        &format!("\"kubernetes\" {{\n{}\n}}", lines.join("\n")),
    );
}
