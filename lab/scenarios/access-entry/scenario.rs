//! A plan removes the access entry that lets its own runner into the cluster.

use tflatch_lab::Lab;

const RULE: &str = "access-revoked";

pub(crate) fn is_removed(lab: &Lab) {
    let runner = lab.runner().envs(lab.aws().user("deployer").env());
    runner.apply().passes();

    let without_alice = runner.var("administrators", r#"["runner"]"#);
    without_alice.plan().passes();
    without_alice.check_plan(&[]).is_silent_on(RULE);

    let runner = runner.var("administrators", r#"["alice"]"#);
    runner.plan().passes();
    runner
        .check_plan(&[])
        .finds("error", RULE)
        .names(RULE, "aws_eks_access_entry.administrator");
    runner.apply_saved().passes();
    runner.plan().fails_with("Error: Unauthorized");
}
