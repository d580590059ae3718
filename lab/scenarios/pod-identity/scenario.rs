//! In a CI pod, a provider with no host of its own turns to the cluster that runs the pod.

use serde_json::json;
use tflatch_lab::Lab;

/// The provider has not read `KUBECONFIG` since version 2.
pub(crate) fn kubeconfig_is_ignored(lab: &Lab) {
    let cluster = lab.cluster();
    let kubeconfig = lab.write(
        "kubeconfig",
        cluster.kubeconfig(&json!({ "token": cluster.token("deployer") })),
    );
    lab.runner()
        .env("KUBE_CONFIG_PATH", &kubeconfig)
        .apply()
        .passes();
    assert_eq!(cluster.visitors(), ["deployer"]);

    let pod = lab.runner().in_pod().env("KUBECONFIG", &kubeconfig);
    pod.plan()
        .fails_with(r#"User "system:serviceaccount:default:atlantis" cannot get resource"#);
    assert!(cluster.visitors().is_empty());
}
