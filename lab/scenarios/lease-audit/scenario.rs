//! `lease audit --remove` removes only what it can show to be undeclared.

use std::fs;

use serde_json::{Value, json};
use tflatch_lab::{Azure, Lab, Outcome, Runner};

const ACCOUNT: &str = "Microsoft.Storage/storageAccounts/labhomes";
const DECLARED: [&str; 2] = ["192.0.2.10", "192.0.2.20"];
const STRAY: &str = "203.0.113.50";

pub(crate) fn an_address_from_a_variables_file_stays(lab: &Lab) {
    let deployer = lab.azure().service_principal("deployer");
    let runner = lab.runner().dir("storage").untraced().envs(deployer.env());
    runner
        .terraform(&["apply", "-auto-approve", "-var-file=envs/prod.tfvars"])
        .passes();
    remove(&runner, DECLARED[1], &[])
        .exits(2)
        .says("var.offices")
        .says("envs/prod.tfvars has it");
    let file = lab.path("prod.tfvars");
    fs::rename(lab.path("storage/envs/prod.tfvars"), &file).expect("the file moves");
    remove(&runner, DECLARED[1], &[])
        .exits(2)
        .says("the state has it");
    assert_eq!(listed(lab), DECLARED);

    // No apply has declared this one.
    add_stray(lab);
    remove(&runner, STRAY, &[]).says("removed");
    assert_eq!(listed(lab), DECLARED);

    // A refresh takes it into the state, so only the variables can tell.
    add_stray(lab);
    runner
        .terraform(&["apply", "-auto-approve", "-refresh-only"])
        .passes();
    remove(&runner, STRAY, &[]).exits(2);
    remove(&runner, STRAY, &["--var-file", &file.to_string_lossy()]).passes();
    assert_eq!(listed(lab), DECLARED);

    add_stray(lab);
    lab.edit("storage/main.tf", "default = [\"192.0.2.10\"]", "");
    remove(&runner, STRAY, &[])
        .exits(2)
        .says("cannot be determined");
    lab.edit(
        "storage/main.tf",
        "var.offices",
        &json!(DECLARED).to_string(),
    );
    lab.write(
        "storage/rules.tf",
        "module \"rules\" {\n  source = \"example.com/lab/rules/azurerm\"\n}\n",
    );
    remove(&runner, STRAY, &[])
        .exits(2)
        .says("module.rules is not fetched");
    lab.write("storage/rules.tf", "");
    let named = format!("azure-storage:{}", Azure::id(ACCOUNT));
    remove(&runner.dir(lab.path("")), STRAY, &[&named])
        .exits(2)
        .says("does not manage");
    remove(&runner, STRAY, &[]).passes();
    assert_eq!(listed(lab), DECLARED);

    add_stray(lab);
    remove(&runner.dir(lab.path("")), STRAY, &[&named, "--force"]).says("removed");
    assert_eq!(listed(lab), DECLARED);
}

/// Against moto's EC2.
pub(crate) fn a_groups_ipv6_ranges_and_prefix_lists_are_declared(lab: &Lab) {
    let runner = lab.runner().dir("group").untraced().signed_in_everywhere();
    runner.apply().passes();
    runner
        .tflatch(&["lease", "audit"])
        .passes()
        .says("no undeclared IP address");
    remove(&runner, "2001:db8::/48", &[]).exits(2);
    lab.edit("group/main.tf", "db8::/48", "db8:1::/48");
    runner
        .tflatch(&["lease", "audit"])
        .exits(1)
        .says("2001:db8::/48");
}

fn remove(runner: &Runner, address: &str, more: &[&str]) -> Outcome {
    runner.tflatch(&[&["lease", "audit", "--remove", address], more].concat())
}

fn add_stray(lab: &Lab) {
    let rules =
        [DECLARED[0], DECLARED[1], STRAY].map(|value| json!({ "value": value, "action": "Allow" }));
    lab.azure().set(
        &Azure::id(ACCOUNT),
        &json!({ "properties": { "networkAcls": { "ipRules": rules } } }),
    );
}

fn listed(lab: &Lab) -> Vec<Value> {
    let account = lab.azure().get(&Azure::id(ACCOUNT)).expect("it exists");
    let rules = account["properties"]["networkAcls"]["ipRules"]
        .as_array()
        .expect("a list");
    let mut listed: Vec<_> = rules.iter().map(|rule| rule["value"].clone()).collect();
    listed.sort_by_key(Value::to_string);
    listed
}
