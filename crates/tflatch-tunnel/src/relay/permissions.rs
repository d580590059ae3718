//! Asks the cluster, before anything is created, whether this identity has the permissions for a tunnel.

use std::thread;

use serde_json::json;
use tflatch_auth::kubernetes::Api;

use super::launch::{CALL_LIMIT, server_message};
use crate::{Cause, Result};

/// The verb, API group, resource and subresource of each rule in the documented Role.
const NEEDS: [[&str; 4]; 6] = [
    ["create", "batch", "jobs", ""],
    ["delete", "batch", "jobs", ""],
    ["list", "", "pods", ""],
    // A WebSocket is a GET, and from Kubernetes 1.35 it needs `create` as well.
    ["get", "", "pods", "portforward"],
    ["create", "", "pods", "portforward"],
    // Only an event says why a Job's pod was refused.
    ["list", "", "events", ""],
];

pub(super) fn check(api: &Api, namespace: &str) -> Result<()> {
    let ask = |need| is_allowed(api, namespace, need);
    // The first goes alone, so that a cluster which cannot be used is tried once.
    let mut answers = vec![Ok(ask(NEEDS[0])?)];
    thread::scope(|scope| {
        let asking = NEEDS[1..]
            .iter()
            .map(|&need| scope.spawn(move || ask(need)))
            .collect::<Vec<_>>();
        answers.extend(asking.into_iter().map(|it| it.join().unwrap_or(Ok(true))));
    });
    let mut missing = Vec::new();
    for ([verb, _, resource, subresource], answer) in NEEDS.into_iter().zip(answers) {
        let slash = if subresource.is_empty() { "" } else { "/" };
        if !answer? {
            missing.push(format!("{verb} {resource}{slash}{subresource}"));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let (who, missing) = (user(api), missing.join(", "));
    Err(Cause::Permission.error(format!(
        "in the namespace {namespace}, {who} may not: {missing}"
    )))
}

fn is_allowed(api: &Api, namespace: &str, need: [&str; 4]) -> Result<bool> {
    let [verb, group, resource, subresource] = need;
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "spec": {"resourceAttributes": {
            "namespace": namespace, "verb": verb, "group": group,
            "resource": resource, "subresource": subresource,
        }},
    });
    let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    let reply = api.call("POST", path, Some(&review), CALL_LIMIT)?;
    reply.json_or_null()["status"]["allowed"]
        .as_bool()
        .ok_or_else(|| {
            Cause::Cluster.error(format!(
                "{} did not answer the access review: {}",
                api.server(),
                server_message(&reply)
            ))
        })
}

fn user(api: &Api) -> String {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
    let reply = api.call("POST", path, Some(&review), CALL_LIMIT);
    let body = reply.map(|reply| reply.json_or_null()).unwrap_or_default();
    let name = body["status"]["userInfo"]["username"].as_str();
    name.unwrap_or("this identity").to_owned()
}

/// The smallest Role that allows a tunnel, as YAML.
pub const ROLE: &str = include_str!("role.yaml");
