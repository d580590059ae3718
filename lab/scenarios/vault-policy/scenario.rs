//! A plan removes the Vault policy of the role that its own provider logs in as.

use serde_json::json;
use tflatch_lab::Lab;

const RULE: &str = "access-revoked";

pub(crate) fn is_removed(lab: &Lab) {
    let vault = lab.vault();
    vault.write(
        "sys/policies/acl/deployer",
        &json!({ "policy": lab.read("everything.hcl") }),
    );
    vault.write("sys/auth/approle", &json!({ "type": "approle" }));
    vault.write(
        "auth/approle/role/deployer",
        &json!({ "token_policies": ["deployer"] }),
    );
    vault.write(
        "auth/approle/role/deployer/role-id",
        &json!({ "role_id": "deployer" }),
    );
    let login = vault.write("auth/approle/role/deployer/secret-id", &json!({}));
    let secret_id = login["data"]["secret_id"]
        .as_str()
        .expect("Vault gives a secret id");
    let runner = lab
        .runner()
        .env("VAULT_ADDR", vault.url())
        .var("secret_id", secret_id);
    runner.apply().passes();

    let without_readers = runner.var("policies", r#"["deployer"]"#);
    without_readers.plan().passes();
    without_readers.check_plan(&[]).is_silent_on(RULE);
    without_readers.apply_saved().passes();

    let runner = runner.var("policies", "[]");
    runner.plan().passes();
    runner
        .check_plan(&[])
        .finds("error", RULE)
        .names(RULE, "vault_policy.team");
    runner.apply_saved().passes();
    runner.plan().fails_with("permission denied");
}
