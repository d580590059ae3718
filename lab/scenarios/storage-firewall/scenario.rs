//! The apply that closes a storage firewall succeeds, and no plan after it does.

use tflatch_lab::Lab;

pub(crate) fn azurerm_4(lab: &Lab) {
    let runner = lab
        .runner()
        .envs(lab.azure().service_principal("deployer").env());
    runner.apply().passes();
    lab.edit("main.tf", r#""Allow""#, r#""Deny""#);
    runner.plan().passes();
    runner.show_plan();
    runner.apply_saved().passes();
    runner.plan().fails_with(
        "AuthorizationFailure: This request is not authorized to perform this operation.",
    );
}
