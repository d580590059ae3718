//! `auto` finds each firewall that a run passes, and none of another environment.

use serde_json::{Value, json};
use tflatch_lab::{Azure, Lab, Outcome, Runner};

const OFFICE: &str = "192.0.2.10";
const DEV: &str = "-backend-config=storage_account_name=labdev";
const PROD: &str = "-backend-config=storage_account_name=labprod";

pub(crate) fn a_vault_or_an_account_that_is_only_read(lab: &Lab) {
    let mut ids = ["byname", "byid", "unused"]
        .map(|name| vault(lab, name))
        .to_vec();
    ids.push(account(lab, "labfiles"));
    lab.azure().set(
        &format!("{}/blobServices/default/containers/files", ids[3]),
        &json!({}),
    );
    let runner = runner(lab, "read");
    runner.init().passes();
    leases(&run(&runner, "plan"), &["byid", "byname", "labfiles"]);
    are_closed(lab, &ids);
}

pub(crate) fn whoami_and_audit_cover_what_is_only_read(lab: &Lab) {
    for name in ["byname", "byid"] {
        vault(lab, name);
    }
    account(lab, "labfiles");
    let subscription = format!("/subscriptions/{}", Azure::SUBSCRIPTION);
    lab.azure().set(&subscription, &json!({}));
    let runner = runner(lab, "read");
    let report = runner
        .tflatch(&["whoami", "--live", "--format", "json"])
        .exits(1)
        .json();
    let routes = report["routes"].as_array().expect("routes").iter();
    let refused = routes.filter(|route| route["live"]["step"] == "authorization");
    let mut urls: Vec<_> = refused
        .filter_map(|route| route["endpoint"]["url"].as_str())
        .collect();
    urls.sort_unstable();
    assert_eq!(
        urls,
        [
            "https://byid.vault.azure.net",
            "https://byname.vault.azure.net",
            "https://labfiles.blob.core.windows.net"
        ]
    );
    runner
        .tflatch(&["lease", "audit"])
        .exits(1)
        .says("vaults/byname")
        .says("vaults/byid")
        .says("storageAccounts/labfiles");
}

/// Only the block has a credential.
pub(crate) fn a_remote_state_in_a_closed_account(lab: &Lab) {
    let id = account(lab, "labprod");
    let producer = runner(lab, "backend");
    run(&producer, &format!("init {PROD}")).passes();
    run(&producer, "apply -auto-approve").passes();
    let reader = lab.azure().service_principal("reader").env().into_iter();
    let variables = reader.filter_map(|(name, value)| {
        Some((
            format!("TF_VAR_{}", name.strip_prefix("ARM_")?.to_lowercase()),
            value,
        ))
    });
    let consumer = variables.fold(
        lab.runner().dir("remote-state").untraced(),
        |runner, (name, value)| runner.env(&name, value),
    );
    consumer.init().passes();
    leases(run(&consumer, "plan").says("hello"), &["labprod"]);
    consumer
        .tflatch(&["whoami", "--live"])
        .exits(1)
        .says("data.terraform_remote_state.network");
    are_closed(lab, &[id]);
}

pub(crate) fn what_is_imported(lab: &Lab) {
    let ids = [account(lab, "labhomes"), vault(lab, "imported")];
    let share = json!({ "properties": { "shareQuota": 100 } });
    lab.azure().set(
        &format!("{}/fileServices/default/shares/homes", ids[0]),
        &share,
    );
    let runner = runner(lab, "import");
    runner.init().passes();
    leases(
        run(&runner, "plan").says("3 to import"),
        &["imported", "labhomes"],
    );

    // The same by the command, with no block.
    let text = lab.read("import/main.tf");
    lab.write(
        "import/main.tf",
        &text[..text.find("import {").expect("a block")],
    );
    let import = format!("import azurerm_storage_account.homes {}", ids[0]);
    leases(&run(&runner, &import), &["labhomes"]);
    are_closed(lab, &ids);
}

