//! What tflatch cannot see beforehand: a call that goes round the stand-in, and values known later.

use std::net::Ipv4Addr;

use tflatch_lab::{Backend, Environment, Job, Lab, Outcome};

const A: Ipv4Addr = Job::address(0);
const HOMES: &str = include_str!("../../src/pipeline/files/homes.tf");

pub(crate) fn an_unseen_apply_does_not_remove_the_backends_rule(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["state.tf"]);
    let (job, before) = (dev.job("a", A), dev.state());
    let script = "terraform state list && $REAL apply -auto-approve -var-file=dev.tfvars";
    dev.has_refused(&run_script(&job, "--open auto", script), &before);
}

pub(crate) fn an_unseen_apply_copies_a_named_firewalls_list(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Local, &["homes.tf", "copy.tf"]);
    dev.declare(
        "copy",
        "azurerm_storage_account.homes.network_rules[0].ip_rules",
    );
    let script = "$REAL apply -auto-approve -var-file=dev.tfvars";
    let apply = run_script(&dev.job("a", A), &dev.open("homes"), script);
    dev.is_left_by(apply.says("devcopy: removed"), &[]);
}

pub(crate) fn a_computed_list_is_no_reason_to_refuse(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["state.tf"]);
    dev.append(
        "main.tf",
        r#"resource "terraform_data" "office" { input = ["203.0.113.20"] }"#,
    );
    dev.declare("state", "terraform_data.office.output");
    let job = dev.job("office", Environment::OFFICE);
    let apply = job.start_with(&[], "terraform apply -auto-approve -var-file=dev.tfvars");
    dev.is_left_by(&apply.wait(), &[]);
}

pub(crate) fn a_new_instance_gets_its_name_during_the_apply(lab: &Lab) {
    let dev = Environment::new(lab, "dev", Backend::Local);
    let site = HOMES.replace(
        "${var.env}homes",
        "dev${substr(terraform_data.suffix.id, 0, 6)}",
    );
    dev.write(
        "site/main.tf",
        &format!("{site}\nvariable \"env\" {{}}\nresource \"terraform_data\" \"suffix\" {{}}\n"),
    );
    dev.append(
        "main.tf",
        "module \"site\" {\n source = \"./site\"\n count = 1\n env = var.env\n}",
    );
    dev.deploy();
    dev.edit("main.tf", "count = 1", "count = 2");
    let apply = dev.job("a", A).apply().wait();
    dev.is_left_by(apply.says("3 added"), &[]);
}

/// Runs a script in which `$REAL` is Terraform's absolute path.
fn run_script(job: &Job, flags: &str, script: &str) -> Outcome {
    let line = format!("REAL=$(command -v terraform) exec tflatch run {flags} -- sh -c '{script}'");
    job.runner.run("sh", &["-c", &line])
}
