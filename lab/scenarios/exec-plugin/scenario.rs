//! Ways in which an `exec` block is there and does not work.

use tflatch_lab::{Lab, Runner};

pub(crate) fn api_version_is_removed(lab: &Lab) {
    let runner = applied(lab);
    lab.edit("main.tf", "v1beta1", "v1alpha1");
    runner.check(&[]).finds("error", "exec-api-removed");
    runner
        .plan()
        .fails_with(r#"exec plugin: invalid apiVersion "client.authentication.k8s.io/v1alpha1""#);

    runner.fix(&[]).is_clean();
    runner.plan().replaces_nothing();
}

pub(crate) fn api_version_still_works_on_2_15(lab: &Lab) {
    lab.edit("main.tf", "3.1.0", "2.15.0");
    lab.edit("main.tf", "v1beta1", "v1alpha1");
    applied(lab).check(&[]).is_silent_on("exec-api-removed");
}

pub(crate) fn shadowed_by_a_token(lab: &Lab) {
    let runner = applied(lab);
    runner.check(&[]).is_silent_on("exec-shadowed");

    add_after_ca(
        lab,
        &format!("token                  = {:?}", lab.secret("expired-")),
    );
    runner.check(&[]).finds("warning", "exec-shadowed");
    runner.plan().fails_with("Error: Unauthorized");

    runner.fix(&[]).finds("warning", "exec-shadowed");
    runner
        .fix(&["--unsafe-fixes"])
        .is_silent_on("exec-shadowed");
    lab.cluster().visits();
    runner.plan().replaces_nothing();
    assert_eq!(lab.cluster().visitors(), ["plugin"]);
}

/// Nothing fails here, which is worse: the run is someone else's.
pub(crate) fn shadowed_by_a_certificate(lab: &Lab) {
    let runner = applied(lab);
    let (certificate, key) = lab.cluster().client_certificate("administrator");
    lab.write("client.pem", certificate);
    lab.write("client.key", key);
    add_after_ca(lab, r#"client_certificate = file("client.pem")"#);
    add_after_ca(lab, r#"client_key = file("client.key")"#);

    runner.check(&[]).finds("warning", "exec-shadowed");
    runner.plan().passes();
    assert_eq!(lab.cluster().visitors(), ["administrator"]);
}

fn applied(lab: &Lab) -> Runner<'_> {
    let cluster = lab.cluster();
    cluster.describe_in(lab);
    let runner = lab.runner().env("PLUGIN_TOKEN", cluster.token("plugin"));
    runner.apply().passes();
    assert_eq!(cluster.visitors(), ["plugin"]);
    runner
}

fn add_after_ca(lab: &Lab, argument: &str) {
    lab.edit(
        "main.tf",
        r#""ca.pem")"#,
        &format!("\"ca.pem\")\n  {argument}"),
    );
}