pub(crate) fn a_module_that_init_fetches(lab: &Lab) {
    let id = vault(lab, "inmodule");
    let commit = "git init -q && git add . && git -c user.name=lab -c user.email=lab@example.com commit -qm first";
    lab.runner()
        .dir("module/source")
        .run("sh", &["-c", commit])
        .passes();
    lab.edit(
        "module/main.tf",
        "SOURCE",
        &lab.path("module/source").to_string_lossy(),
    );
    let runner = runner(lab, "module").env("TF_DATA_DIR", lab.path("data"));
    let script = "terraform init && terraform plan";
    let fresh = runner.tflatch(&["run", "--open", "auto", "--", "sh", "-c", script]);
    leases(&fresh, &["inmodule"]);
    runner.forget_checksums();
    leases(&run(&runner, "plan"), &["inmodule"]);
    runner
        .env("TF_DATA_DIR", lab.path("empty"))
        .tflatch(&["lease", "open", "auto", "--dry-run"])
        .says("module.secrets are not known until `init`");
    are_closed(lab, &[id]);
}

/// Both the credential and the vault depend on it.
pub(crate) fn the_selected_workspace(lab: &Lab) {
    let ids = ["keys-default", "keys-prod"].map(|name| vault(lab, name));
    let deployer = lab.azure().service_principal("deployer").env();
    let secret = deployer
        .iter()
        .find(|(name, _)| *name == "ARM_CLIENT_SECRET")
        .expect("a secret")
        .1
        .clone();
    let runner = lab
        .runner()
        .dir("workspace")
        .untraced()
        .envs(deployer)
        .without("ARM_CLIENT_SECRET");
    let runner = runner.var(
        "secrets",
        json!({ "default": secret, "prod": secret }).to_string(),
    );
    runner.terraform(&["workspace", "new", "prod"]).passes();
    let named = format!("azure-keyvault:{}", ids[1]);
    leases(
        &runner.tflatch(&["run", "--open", &named, "--", "terraform", "plan"]),
        &["keys-prod"],
    );
    leases(&run(&runner, "plan"), &["keys-prod"]);
    runner.tflatch(&["whoami"]).says("https://keys-prod.vault");
    runner
        .terraform(&["workspace", "select", "default"])
        .passes();
    leases(&run(&runner, "plan"), &["keys-default"]);
    are_closed(lab, &ids);
}

pub(crate) fn the_backend_that_each_call_uses(lab: &Lab) {
    let ids = ["labdev", "labprod"].map(|name| account(lab, name));
    let runner = runner(lab, "backend");
    let passes = |command: &str, accounts: &[&str]| leases(&run(&runner, command), accounts);
    passes("init -backend=false", &[]);
    passes(&format!("init {PROD}"), &["labprod"]);
    passes("apply -auto-approve", &["labprod"]);
    passes("init", &["labprod"]);
    // With a record, Terraform reads the state in spite of the flag.
    runner
        .terraform(&["init", "-backend=false"])
        .fails_with("403");
    passes("init -backend=false", &["labprod"]);
    passes(
        &format!("init -migrate-state -force-copy {DEV}"),
        &["labdev", "labprod"],
    );
    passes("plan -detailed-exitcode", &["labdev"]);
    lab.write(
        "backend/prod.tfbackend",
        "storage_account_name = \"labprod\"\n",
    );
    passes(
        "init -reconfigure -backend-config=prod.tfbackend",
        &["labprod"],
    );

    // The block names one account, and `init` was given the other.
    lab.edit(
        "backend/main.tf",
        "    key ",
        "    storage_account_name = \"labprod\"\n    key ",
    );
    passes(&format!("init -reconfigure {DEV}"), &["labdev"]);
    passes("plan", &["labdev"]);
    passes("init", &["labdev"]);
    runner.tflatch(&["whoami"]).says("https://labdev.blob");
    passes("init -reconfigure", &["labprod"]);

    // The state moves out of Azure.
    lab.write("backend/main.tf", "");
    lab.write("backend/outputs.tf", "output \"a\" {\n  value = 1\n}\n");
    passes("init -migrate-state -force-copy", &["labprod"]);
    passes("plan", &[]);
    are_closed(lab, &ids);
}

