//! A root closes the storage account that holds its own state.

use serde_json::json;
use tflatch_lab::{Azure, Lab, Runner};

const RULE: &str = "backend-lockout";

pub(crate) fn terraform(lab: &Lab) {
    close_the_state_account(lab, &lab.runner());
}

pub(crate) fn tofu(lab: &Lab) {
    close_the_state_account(lab, &lab.runner().tofu());
}

fn close_the_state_account(lab: &Lab, runner: &Runner) {
    let account =
        json!({ "kind": "StorageV2", "location": "westeurope", "sku": { "name": "Standard_LRS" } });
    lab.azure().set(
        &Azure::id("Microsoft.Storage/storageAccounts/labstate"),
        &account,
    );
    let runner = runner.envs(lab.azure().service_principal("deployer").env());
    // Another account is closed from the start, and does the state no harm.
    runner.check(&[]).is_silent_on(RULE);
    runner.apply().passes();

    lab.edit("main.tf", "Allow", "Deny");
    runner.check(&[]).finds("warning", RULE);
    runner.plan().passes();
    runner.check_plan(&[]).finds("error", RULE);
    runner.apply_saved().fails_with("Failed to save state");
    runner.plan().fails_with("403");
}
