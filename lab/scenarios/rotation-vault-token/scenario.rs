//! A saved plan outlives a token from Vault, until a plugin asks Vault for a fresh one.

use serde_json::json;
use tflatch_lab::{Google, Lab};

pub(crate) fn becomes_a_plugin(lab: &Lab) {
    let (cluster, vault) = (lab.cluster(), lab.vault());
    vault.issue_google_tokens(lab.google(), "deployer");
    let runner = lab
        .runner()
        .envs(vault.env())
        .var("host", cluster.url())
        .var("ca", cluster.ca_pem());
    let expire_tokens = || {
        lab.expire_tokens();
        // That ended Vault's own Google token too, which it forgets when it is configured again.
        let key = lab.google().service_account_key("vault");
        vault.write("gcp/config", &json!({"credentials": key}));
    };

    runner.check(&[]).finds("note", "expiring-credential");
    runner.apply().passes();
    lab.edit("main.tf", r#""2""#, r#""3""#);
    runner.plan().passes();
    expire_tokens();
    runner.apply_saved().fails_with("Unauthorized");

    runner
        .fix(&["--unsafe-fixes", "--exec-with", "tflatch"])
        .is_silent_on("expiring-credential");
    runner.plan().replaces_nothing();
    expire_tokens();
    cluster.visits();
    runner.apply_saved().passes();
    assert_eq!(cluster.visitors(), [Google::email("deployer")]);
}
