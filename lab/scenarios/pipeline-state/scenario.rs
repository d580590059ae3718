//! An apply that blocks its own runner still saves its state, or is refused before it starts.

use std::net::Ipv4Addr;
use std::sync::Once;

use serde_json::{Value, json};
use tflatch_lab::{Azure, Backend, Environment, Job, Lab, Node, Outcome, Pause};

const A: Ipv4Addr = Job::address(0);
const MARKER: &str = r#"resource "terraform_data" "marker" {}"#;

pub(crate) fn an_apply_closes_the_state_account(lab: &Lab) {
    let dev = about_to_close(lab, "state");
    let apply = dev.job("a", A).apply().wait();
    is_closed_by(lab, &dev, "state", &apply);
}

pub(crate) fn a_saved_plan_closes_the_state_account(lab: &Lab) {
    let dev = about_to_close(lab, "state");
    let job = dev.job("a", A);
    job.plan().wait().passes();
    let apply = job.apply_plan_of(&job).wait();
    is_closed_by(lab, &dev, "state", &apply);
}

pub(crate) fn a_plan_made_without_tflatch_closes_the_state_account(lab: &Lab) {
    let dev = about_to_close(lab, "state");
    let (job, before) = (dev.job("a", A), dev.state());
    job.plan_bare();
    let apply = job.apply_plan_of(&job).wait();
    if apply.code == Some(125) {
        dev.has_refused(&apply, &before);
    } else {
        is_closed_by(lab, &dev, "state", &apply);
    }
}

pub(crate) fn an_apply_closes_an_account_and_edits_its_share(lab: &Lab) {
    let dev = about_to_close(lab, "homes");
    dev.edit("homes.tf", "= 100", "= 200");
    let apply = dev.job("a", A).apply().wait();
    is_closed_by(lab, &dev, "homes", &apply);
}

pub(crate) fn an_apply_creates_a_closed_account_and_its_share(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    dev.add("homes.tf");
    dev.write("marker.tf", MARKER);
    let apply = dev.job("a", A).apply().wait();
    is_closed_by(lab, &dev, "homes", &apply);
}

/// The office is on the list, so its plan knows of no lease.
pub(crate) fn a_plan_from_the_office_edits_the_state_accounts_list(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["state.tf"]);
    dev.declare("state", r#"["203.0.113.20", "203.0.113.21"]"#);
    dev.write("marker.tf", MARKER);
    let (office, before) = (dev.job("office", Environment::OFFICE), dev.state());
    office.plan().wait().passes();
    let apply = dev.job("a", A).apply_plan_of(&office).wait();
    if apply.code == Some(125) {
        dev.has_refused(&apply, &before);
    } else {
        dev.is_left_by(&apply, &[("state", &["203.0.113.20", "203.0.113.21"])]);
        dev.has_saved("marker");
    }
}

pub(crate) fn the_state_and_its_lock_are_recovered(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    dev.edit("homes.tf", "= 100", "= 200");
    dev.write("marker.tf", MARKER);
    remove_the_rule_as_the_state_is_saved(lab, &dev, None);
    let job = dev.job("a", A);
    job.apply().wait().says("Failed to save state");
    dev.is_left_with(&[]);
    dev.has_saved("marker");
}

/// Someone breaks the lock and applies once, so the serial alone does not tell which is newer.
pub(crate) fn a_newer_state_is_never_overwritten(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    dev.write("marker.tf", MARKER);
    let mut newer = dev.state();
    newer["serial"] = (newer["serial"].as_u64().expect("it has one") + 1).into();
    newer["outputs"] = json!({ "newer": { "value": true, "type": "bool" } });
    remove_the_rule_as_the_state_is_saved(lab, &dev, Some(newer.clone()));
    let job = dev.job("a", A);
    job.apply().wait().fails_with("Failed to save state");
    assert_eq!(dev.state(), newer);
    let errored = job.folder.join("errored.tfstate");
    assert!(lab.read(&errored).contains("marker"));
    std::fs::remove_file(errored).expect("it was read");
    dev.is_left_with(&[]);
}

