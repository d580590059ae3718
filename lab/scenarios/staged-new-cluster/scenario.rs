//! One `--staged` apply creates an EKS cluster and a manifest in it.

use std::sync::Mutex;

use serde_json::{Value, json};
use tflatch_lab::{FirewallKind, Lab, Outcome, RUNNER_ADDRESS, Request, Response};

const SETTINGS: &str = "/api/v1/namespaces/default/configmaps/settings";

/// The cluster does not admit its creator, and a manifest needs the API server to be planned.
pub(crate) fn with_its_access_entry(lab: &Lab) {
    let policies = Mutex::default();
    lab.serve("eks.us-east-1.amazonaws.com", move |request| {
        access_policies(request, &policies)
    });
    let staged = apply(lab, &[]);
    let (first, _) = (staged.passes().stdout)
        .split_once("Apply complete!")
        .expect("an apply");
    assert!(first.contains("aws_eks_access_policy_association.runner: Creation complete"));
    assert!(
        lab.cluster()
            .call("GET", SETTINGS, &Value::Null)
            .is_success()
    );
}

/// There is no firewall to open until the first stage has created it.
pub(crate) fn is_leased_between_the_stages(lab: &Lab) {
    let text = lab.read("main.tf");
    let at = |start| text.find(start).expect("a block");
    let grants = at(r#"data "aws_caller_identity""#)..at(r#"data "aws_eks_cluster_auth""#);
    lab.edit("main.tf", &text[grants], "");
    lab.edit("main.tf", "permissions = false", "permissions = true");
    lab.edit("main.tf", "0.0.0.0/0", "192.0.2.0/24");
    let firewall = lab.firewall(FirewallKind::Eks, "prod", &["192.0.2.0/24"]);
    firewall.state().is_in_moto = true;

    let staged = apply(lab, &["--open", "auto"]);
    let (_, after_first) = (staged.passes().stderr)
        .split_once("stage 1 of 2")
        .expect("a first stage");
    assert!(
        after_first.contains(&format!("added {RUNNER_ADDRESS}")),
        "{staged}"
    );
    assert!(
        lab.cluster()
            .call("GET", SETTINGS, &Value::Null)
            .is_success()
    );
    assert_eq!(firewall.state().ranges(), ["192.0.2.0/24"]);
}

fn apply(lab: &Lab, flags: &[&str]) -> Outcome {
    let runner = lab.runner().untraced();
    let runner = runner.envs(lab.aws().user("deployer").env());
    runner.init().passes();
    let command = ["--", "terraform", "apply", "-auto-approve", "-no-color"];
    runner.tflatch(&[&["run", "--staged"], flags, &command].concat())
}

/// `AssociateAccessPolicy` and `ListAssociatedAccessPolicies`, which moto lacks.
fn access_policies(request: &Request, policies: &Mutex<Vec<Value>>) -> Option<Response> {
    request.path.strip_suffix("/access-policies")?;
    let mut policies = policies.lock().expect("no panic");
    let reply = if request.method == "POST" {
        let given = request.json();
        policies.push(json!({
            "policyArn": given["policyArn"], "accessScope": given["accessScope"],
            "associatedAt": 0, "modifiedAt": 0,
        }));
        json!({ "associatedAccessPolicy": policies.last() })
    } else {
        json!({ "associatedAccessPolicies": *policies })
    };
    Some(Response::json(200, &reply))
}
