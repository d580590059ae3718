//! A Makefile or Terragrunt chooses the environment, the variables and the folders.

use std::fs;
use std::net::Ipv4Addr;

use tflatch_lab::{Backend, Environment, Job, Lab, Wrapper};

const A: Ipv4Addr = Job::address(0);
const EDITED: &[(&str, &[&str])] = &[("homes", &["203.0.113.20", "203.0.113.21"])];

pub(crate) fn make_initialises_another_environment(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    let prod = dev.duplicate("prod");
    dev.share_repository_with(&prod, Wrapper::Make);
    edit_the_list_and_the_share(&dev);
    let job = dev.job_with(Wrapper::Make, "a", A);
    let apply = job.apply().wait();
    assert_eq!(prod.writes(), [], "after\n{apply}");
    dev.is_left_by(&apply, EDITED);
}

pub(crate) fn make_writes_each_firewall_once_to_open_and_once_to_close(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    dev.edit("homes.tf", "= 100", "= 200");
    let (job, before) = (dev.job_with(Wrapper::Make, "a", A), dev.writes().len());
    fs::remove_dir_all(job.folder.join(".terraform")).expect("it was copied");
    dev.is_left_by(&job.start("make init plan apply-plan ENV=dev").wait(), &[]);
    let mut written: Vec<_> = dev.writes().drain(before..).map(|write| write.id).collect();
    written.sort();
    assert_eq!(
        written,
        ["homes", "homes", "state", "state"].map(|account| dev.id(account))
    );
}

pub(crate) fn terragrunt_runs_all_units(lab: &Lab) {
    run_all_units(lab, false);
}

pub(crate) fn terragrunt_runs_all_units_with_named_firewalls(lab: &Lab) {
    run_all_units(lab, true);
}

fn run_all_units(lab: &Lab, named: bool) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    let (test, prod) = (dev.duplicate("uat"), dev.duplicate("prod"));
    dev.share_repository_with(&test, Wrapper::Terragrunt);
    edit_the_list_and_the_share(&dev);
    let mut job = dev.job_with(Wrapper::Terragrunt, "a", A);
    job.runner = job.runner.dir("..");
    let firewalls = [
        dev.open("state"),
        dev.open("homes"),
        test.open("state"),
        test.open("homes"),
    ];
    let command = "terragrunt run --all apply";
    let apply = if named {
        job.start_with(&firewalls.each_ref().map(String::as_str), command)
            .wait()
    } else {
        job.start(command).wait()
    };
    apply.passes();
    dev.is_left_with(EDITED);
    test.is_left_with(EDITED);
    assert_eq!(prod.writes(), []);
}

pub(crate) fn only_make_knows_the_instances(lab: &Lab) {
    let dev = instances_from_a_file(lab);
    let job = dev.job_with(Wrapper::Make, "a", A);
    dev.is_left_by(&job.apply().wait(), EDITED);
}

pub(crate) fn only_make_knows_the_instances_of_named_firewalls(lab: &Lab) {
    let dev = instances_from_a_file(lab);
    let job = dev.job_with(Wrapper::Make, "a", A);
    let apply = job.start_with(
        &[&dev.open("homes"), &dev.open("media")],
        "make apply ENV=dev",
    );
    dev.is_left_by(&apply.wait(), EDITED);
}

fn instances_from_a_file(lab: &Lab) -> Environment<'_> {
    let dev = Environment::new(lab, "dev", Backend::Local);
    dev.add("homes.tf");
    dev.append("main.tf", r#"variable "sites" { default = [] }"#);
    dev.append("dev.tfvars", r#"sites = ["homes", "media"]"#);
    dev.edit(
        "homes.tf",
        "}homes\"",
        "}${each.key}\"\n  for_each = toset(var.sites)",
    );
    dev.edit(
        "homes.tf",
        "homes.name",
        "homes[each.key].name\n  for_each = toset(var.sites)",
    );
    dev.deploy();
    dev.declare(
        "homes",
        r#"each.key == "homes" ? ["203.0.113.20", "203.0.113.21"] : ["203.0.113.20"]"#,
    );
    dev.edit("homes.tf", "= 100", "= 200");
    dev
}

/// The share's update comes after the account's, so it needs the rule to have stayed.
fn edit_the_list_and_the_share(environment: &Environment) {
    environment.declare("homes", r#"["203.0.113.20", "203.0.113.21"]"#);
    environment.edit("homes.tf", "= 100", "= 200");
}