/// A lock that a live run holds is not tflatch's to break.
pub(crate) fn another_runs_lock_is_left_alone(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    let (office, job) = (dev.job("office", Environment::OFFICE), dev.job("a", A));
    let pause = Pause::default();
    let waits = format!(
        "resource \"terraform_data\" \"marker\" {{\n  provisioner \"local-exec\" {{ command = {:?} }}\n}}\n",
        pause.command()
    );
    lab.write(office.folder.join("marker.tf"), waits);
    let first = office
        .runner
        .start("terraform", &["apply", "-auto-approve"])
        .pauses_at(&pause);
    let lock = dev.lock().expect("the apply holds one");
    job.apply()
        .wait()
        .fails_with("Error acquiring the state lock");
    assert_eq!(dev.lock(), Some(lock));
    drop(pause);
    dev.is_left_by(&first.wait(), &[]);
    dev.has_saved("marker");
}

/// Only the cluster's pods can reach the backend, so nothing may ask for the state before the tunnel is up.
pub(crate) fn the_backend_is_behind_a_tunnel(lab: &Lab) {
    let node = lab.node();
    let dev = Environment::new(lab, "dev", Backend::Azure);
    let list = format!(r#"["203.0.113.20", "{}"]"#, Node::PODS);
    dev.add("homes.tf");
    dev.declare("homes", &list);
    // A name that only the state knows.
    dev.write(
        "name.tf",
        r#"resource "terraform_data" "name" { input = "homes" }"#,
    );
    dev.edit("homes.tf", "}homes", "}${terraform_data.name.output}");
    dev.deploy();
    set_list(lab.azure(), &dev.id("state"), Node::PODS);

    let job = dev.job("a", A);
    let user = json!({ "token": node.cluster.token("deployer") });
    let kubeconfig = lab.write("kubeconfig", node.cluster.kubeconfig(&user));
    let host = "devstate.blob.core.windows.net";
    lab.requests(host);
    let flags = [
        "--tunnel",
        "--host",
        host,
        "--kubeconfig",
        &kubeconfig,
        "--namespace",
        &node.namespace(),
    ];
    let plan = job.start_with(&flags, "terraform plan").wait();
    let seen = lab.requests(host);
    assert!(
        !seen.is_empty() && seen.iter().all(|it| it.response.status != 403),
        "the backend refused a request of\n{plan}"
    );
    plan.passes();
}

/// An account that is open, and an edit that closes it.
fn about_to_close<'lab>(lab: &'lab Lab, account: &str) -> Environment<'lab> {
    let (dev, file) = (
        Environment::new(lab, "dev", Backend::Azure),
        format!("{account}.tf"),
    );
    dev.add(&file);
    dev.edit(&file, "Deny", "Allow");
    dev.deploy();
    dev.edit(&file, "Allow", "Deny");
    dev.write("marker.tf", MARKER);
    dev
}

#[track_caller]
fn is_closed_by(lab: &Lab, dev: &Environment, account: &str, apply: &Outcome) {
    dev.is_left_by(apply, &[]);
    dev.has_saved("marker");
    let account = lab.azure().get(&dev.id(account)).unwrap_or_default();
    assert_eq!(
        account["properties"]["networkAcls"]["defaultAction"],
        "Deny"
    );
}

fn remove_the_rule_as_the_state_is_saved(lab: &Lab, dev: &Environment, newer: Option<Value>) {
    let (azure, id, blob, once) = (
        lab.azure().clone(),
        dev.id("state"),
        dev.blob(),
        Once::new(),
    );
    lab.serve("devstate.blob.core.windows.net", move |request| {
        if request.method == "PUT" && request.query.is_empty() {
            once.call_once(|| {
                set_list(&azure, &id, &Environment::OFFICE.to_string());
                if let Some(newer) = &newer {
                    azure.put_blob(&blob, newer.to_string());
                }
            });
        }
        None
    });
}

fn set_list(azure: &Azure, id: &str, range: &str) {
    let rules = json!({ "ipRules": [{ "value": range }] });
    azure.set(id, &json!({ "properties": { "networkAcls": rules } }));
}
