//! What `check` and `explain` say of a plan or a run that had a lease, or needed one.

use std::thread;
use std::time::Duration;

use serde_json::json;
use tflatch_lab::{Azure, Lab, RUNNER_ADDRESS, Response, Runner};

pub(crate) fn a_plan_is_judged_without_its_lease(lab: &Lab) {
    let runner = signed_in(lab);
    runner.apply().passes();
    lab.edit("main.tf", "Allow", "Deny");
    set_action(lab, "labhomes", "Deny");
    let ip = RUNNER_ADDRESS.to_string();
    let plan = || {
        runner.tflatch(&[
            "run",
            "--open",
            "auto",
            "--",
            "terraform",
            "plan",
            "-out",
            Runner::PLAN,
        ])
    };
    plan().passes().says("added");
    runner
        .check_plan(&["--ip", &ip])
        .finds("error", "firewall-lockout");
    runner
        .check(&["--plan", Runner::PLAN, "--ip", &ip])
        .finds("error", "firewall-lockout");
    runner.check_plan(&[]).finds("note", "firewall-lockout");
    runner.check_plan(&["--ip", "192.0.2.10"]).is_clean();

    // The lease's override file is still there while a wrapped script checks.
    let check =
        format!("terraform plan -out saved >/dev/null && tflatch check --plan saved --ip {ip}");
    runner
        .tflatch(&["run", "--open", "auto", "--", "sh", "-c", &check])
        .exits(1)
        .says("firewall-lockout");

    lab.edit("main.tf", "192.0.2.10", &ip);
    plan().passes();
    runner.check_plan(&["--ip", &ip]).is_clean();
}

pub(crate) fn a_refused_run_is_not_told_to_do_what_it_did(lab: &Lab) {
    let runner = signed_in(lab).dir("backend");
    set_action(lab, "labstate", "Deny");
    lab.serve("management.azure.com", |request| {
        let error = json!({ "error": { "code": "AuthorizationFailed", "message": "The client may not write." } });
        (request.method == "PATCH").then(|| Response::json(403, &error))
    });
    let init = runner.tflatch(&["run", "--open", "auto", "--", "terraform", "init"]);
    init.fails_with("why the run was refused")
        .says("--name labstate")
        .says("labstate.blob.core")
        .says("`--open azure-storage:");
    assert!(
        !init.contains("--open auto") && !init.contains("STORAGE"),
        "{init}"
    );
}

pub(crate) fn an_unsaved_state_and_its_lock_are_named(lab: &Lab) {
    let runner = signed_in(lab).dir("backend");
    set_action(lab, "labstate", "Allow");
    runner.init().passes();
    let apply = thread::scope(|scope| {
        let apply = scope.spawn(|| runner.apply());
        while !lab.path("backend/started").exists() && !apply.is_finished() {
            thread::sleep(Duration::from_millis(50));
        }
        set_action(lab, "labstate", "Deny");
        lab.write("backend/closed", "");
        apply.join().expect("the apply ends")
    });
    assert!(lab.path("backend/errored.tfstate").exists(), "{apply}");
    let explained = runner.stdin(apply.output()).tflatch(&["explain"]);
    explained
        .says("`terraform state push errored.tfstate`")
        .says("`terraform force-unlock ")
        .says("--name labstate");
}

fn signed_in(lab: &Lab) -> Runner<'_> {
    lab.runner()
        .untraced()
        .envs(lab.azure().service_principal("deployer").env())
}

fn set_action(lab: &Lab, name: &str, action: &str) {
    let id = Azure::id(&format!("Microsoft.Storage/storageAccounts/{name}"));
    lab.azure().set(
        &id,
        &json!({ "location": "westeurope", "properties": { "networkAcls": { "defaultAction": action } } }),
    );
}
