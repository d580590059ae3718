//! The cloud's side of a cluster: it tells the API server whose token it was shown.

use serde_json::json;

use super::aws::Aws;
use super::tokens::{Audience, Tokens};
use crate::programs::api_server::{ADMINS, TARGET};
use crate::{Request, Response, secrets};

pub(crate) const HOST: &str = "webhook.lab.test";

/// The file that points a cluster's API server here.
pub(crate) fn kubeconfig(cluster: &str) -> String {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "hook",
        "clusters": [{ "name": "hook", "cluster": { "server": format!("https://{HOST}/{cluster}") } }],
        "contexts": [{ "name": "hook", "context": { "cluster": "hook" } }],
    })
    .to_string()
}

/// Answers a `TokenReview`.
pub(crate) fn review(request: &Request, tokens: &Tokens, aws: &Aws) -> Response {
    let cluster = request.path.trim_matches('/');
    let review = request.json();
    let token = review["spec"]["token"].as_str().unwrap_or_default();
    let status = match identify(token, cluster, tokens, aws) {
        Ok((user, groups)) => {
            tokens.admitted();
            json!({ "authenticated": true, "user": { "username": user, "groups": groups } })
        }
        Err(reason) => json!({ "authenticated": false, "error": reason }),
    };
    let kind = "TokenReview";
    Response::json(
        200,
        &json!({ "apiVersion": review["apiVersion"], "kind": kind, "status": status }),
    )
}

fn identify(
    token: &str,
    cluster: &str,
    tokens: &Tokens,
    aws: &Aws,
) -> Result<(String, &'static [&'static str]), &'static str> {
    if token.starts_with(super::aws::TOKEN_PREFIX) {
        secrets::keep(token);
        let principal = aws.authenticate(token, tokens)?;
        return (cluster == TARGET)
            .then_some((principal, &[ADMINS][..]))
            .ok_or("not an EKS cluster");
    }
    let grant = tokens.find(token).ok_or("an unknown or expired token")?;
    match grant.audience {
        Audience::Cluster(name) if name == cluster => Ok((grant.user, &[ADMINS])),
        Audience::Google if cluster == TARGET => Ok((grant.user, &[ADMINS])),
        Audience::ClusterGuest(name) if name == cluster => Ok((grant.user, &[])),
        _ => Err("a token for another audience"),
    }
}
