//! What moto's EKS lacks: a real cluster behind it, and access entries that decide who gets in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::programs::{api_server, moto};
use crate::support::lock;
use crate::{Request, Response};

#[derive(Default)]
pub(super) struct Eks {
    clusters: Mutex<HashMap<String, Access>>,
    /// Each cluster's `accessConfig`, which moto drops.
    access_settings: Mutex<HashMap<String, Value>>,
}

enum Access {
    Anyone,
    /// The ARNs of users and roles with an access entry. Any entry makes an administrator.
    Entries(BTreeSet<String>),
}

impl Eks {
    pub(super) fn open(&self, name: &str) {
        lock(&self.clusters).insert(name.to_owned(), Access::Anyone);
    }

    pub(super) fn names(&self) -> Vec<String> {
        lock(&self.clusters).keys().cloned().collect()
    }

    pub(super) fn admits(&self, cluster: &str, arn: &str) -> bool {
        match lock(&self.clusters).get(cluster) {
            Some(Access::Anyone) => true,
            Some(Access::Entries(entries)) => entries.contains(&principal(arn)),
            None => false,
        }
    }

    pub(super) fn answer(&self, request: &Request, signer: &str) -> Response {
        if let ["clusters", cluster, "access-entries", entry @ ..] = &request.segments()[..] {
            return self.access_entry(request, cluster, entry.first().copied());
        }
        let mut reply = moto::forward(request);
        let mut body = reply.value();
        let Some(cluster) = body.get_mut("cluster") else {
            return reply;
        };
        if request.path == "/clusters" {
            self.created(&request.json(), signer);
        }
        let name = cluster["name"].as_str().unwrap_or_default();
        cluster["accessConfig"] = lock(&self.access_settings).get(name).cloned().into();
        let target = api_server::target();
        cluster["endpoint"] = format!("https://{}", target.endpoint()).into();
        cluster["certificateAuthority"] =
            json!({ "data": BASE64_STANDARD.encode(target.ca_pem()) });
        reply.body = body.to_string().into_bytes();
        reply
    }

    fn created(&self, settings: &Value, creator: &str) {
        let declined = settings["accessConfig"]["bootstrapClusterCreatorAdminPermissions"] == false;
        let entries = (!declined)
            .then(|| principal(creator))
            .into_iter()
            .collect();
        let name = settings["name"].as_str().unwrap_or_default();
        lock(&self.access_settings).insert(name.to_owned(), settings["accessConfig"].clone());
        lock(&self.clusters)
            .entry(name.to_owned())
            .or_insert(Access::Entries(entries));
    }

    /// `CreateAccessEntry`, `DescribeAccessEntry` and `DeleteAccessEntry`.
    fn access_entry(&self, request: &Request, cluster: &str, in_path: Option<&str>) -> Response {
        let arn = match in_path {
            Some(escaped) => escaped.replace("%3A", ":").replace("%2F", "/"),
            None => request.json()["principalArn"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
        };
        let mut clusters = lock(&self.clusters);
        let found = match (clusters.get_mut(cluster), request.method.as_str()) {
            (Some(Access::Entries(entries)), "POST") => entries.insert(arn.clone()),
            (Some(Access::Entries(entries)), "GET") => entries.contains(&arn),
            (Some(Access::Entries(entries)), "DELETE") => entries.remove(&arn),
            _ => false,
        };
        if !found {
            return Response::json(404, &json!({ "message": "No such access entry." }))
                .with_header("X-Amzn-ErrorType", "ResourceNotFoundException");
        }
        let entry = json!({
            "clusterName": cluster, "principalArn": arn, "username": arn, "type": "STANDARD",
            "accessEntryArn": format!("arn:aws:eks:::access-entry/{cluster}"),
            "kubernetesGroups": [], "createdAt": 0, "modifiedAt": 0, "tags": {},
        });
        Response::json(200, &json!({ "accessEntry": entry }))
    }
}

/// An access entry names a role, not one of its sessions.
fn principal(arn: &str) -> String {
    let Some((account, session)) = arn.split_once(":assumed-role/") else {
        return arn.to_owned();
    };
    let role = session.split('/').next().unwrap_or_default();
    format!("{}:role/{role}", account.replace(":sts:", ":iam:"))
}
