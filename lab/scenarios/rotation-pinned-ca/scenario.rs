//! The CA comes from another root's state, which a rotation does not touch.

use tflatch_lab::Lab;

pub(crate) fn goes_stale(lab: &Lab) {
    let cluster = lab.cluster();
    lab.write("ca.pem", cluster.ca_pem());
    lab.runner()
        .dir("cluster")
        .var("host", cluster.url())
        .apply()
        .passes();
    let runner = lab.runner().var("token", cluster.token("deployer"));
    runner.check(&[]).finds("note", "pinned-cluster-trust");
    runner.apply().passes();

    cluster.rotate_ca();
    let failure = runner.plan();
    failure.fails_with("x509: certificate signed by unknown authority");
    runner.explains(&failure, "pinned-cluster-trust", "cluster_ca_certificate");
}
