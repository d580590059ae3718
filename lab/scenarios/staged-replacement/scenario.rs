//! An EKS cluster is renamed, which replaces it and loses all that is in it.

use tflatch_lab::Lab;

pub(crate) fn does_not_get_round_prevent_destroy(lab: &Lab) {
    let runner = lab.runner().untraced();
    let runner = runner.envs(lab.aws().user("deployer").env());
    runner.apply().passes();
    let state = lab.read("terraform.tfstate");
    lab.edit("main.tf", r#""prod""#, r#""prod-2""#);
    runner.apply().fails_with("http://localhost/api");

    let staged = |flags: &[&str]| {
        let command = ["--", "terraform", "apply", "-auto-approve"];
        runner.tflatch(&[&["run", "--staged"], flags, &command].concat())
    };
    let refuses_for_the_config_map = |flags| {
        staged(flags)
            .exits(125)
            .says("kubernetes_config_map_v1.settings has prevent_destroy");
    };
    refuses_for_the_config_map(&[]);
    refuses_for_the_config_map(&["--force"]);

    lab.edit("main.tf", "destroy = true", "destroy = false");
    staged(&[])
        .exits(125)
        .says("would replace aws_eks_cluster.main")
        .says("--force");
    assert_eq!(lab.read("terraform.tfstate"), state);
}
