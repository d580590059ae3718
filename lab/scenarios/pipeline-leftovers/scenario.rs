//! Terraform writes a leased IP address somewhere that the lease never did, and it is removed.

use std::net::Ipv4Addr;

use tflatch_lab::{Backend, Environment, Job, Lab, Pause, RUNNER_ADDRESS, Wrapper};

const A: Ipv4Addr = Job::address(0);
const B: Ipv4Addr = Job::address(1);

pub(crate) fn make_applies_another_runners_plan(lab: &Lab) {
    apply_another_runners_plan(lab, Wrapper::Make);
}

pub(crate) fn terragrunt_applies_another_runners_plan(lab: &Lab) {
    apply_another_runners_plan(lab, Wrapper::Terragrunt);
}

fn apply_another_runners_plan(lab: &Lab, wrapper: Wrapper) {
    let dev = homes(lab);
    dev.declare("homes", r#"["203.0.113.20", "203.0.113.21"]"#);
    let (mut a, b) = (dev.job_with(wrapper, "a", A), dev.job_with(wrapper, "b", B));
    if wrapper == Wrapper::Terragrunt {
        // The plan is in `.terragrunt-cache`, so the whole checkout passes from job to job.
        a.runner = a.runner.dir(&b.folder);
        a.folder.clone_from(&b.folder);
    }
    b.plan().wait().passes();
    let apply = a.apply_plan_of(&b).wait();
    dev.is_left_by(&apply, &[("homes", &["203.0.113.20", "203.0.113.21"])]);
}

pub(crate) fn a_storage_account_is_replaced(lab: &Lab) {
    let dev = homes(lab);
    dev.replace_homes();
    let job = dev.job("a", A);
    dev.is_left_by(&job.apply().wait(), &[("homes", &["203.0.113.20"])]);
    assert_eq!(lab.azure().get(&dev.id("homes")), None);
}

pub(crate) fn a_security_group_is_replaced(lab: &Lab) {
    let key = lab.aws().user("deployer");
    let runner = lab.runner().dir("group").untraced().envs(key.env());
    let group = || {
        runner
            .terraform(&["output", "-raw", "group"])
            .passes()
            .stdout
            .clone()
    };
    runner.apply().passes();
    let old = group();
    lab.edit("group/main.tf", "first", "second");
    let open = format!("--open=security-group:{old}:5432");
    let apply = runner.tflatch(&["run", &open, "--", "terraform", "apply", "-auto-approve"]);
    let new = group();
    assert_ne!(new, old, "after\n{apply}");
    let query = format!("/?Action=DescribeSecurityGroups&Version=2016-11-15&GroupId.1={new}");
    let successor = lab.aws().call(&key, "ec2", "GET", &query, "").text();
    assert!(
        successor.contains("192.0.2.0/24") && !successor.contains(&RUNNER_ADDRESS.to_string()),
        "the successor is {successor}"
    );
    apply.passes();
}

pub(crate) fn another_account_copies_the_list(lab: &Lab) {
    let dev = Environment::new(lab, "dev", Backend::Local);
    let list = "azurerm_storage_account.homes.network_rules[0].ip_rules";
    dev.add("homes.tf");
    dev.add("copy.tf");
    dev.declare("copy", list);
    dev.append("copy.tf", &format!("output \"list\" {{ value = {list} }}"));
    dev.deploy();
    let job = dev.job("a", A);
    dev.is_left_by(&job.apply().wait(), &[]);
}

/// With `ignore_changes`, a plan holds the list as it was read, with every lease of that moment.
pub(crate) fn a_saved_plan_brings_back_a_closed_lease(lab: &Lab) {
    let dev = homes(lab);
    ignore_the_list(&dev);
    dev.edit("homes.tf", "AzureServices", "Logging");
    let (a, b, pause) = (dev.job("a", A), dev.job("b", B), Pause::default());
    let held = b.hold(&[&dev.open("homes")], &pause).pauses_at(&pause);
    a.plan().wait().passes();
    drop(pause);
    dev.is_left_by(&held.wait(), &[]);
    dev.is_left_by(&a.apply_plan_of(&a).wait(), &[]);
    let account = lab.azure().get(&dev.id("homes")).unwrap_or_default();
    assert_eq!(account["properties"]["networkAcls"]["bypass"], "Logging");
}

pub(crate) fn only_an_unused_default_declares_the_runner(lab: &Lab) {
    apply_without_the_default(&homes(lab));
}

/// Terraform leaves the rule alone, so nothing but tflatch can remove it.
pub(crate) fn only_an_unused_default_of_an_ignored_list_declares_the_runner(lab: &Lab) {
    let dev = homes(lab);
    ignore_the_list(&dev);
    apply_without_the_default(&dev);
}

fn apply_without_the_default(dev: &Environment) {
    dev.declare("homes", "var.allowed");
    dev.edit("homes.tf", "= 100", "= 200");
    let variable = format!(r#"variable "allowed" {{ default = ["203.0.113.20", "{A}"] }}"#);
    dev.append("main.tf", &variable);
    dev.append("dev.tfvars", r#"allowed = ["203.0.113.20"]"#);
    let job = dev.job_with(Wrapper::Make, "a", A);
    dev.is_left_by(&job.apply().wait(), &[]);
}

/// The other way round, the rule is no leftover.
pub(crate) fn only_the_makefiles_variables_declare_the_runner(lab: &Lab) {
    let dev = homes(lab);
    dev.declare("homes", "var.allowed");
    dev.append(
        "main.tf",
        r#"variable "allowed" { default = ["203.0.113.20"] }"#,
    );
    dev.append(
        "dev.tfvars",
        &format!(r#"allowed = ["203.0.113.20", "{A}"]"#),
    );
    let job = dev.job_with(Wrapper::Make, "a", A);
    dev.is_left_by(
        &job.apply().wait(),
        &[("homes", &["203.0.113.20", &A.to_string()])],
    );
}

fn homes(lab: &Lab) -> Environment<'_> {
    Environment::deployed(lab, "dev", Backend::Local, &["homes.tf"])
}

fn ignore_the_list(environment: &Environment) {
    let ignoring =
        "lifecycle {\n    ignore_changes = [network_rules[0].ip_rules]\n  }\n\n  network_rules {";
    environment.edit("homes.tf", "network_rules {", ignoring);
}
