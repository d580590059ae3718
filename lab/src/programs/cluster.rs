//! A Kubernetes cluster, as a scenario uses it.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::api_server::{ADMINS, ApiServer, TARGET};
use crate::clouds::tokens::{Audience, Tokens};
use crate::{Lab, Response, net, secrets};

/// A real API server. Give each credential its own user, and [`Self::visits`] tells which was sent.
#[derive(Clone, Copy)]
pub struct Cluster<'lab> {
    pub(crate) server: &'static ApiServer,
    pub(crate) tokens: &'lab Tokens,
}

/// One request in a cluster's audit log.
#[derive(Clone, Debug)]
pub struct Visit {
    /// Who the server took the caller for; empty when it refused the credential.
    pub user: String,
    /// `get`, `list`, `create` and so on.
    pub verb: String,
    /// The path and query.
    pub uri: String,
    /// The status of the answer.
    pub status: u64,
}

impl Cluster<'_> {
    /// The API server's URL.
    pub fn url(&self) -> String {
        format!("https://{}", self.address())
    }

    /// The API server's address.
    pub fn address(&self) -> String {
        self.server.endpoint().to_string()
    }

    /// The CA that vouches for the API server.
    pub fn ca_pem(&self) -> String {
        self.server.ca_pem()
    }

    /// The same, as clouds and kubeconfigs give it.
    pub fn ca_base64(&self) -> String {
        BASE64_STANDARD.encode(self.ca_pem())
    }

    /// A token for a user who may do anything on this cluster.
    pub fn token(&self, user: &str) -> String {
        self.tokens.grant(
            secrets::mint("", 40),
            user,
            Audience::Cluster(self.server.name),
        )
    }

    /// A token for a user who is known, and may do nothing.
    pub fn token_without_role(&self, user: &str) -> String {
        self.tokens.grant(
            secrets::mint("", 40),
            user,
            Audience::ClusterGuest(self.server.name),
        )
    }

    /// A certificate and key, as PEM, for a user who may do anything.
    pub fn client_certificate(&self, user: &str) -> (String, String) {
        let identity = self.server.clients.client(user, ADMINS);
        (identity.certificate, secrets::keep(identity.key))
    }

    /// A kubeconfig for this cluster, whose user is such as `json!({ "token": token })`.
    pub fn kubeconfig(&self, user: &Value) -> String {
        let name = self.server.name;
        let cluster =
            json!({ "server": self.url(), "certificate-authority-data": self.ca_base64() });
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{ "name": name, "cluster": cluster }],
            "users": [{ "name": name, "user": user }],
            "contexts": [{ "name": name, "context": { "cluster": name, "user": name } }],
        });
        format!("{config:#}")
    }

    /// Writes `ca.pem`, and the variable `host` in `cluster.auto.tfvars`, for a configuration that
    /// takes its cluster from no cloud.
    pub fn describe_in(&self, lab: &Lab) {
        lab.write("ca.pem", self.ca_pem());
        lab.write("cluster.auto.tfvars", format!("host = {:?}\n", self.url()));
    }

    /// Calls the API as the lab itself, which leaves no visit. `Value::Null` sends no body.
    pub fn call(&self, method: &str, path: &str, body: &Value) -> Response {
        self.server
            .call(method, path, body)
            .expect("the API server answers")
    }

    /// Lets a service account of the `default` namespace do anything.
    pub fn trust_service_account(&self, name: &str) {
        self.server
            .make_admin(&json!({ "kind": "ServiceAccount", "name": name, "namespace": "default" }));
    }

    /// A real token for a service account of the `default` namespace, which is made if need be.
    pub fn service_account_token(&self, name: &str) -> String {
        let accounts = "/api/v1/namespaces/default/serviceaccounts";
        self.call("POST", accounts, &json!({ "metadata": { "name": name } }));
        let reply = self
            .server
            .create(&format!("{accounts}/{name}/token"), &json!({ "spec": {} }));
        secrets::keep(
            reply["status"]["token"]
                .as_str()
                .expect("the reply holds a token"),
        )
    }

    /// Gives the server a certificate from a new CA.
    pub fn rotate_ca(&self) {
        self.server.rotate_ca();
    }

    /// Gives the target cluster a new address, as a GKE rotation does. The old one still answers.
    pub fn move_endpoint(&self) {
        assert_eq!(self.server.name, TARGET, "only the target cluster moves");
        self.server.move_to(net::MOVED_CLUSTER);
    }

    /// The requests since the last call of this or [`Self::visitors`].
    pub fn visits(&self) -> Vec<Visit> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let visit = |event: Value| Visit {
            user: text(&event["user"]["username"]),
            verb: text(&event["verb"]),
            uri: text(&event["requestURI"]),
            status: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        };
        self.server
            .take_audit_events()
            .into_iter()
            .map(visit)
            .collect()
    }

    /// The distinct users of [`Self::visits`], sorted.
    pub fn visitors(&self) -> Vec<String> {
        let users: BTreeSet<_> = self.visits().into_iter().map(|visit| visit.user).collect();
        users.into_iter().collect()
    }
}
