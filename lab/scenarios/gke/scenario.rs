//! On GKE too, a change to the cluster puts off its host, and a saved plan outlives its token.
//!
//! Google's own plugin is not on conda-forge, so the fix here is `--exec-with tflatch`.

use tflatch_lab::{Google, Lab};

pub(crate) fn host_is_put_off_and_token_expires(lab: &Lab) {
    let key = lab.write("key.json", lab.google().service_account_key("deployer"));
    let runner = lab.runner().env("GOOGLE_APPLICATION_CREDENTIALS", key);
    runner.apply().passes();

    lab.edit("main.tf", "= true", "= false");
    lab.edit("main.tf", r#""2""#, r#""3""#);
    runner.check(&[]).finds("warning", "deferred-endpoint");
    runner.plan().fails_with(r#"Get "http://localhost/"#);
    runner
        .fix(&[])
        .is_clean()
        .finds("note", "expiring-credential");
    runner.plan().replaces_nothing();

    lab.expire_tokens();
    runner.apply_saved().fails_with("Unauthorized");
    runner
        .fix(&["--unsafe-fixes", "--exec-with", "tflatch"])
        .is_silent_on("expiring-credential");
    runner.plan().replaces_nothing();
    lab.expire_tokens();
    lab.cluster().visits();
    runner.apply_saved().passes();
    assert_eq!(lab.cluster().visitors(), [Google::email("deployer")]);
}
