//! An apply does not start with a credential that would end before the state is saved.

use jiff::{SignedDuration, Timestamp};
use tflatch_lab::Lab;

pub(crate) fn keys_for_an_s3_backend(lab: &Lab) {
    let keys = lab.aws().role_session("deployer");
    lab.aws().call(&keys, "s3", "PUT", "/state", "");
    let runner = lab.runner().untraced().envs(keys.env());
    runner.init().passes();
    let ending_in = |name, seconds| {
        let end = Timestamp::now() + SignedDuration::from_secs(seconds);
        runner.env(name, format!("{end:.0}"))
    };
    let apply = ["run", "--", "terraform", "apply", "-auto-approve"];

    assert!(!lab.requests("*.amazonaws.com").is_empty());
    for name in ["AWS_CREDENTIAL_EXPIRATION", "AWS_SESSION_EXPIRATION"] {
        let refused = ending_in(name, 100).tflatch(&apply);
        refused
            .exits(125)
            .says("backend.s3")
            .says("seconds")
            .says("get new keys");
        assert!(lab.requests("*.amazonaws.com").is_empty());
    }
    let ending = ending_in("AWS_CREDENTIAL_EXPIRATION", 200);
    ending.tflatch(&["whoami"]).says("cannot renew it");
    ending
        .tflatch(&["whoami", "--live"])
        .says("cannot renew it");
    ending
        .tflatch(&["run", "--", "terraform", "plan"])
        .passes()
        .says("cannot renew it");
    ending
        .tflatch(&[&["run", "--force"], &apply[1..]].concat())
        .passes()
        .says("1 added");

    let fresh = ending_in("AWS_CREDENTIAL_EXPIRATION", 900).tflatch(&apply);
    assert!(!fresh.passes().contains("expires"), "{fresh}");
}
