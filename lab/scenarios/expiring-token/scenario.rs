//! A saved plan holds the EKS token that it read, and its approval takes longer than the token lives.

use tflatch_lab::{Lab, Runner};

const RULE: &str = "expiring-credential";

pub(crate) fn terraform_and_helm_3(lab: &Lab) {
    approve_late(lab, &lab.runner());
}

pub(crate) fn tofu_and_helm_2(lab: &Lab) {
    lab.edit("main.tf", "~> 3.0", "~> 2.17");
    lab.edit("main.tf", "kubernetes = {", "kubernetes {");
    approve_late(lab, &lab.runner().tofu());
}

fn approve_late(lab: &Lab, runner: &Runner) {
    let deployer = lab.aws().user("deployer");
    lab.aws().create_cluster("prod", &deployer);
    let runner = runner.envs(deployer.env());
    runner
        .check(&[])
        .finds("note", RULE)
        .is_silent_on("cluster-in-same-root")
        .is_clean();

    runner.plan().passes();
    runner.check_plan(&[]).is_silent_on("stale-plan-credential");
    lab.expire_tokens();
    runner
        .apply_saved()
        .fails_with("Error: Unauthorized")
        .says("Kubernetes cluster unreachable");

    runner.fix(&[]).finds("note", RULE);
    runner.fix(&["--unsafe-fixes"]).is_silent_on(RULE);
    runner
        .plan()
        .passes()
        .says("2 to add, 0 to change, 0 to destroy");
    lab.expire_tokens();
    lab.cluster().visits();
    runner.apply_saved().passes();
    assert_eq!(lab.cluster().visitors(), [deployer.arn.as_str()]);
}
