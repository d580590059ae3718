//! A closed storage account has no share or container, and azurerm 4 reads its data plane anyway.

use tflatch_lab::Lab;

const RULE: &str = "storage-self-read";

pub(crate) fn until_the_feature_is_off(lab: &Lab) {
    let runner = lab
        .runner()
        .envs(lab.azure().service_principal("deployer").env());
    runner.apply().passes();

    lab.edit("main.tf", "Allow", "Deny");
    runner
        .check(&[])
        .finds("note", RULE)
        .is_silent_on("firewall-lockout");
    runner
        .apply()
        .fails_with("retrieving queue properties for")
        .says("AuthorizationFailure");

    lab.edit(
        "main.tf",
        "features {}",
        "features {\n storage { data_plane_available = false }\n }",
    );
    runner.check(&[]).is_silent_on(RULE);
    runner.plan().replaces_nothing();
}
