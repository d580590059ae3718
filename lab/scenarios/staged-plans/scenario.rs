//! How `--staged` plans, asks and applies, with a `terraform_data` in the place of a cluster.

use serde_json::Value;
use tflatch_lab::{Lab, Outcome, Runner};

const PLAN: &str = "plan -out reviewed -detailed-exitcode";
const APPLY: &str = "apply -auto-approve";

pub(crate) fn separate_plan_and_apply_jobs(lab: &Lab) {
    let runner = runner(lab, &lab.runner());
    let job = |command: &str, code: i32, more: bool| {
        let outcome = staged(&runner, "--stage-status status.env -- terraform", command);
        outcome.exits(code);
        assert_eq!(lab.read("status.env"), format!("more_stages={more}\n"));
        outcome
    };
    let first = job(PLAN, 2, true);
    first.says("terraform_data.cluster will be created");
    assert!(!first.contains("terraform_data.unrelated"));
    assert!(!lab.path("terraform.tfstate").exists());
    job("apply reviewed", 0, true)
        .says("2 added")
        .says("plan again");

    let rest = job(PLAN, 2, false);
    assert!(!rest.contains("No changes") && !rest.contains("targeting"));
    job("apply reviewed", 0, false).says("2 added");
    assert_eq!(release(lab), "1");
    job(PLAN, 0, false).says("No changes");

    // A pipeline may have no review, so a replacement is not saved unasked either.
    let renamed = runner.var("name", "prod-2");
    staged(&renamed, "-- terraform", "plan -out renamed")
        .exits(125)
        .says("would replace terraform_data.cluster");
    assert!(!lab.path("renamed").exists());
    staged(&renamed, "--force -- terraform", "plan -out renamed").passes();
    staged(&renamed, "-- terraform", "apply renamed")
        .passes()
        .says("1 destroyed");
}

pub(crate) fn moved_removed_and_import_blocks(lab: &Lab) {
    moves(lab, &lab.runner(), "-- terraform");
}

pub(crate) fn moved_removed_and_import_blocks_on_tofu(lab: &Lab) {
    moves(lab, &lab.runner().tofu(), "-- tofu");
}

fn moves(lab: &Lab, base: &Runner, program: &str) {
    let runner = runner(lab, base);
    staged(&runner, program, APPLY).passes();
    let rename = |kind: &str, old: &str| {
        lab.edit("main.tf", &format!("\"{old}\" {{"), "\"renamed\" {");
        let block = format!("moved {{\nfrom = {kind}.{old}\nto = {kind}.renamed\n}}\n");
        lab.write(format!("{old}.tf"), block);
    };
    rename("terraform_data", "unrelated");
    staged(&runner.var("release", "2"), program, APPLY).passes();
    assert_eq!(release(lab), "2");

    // This one's provider cannot connect in the first stage.
    rename("kubernetes_config_map_v1", "settings");
    lab.edit("main.tf", r#"resource "terraform_data" "renamed" {}"#, "");
    lab.write(
        "unrelated.tf",
        r#"removed {
          from = terraform_data.renamed
          lifecycle { destroy = false }
        }
        import {
          to = terraform_data.imported
          id = "existing"
        }
        resource "terraform_data" "imported" {}"#,
    );
    staged(&runner.var("release", "3"), program, APPLY)
        .passes()
        .says("1 imported, 0 added, 1 changed, 0 destroyed");
    assert_eq!(release(lab), "3");
}

pub(crate) fn an_early_stage_destroys_only_when_asked(lab: &Lab) {
    let runner = runner(lab, &lab.runner());
    staged(&runner, "-- terraform", APPLY).passes();
    let temporary = lab.path("temporary");
    std::fs::create_dir(&temporary).expect("a folder");
    let runner = runner.env("TMPDIR", &temporary).var("release", "2");

    // Alice's grant can wait for the last stage. The variables reach the stage's plan.
    let runner = runner.env("TF_CLI_ARGS_apply", r#"-var 'members=["bob"]'"#);
    let swap = staged(
        &runner,
        "-- terraform",
        "apply -auto-approve -var release=3",
    );
    swap.passes()
        .says("Resources: 1 added, 1 changed, 0 destroyed")
        .says("Resources: 0 added, 1 changed, 1 destroyed");
    assert_eq!(release(lab), "3");

    let renamed = runner.var("name", "prod-2");
    staged(&renamed, "-- terraform", APPLY).exits(125);
    let asked = "yes yes | tflatch run --staged -- terraform apply";
    (renamed.without("TF_INPUT").run("sh", &["-c", asked]))
        .passes()
        .says("Enter a value")
        .says("1 destroyed");
    staged(&runner.var("name", "prod-3"), "--force -- terraform", APPLY)
        .passes()
        .says("1 destroyed");
    let files = runner.run("find", &["temporary", "-name", "tflatch*"]);
    assert_eq!(files.passes().stdout, "");
}

fn runner<'lab>(lab: &Lab, base: &Runner<'lab>) -> Runner<'lab> {
    let cluster = lab.cluster();
    let runner = (base.untraced())
        .var("host", cluster.url())
        .var("ca", cluster.ca_pem())
        .var("token", cluster.token("deployer"));
    runner.init().passes();
    runner
}

fn staged(runner: &Runner, program: &str, command: &str) -> Outcome {
    let line = format!("run --staged {program} {command}");
    runner.tflatch(&line.split(' ').collect::<Vec<_>>())
}

fn release(lab: &Lab) -> Value {
    let path = "/api/v1/namespaces/default/configmaps/settings";
    lab.cluster().call("GET", path, &Value::Null).value()["data"]["release"].take()
}
