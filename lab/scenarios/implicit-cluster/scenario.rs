//! A module call forgets `providers`, so the module gets a provider that nobody configured.

use tflatch_lab::{Lab, Runner};

const RULE: &str = "implicit-cluster";

pub(crate) fn terraform(lab: &Lab) {
    forget_providers(lab, &lab.runner());
}

pub(crate) fn tofu(lab: &Lab) {
    forget_providers(lab, &lab.runner().tofu());
}

fn forget_providers(lab: &Lab, runner: &Runner) {
    lab.cluster().describe_in(lab);
    let runner = runner.var("token", lab.cluster().token("deployer"));
    runner.check(&[]).finds("note", RULE);
    runner
        .apply()
        .fails_with(r#"Post "http://localhost/api/v1/namespaces/default/configmaps""#);

    lab.edit(
        "main.tf",
        r#""./app""#,
        "\"./app\"\n  providers = { kubernetes = kubernetes.prod }",
    );
    runner.check(&[]).is_silent_on(RULE);
    runner.apply().passes();
}
