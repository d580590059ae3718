//! A new tag on an EKS cluster puts off the token's read, and the plan runs as nobody.

use tflatch_lab::{Lab, Runner};

pub(crate) fn terraform(lab: &Lab) {
    incident(lab, &lab.runner());
}

pub(crate) fn tofu(lab: &Lab) {
    incident(lab, &lab.runner().tofu());
}

fn incident(lab: &Lab, runner: &Runner) {
    let deployer = lab.aws().user("deployer");
    let runner = runner.envs(deployer.env());
    runner.apply().passes();
    assert_eq!(lab.cluster().visitors(), [deployer.arn.as_str()]);

    lab.edit("main.tf", r#"team = "platform""#, r#"team = "payments""#);
    runner
        .plan()
        .fails_with(r#"User "system:anonymous" cannot get resource "configmaps""#);
    assert_eq!(lab.cluster().visitors(), ["system:anonymous"]);
    runner.show_plan();
}
