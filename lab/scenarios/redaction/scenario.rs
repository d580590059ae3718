//! Runs that write secrets under names that give nothing away, and then read them back.
//!
//! Every run's trace log is searched for leaks after `tflatch redact`. These scenarios give that
//! search something to find, and add the plan and the state.

use serde_json::json;
use tflatch_lab::{Lab, Runner};

pub(crate) fn kubernetes_3(lab: &Lab) {
    kubernetes(lab);
}

pub(crate) fn kubernetes_2(lab: &Lab) {
    lab.edit("kubernetes/main.tf", "3.1.0", "2.15.0");
    kubernetes(lab);
}

fn kubernetes(lab: &Lab) {
    let cluster = lab.cluster();
    let (certificate, key) = cluster.client_certificate("deployer");
    let runner = lab.runner().dir("kubernetes").envs([
        ("KUBE_HOST", cluster.url()),
        ("KUBE_CLUSTER_CA_CERT_DATA", cluster.ca_pem()),
        ("KUBE_CLIENT_CERT_DATA", certificate),
        ("KUBE_CLIENT_KEY_DATA", key),
        ("KUBE_TOKEN", cluster.token("deployer")),
    ]);
    write_and_change(&runner);
}

pub(crate) fn vault(lab: &Lab) {
    let runner = lab.runner().dir("vault").envs(lab.vault().env());
    write_and_change(&runner.env("TERRAFORM_VAULT_LOG_BODY", "true"));
}

pub(crate) fn aws(lab: &Lab) {
    let deployer = lab.aws().user("deployer");
    write_and_change(&lab.runner().dir("aws").envs(deployer.env()));
}

fn write_and_change(runner: &Runner) {
    let with_new_secrets = || {
        let new = || runner.lab().secret("");
        let secrets = json!({ "a": new(), "b": new(), "c": new(), "d": new() });
        runner.var("secrets", secrets.to_string())
    };
    with_new_secrets().apply().passes();
    let runner = with_new_secrets();
    runner.plan().passes();
    runner.show_plan();
    runner.apply_saved().passes();
    runner.redacts_json("plan.json");
    runner.redacts_json("terraform.tfstate");
}