pub(crate) fn lease_open_and_audit_with_a_partial_backend(lab: &Lab) {
    let ids = ["labdev", "labprod"].map(|name| account(lab, name));
    let runner = runner(lab, "backend");
    let under_a_lease = |runner: &Runner, flags: &[&str], command: &[&str]| {
        let lease = runner.tflatch(&[&["lease", "open", "auto"], flags].concat());
        runner.run("terraform", command).passes();
        runner
            .tflatch(&["lease", "close", lease.stdout.trim()])
            .passes();
        lease
    };
    under_a_lease(&runner, &[], &["version"])
        .says("the backend's storage account is not known yet");
    leases(
        &under_a_lease(&runner, &[&format!("-{PROD}")], &["init", PROD]),
        &["labprod"],
    );
    leases(&under_a_lease(&runner, &[], &["plan"]), &["labprod"]);
    let dev = runner.env("TF_CLI_ARGS_init", DEV);
    leases(
        &under_a_lease(&dev, &[], &["init", "-reconfigure"]),
        &["labdev"],
    );
    are_closed(lab, &ids);
}

pub(crate) fn audit_covers_the_backend(lab: &Lab) {
    let id = account(lab, "labprod");
    let runner = runner(lab, "backend");
    run(&runner, &format!("init {PROD}")).passes();
    let audit = runner
        .tflatch(&["lease", "audit", "--format", "json"])
        .exits(1)
        .json();
    assert_eq!(audit["gates"][0]["gate"], format!("azure-storage:{id}"));
    assert_eq!(audit["gates"][0]["undeclared"][0]["address"], OFFICE);
    runner.tflatch(&["lease", "reap", "auto"]).passes();
    runner
        .tflatch(&["lease", "audit", "--remove", OFFICE])
        .exits(2)
        .says("does not manage");
    are_closed(lab, &[id]);
}

fn runner<'lab>(lab: &'lab Lab, folder: &str) -> Runner<'lab> {
    let runner = lab.runner().dir(folder).untraced();
    runner.envs(lab.azure().service_principal("deployer").env())
}

fn run(runner: &Runner, command: &str) -> Outcome {
    let words = ["run", "--open", "auto", "--", "terraform"].into_iter();
    runner.tflatch(&words.chain(command.split(' ')).collect::<Vec<_>>())
}

fn closed() -> Value {
    json!({ "defaultAction": "Deny", "bypass": "AzureServices", "ipRules": [{ "value": OFFICE }] })
}

fn account(lab: &Lab, name: &str) -> String {
    let id = Azure::id(&format!("Microsoft.Storage/storageAccounts/{name}"));
    let kind = if name == "labhomes" {
        "FileStorage"
    } else {
        "StorageV2"
    };
    let body = json!({ "kind": kind, "location": "westeurope", "sku": { "name": "Premium_LRS" }, "properties": { "networkAcls": closed() } });
    lab.azure().set(&id, &body);
    id
}

fn vault(lab: &Lab, name: &str) -> String {
    let id = Azure::id(&format!("Microsoft.KeyVault/vaults/{name}"));
    let properties = json!({
        "tenantId": Azure::TENANT, "sku": { "family": "A", "name": "standard" },
        "enableRbacAuthorization": true, "networkAcls": closed(),
    });
    lab.azure().set(
        &id,
        &json!({ "location": "westeurope", "properties": properties }),
    );
    lab.azure().set(
        &format!("{id}/secrets/greeting"),
        &json!({ "properties": { "value": "hello", "attributes": { "enabled": true } } }),
    );
    id
}

/// Asserts that a command passed, and added rules to just these firewalls.
#[track_caller]
fn leases(outcome: &Outcome, expected: &[&str]) {
    let output = outcome.passes().output();
    let added = output
        .lines()
        .filter_map(|line| line.split_once(": added ")?.0.rsplit(':').next());
    let mut added: Vec<_> = added.collect();
    added.sort_unstable();
    assert_eq!(added, expected, "{outcome}");
}

#[track_caller]
fn are_closed(lab: &Lab, ids: &[String]) {
    for id in ids {
        let resource = lab.azure().get(id).expect("it exists");
        assert_eq!(
            resource["properties"]["networkAcls"]["ipRules"],
            closed()["ipRules"],
            "{id}"
        );
    }
}
