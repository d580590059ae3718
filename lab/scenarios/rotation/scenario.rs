//! A GKE rotation gives the cluster a new CA and address, while the token comes from Vault.

use tflatch_lab::{Lab, Runner};

/// The new address is not in `NO_PROXY`, and the proxy will not connect to it.
pub(crate) fn proxy_refuses_the_new_address(lab: &Lab) {
    let cluster = lab.cluster();
    let direct = || format!("vault.lab.test,.googleapis.com,{}", cluster.address());
    let runner = with_vault(lab)
        .env("HTTPS_PROXY", lab.refusing_proxy(503))
        .env("NO_PROXY", direct());
    runner.plan().passes();

    cluster.rotate_ca();
    cluster.move_endpoint();
    cluster.visits();
    let failure = runner.plan();
    failure
        .fails_with("Invalid configuration for API client")
        .says(r#"Get "https://10.124.239.190/apis": Service Unavailable"#);
    runner.explains(&failure, "no-proxy-entry", "host ");
    assert!(cluster.visitors().is_empty());

    // The configuration reads the host and CA anew, so nothing in it was at fault.
    runner
        .check(&[])
        .is_silent_on("pinned-cluster-trust")
        .is_clean();
    runner.env("NO_PROXY", direct()).plan().passes();
}

/// Google's provider hands on Vault's token as it is, and never renews it.
pub(crate) fn vault_token_expires(lab: &Lab) {
    let runner = with_vault(lab);
    runner
        .check(&[])
        .finds("note", "expiring-credential")
        .names("expiring-credential", "provider.kubernetes");
    runner.plan().passes();
    runner.check_plan(&[]).is_silent_on("stale-plan-credential");

    lab.expire_tokens();
    let failure = runner.apply_saved();
    failure.fails_with("Unauthorized");
    runner.explains(
        &failure,
        "expiring-credential",
        "data.google_client_config.current.access_token",
    );
}

fn with_vault(lab: &Lab) -> Runner<'_> {
    lab.vault().issue_google_tokens(lab.google(), "deployer");
    lab.runner().envs(lab.vault().env())
}
