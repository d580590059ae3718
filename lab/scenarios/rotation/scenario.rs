//! A GKE rotation gives the cluster a new CA and address, while the token comes from Vault.

use tflatch_lab::Lab;

/// The new address is not in `NO_PROXY`, and the proxy will not connect to it.
pub(crate) fn proxy(lab: &Lab) {
    let cluster = lab.cluster();
    lab.vault().issue_google_tokens(lab.google(), "deployer");
    let direct = |address| format!("vault.lab.test,.googleapis.com,{address}");
    let runner = lab
        .runner()
        .envs(lab.vault().env())
        .env("HTTPS_PROXY", lab.refusing_proxy(503))
        .env("NO_PROXY", direct(cluster.address()));
    runner.plan().passes();
    cluster.visits();

    cluster.rotate_ca();
    cluster.move_endpoint();
    runner
        .plan()
        .fails_with(r#"Get "https://10.124.239.190/apis": Service Unavailable"#);
    assert!(cluster.visitors().is_empty());

    runner
        .env("NO_PROXY", direct(cluster.address()))
        .plan()
        .passes();
}
