//! The AWS provider uses a profile and a role. An exec plugin knows of neither, unless it is told.

use tflatch_lab::Lab;

const RULE: &str = "exec-identity-mismatch";

/// One fix completes the plugin that is there, and another replaces a token with a complete one.
pub(crate) fn profile_and_role_are_carried_over(lab: &Lab) {
    let aws = lab.aws();
    aws.create_cluster("prod", &aws.role_session("deployer"));
    let profile = |name| {
        let key = aws.user(name);
        format!(
            "[{name}]\naws_access_key_id = {}\naws_secret_access_key = {}\n",
            key.id, key.secret
        )
    };
    lab.write(
        lab.home().join(".aws/credentials"),
        profile("default") + &profile("ci"),
    );
    let runner = lab.runner().env("AWS_REGION", "us-east-1");

    runner.check(&[]).finds("warning", RULE);
    runner
        .plan()
        .fails_with("Invalid credentials")
        .says("with kubernetes_manifest.settings");

    runner.fix(&[]).finds("warning", RULE);
    runner
        .fix(&["--unsafe-fixes"])
        .is_silent_on(RULE)
        .is_silent_on("expiring-credential");
    lab.requests("*.amazonaws.com");
    lab.cluster().visits();
    runner
        .plan()
        .passes()
        .says("2 to add, 0 to change, 0 to destroy");
    assert_eq!(
        lab.cluster().visitors(),
        ["arn:aws:sts::123456789012:assumed-role/deployer/EKSGetTokenAuth"]
    );
    for seen in lab.requests("*.amazonaws.com") {
        assert_ne!(
            aws.signer(&seen.request).as_deref(),
            Some("arn:aws:iam::123456789012:user/default"),
            "{seen}"
        );
    }
}
