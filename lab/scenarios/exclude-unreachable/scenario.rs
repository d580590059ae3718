//! `--exclude unreachable` leaves a file share out only if this machine cannot reach it.

use serde_json::json;
use tflatch_lab::{Azure, Lab, Outcome, RUNNER_ADDRESS, Runner};

const ACCOUNT: &str = "Microsoft.Storage/storageAccounts/labhomes";

pub(crate) fn keeps_what_a_lease_opens(lab: &Lab) {
    let runner = closed(lab, "192.0.2.10");
    plan(&runner, &[])
        .exits(0)
        .says("left out: azurerm_storage_share.homes");
    keeps_the_share(&plan(&runner, &["--open", "auto"]));
}

pub(crate) fn keeps_what_the_list_admits(lab: &Lab) {
    let runner = closed(lab, &RUNNER_ADDRESS.to_string());
    keeps_the_share(&plan(&runner, &[]));

    // With no credential nothing can be tested, and the IP address decides.
    let dry_run = |runner: &Runner| plan(&runner.without("ARM_CLIENT_SECRET"), &["--dry-run"]);
    let looked_up = dry_run(&runner);
    assert!(!looked_up.passes().contains("left out") && !looked_up.contains("could not be tested"));
    let unknown = dry_run(&runner.env("TFLATCH_IP_LOOKUP", "http://127.0.0.1:1"));
    assert!(!unknown.says("could not be tested").contains("left out"));
}

/// The account allows only `listed`, and the share has a pending change.
fn closed<'lab>(lab: &'lab Lab, listed: &str) -> Runner<'lab> {
    let runner = lab.runner().untraced();
    let runner = runner.envs(lab.azure().service_principal("deployer").env());
    lab.edit("main.tf", "192.0.2.10", listed);
    runner.apply().passes();
    lab.edit("main.tf", "Allow", "Deny");
    lab.edit("main.tf", "= 100", "= 200");
    let rules = json!({ "properties": { "networkAcls": { "defaultAction": "Deny" } } });
    lab.azure().set(&Azure::id(ACCOUNT), &rules);
    runner
}

fn plan(runner: &Runner, flags: &[&str]) -> Outcome {
    let command = ["--", "terraform", "plan", "-detailed-exitcode"];
    runner.tflatch(&[&["run", "--exclude", "unreachable"], flags, &command].concat())
}

#[track_caller]
fn keeps_the_share(plan: &Outcome) {
    plan.exits(2).says("100 -> 200");
    assert!(!plan.contains("left out"), "{plan}");
}
