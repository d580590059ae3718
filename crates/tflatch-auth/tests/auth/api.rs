//! A client that stays signed in to a cluster.

use std::fs;
use std::time::Duration;

use serde_json::json;
use tflatch_auth::kubernetes::Api;
use tflatch_auth::{Cause, Machine};

use crate::mock::{Mock, reply};

#[test]
fn a_refused_token_is_read_again_and_never_shown() {
    let mock = Mock::new(|request| match request.header("authorization") {
        "Bearer first" if request.url.ends_with("/early") => reply(200, json!({"is": "early"})),
        "Bearer second" => reply(404, json!({"is": "late"})),
        other => reply(401, json!({"message": other})),
    });
    let folder = tempfile::tempdir().unwrap();
    let (token, kubeconfig) = (folder.path().join("token"), folder.path().join("config"));
    let config = json!({
        "clusters": [{"name": "c", "cluster": {"server": "https://api.test/prefix/", "certificate-authority": "ca.pem"}}],
        "users": [{"name": "u", "user": {"tokenFile": "token"}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "ci"}}],
    });
    fs::write(&kubeconfig, config.to_string()).unwrap();
    fs::write(folder.path().join("ca.pem"), mock.ca()).unwrap();
    // The real disk, so that the token can change. The last is a provider's, which kubectl ignores.
    let machine = Machine::current()
        .with_var("HTTPS_PROXY", &mock.address)
        .with_var("NO_PROXY", "none.test")
        .with_var("KUBE_CTX_CLUSTER", "other");
    let api = Api::of_context(&[kubeconfig], Some("x"), &machine).unwrap();
    assert_eq!((api.context(), api.namespace()), (Some("x"), Some("ci")));
    let get = |path| api.call("GET", path, None, Duration::from_mins(1));

    fs::write(&token, "first").unwrap();
    assert_eq!(get("/early").unwrap().json_or_null()["is"], "early");
    assert!(
        mock.requests()
            .last()
            .unwrap()
            .url
            .ends_with("api.test/prefix/early")
    );
    let refused = get("/late").err().unwrap();
    assert_eq!(refused.cause(), Cause::Rejected);
    assert!(!refused.to_string().contains("first"), "{refused}");
    fs::write(&token, "second").unwrap();
    assert_eq!(get("/late").unwrap().status, 404);
}
