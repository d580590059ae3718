//! Resource Manager as a store of JSON by id. No firewall guards it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{deployments, firewall};
use crate::support::lock;
use crate::{Request, Response, secrets};

pub(super) const HOST: &str = "management.azure.com";
pub(super) const STORAGE_ACCOUNT: &str = "Microsoft.Storage/storageAccounts";
pub(super) const KEY_VAULT: &str = "Microsoft.KeyVault/vaults";

/// A call that changed or deleted a storage account or a key vault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirewallWrite {
    /// The resource.
    pub id: String,
    /// Where the call came from.
    pub caller: IpAddr,
    /// The list as the call left it.
    pub ip_rules: Vec<String>,
}

pub(super) struct Arm {
    /// By id in lower case, as ids are compared.
    resources: Mutex<BTreeMap<String, Value>>,
    storage_key: String,
    pub(super) writes: Mutex<Vec<FirewallWrite>>,
    /// How long a write takes, by how the ids start.
    pub(super) write_times: Mutex<Vec<(String, Duration)>>,
    /// The scopes in which the caller's role does not cover deployments.
    pub(super) without_deployments: Mutex<Vec<String>>,
}

impl Default for Arm {
    fn default() -> Self {
        let storage_key = secrets::keep(BASE64_STANDARD.encode(secrets::random(64)));
        Self {
            resources: Mutex::default(),
            storage_key,
            writes: Mutex::default(),
            write_times: Mutex::default(),
            without_deployments: Mutex::default(),
        }
    }
}

impl Arm {
    pub(super) fn get(&self, id: &str) -> Option<Value> {
        lock(&self.resources).get(&id.to_lowercase()).cloned()
    }

    /// Removes a resource with its children.
    pub(super) fn remove(&self, id: &str) {
        let children = format!("{id}/");
        lock(&self.resources).retain(|other, _| !is_in(&format!("{other}/"), &children));
    }

    /// The new resource, and whether there was an old one.
    pub(super) fn replace(&self, id: &str, body: &Value) -> (Value, bool) {
        let mut resource = defaults(id);
        merge(&mut resource, body);
        let old = lock(&self.resources).insert(id.to_lowercase(), resource.clone());
        (resource, old.is_some())
    }

    pub(super) fn below(&self, scope: &str) -> Vec<Value> {
        let resources = lock(&self.resources);
        let found = resources.iter().filter(|(id, _)| is_in(id, scope));
        found.map(|(_, resource)| resource.clone()).collect()
    }

    pub(super) fn merge(&self, id: &str, changes: &Value) -> Value {
        let mut resources = lock(&self.resources);
        let resource = resources
            .entry(id.to_lowercase())
            .or_insert_with(|| defaults(id));
        merge(resource, changes);
        if let Some((tier, _)) = resource["sku"]["name"]
            .as_str()
            .and_then(|sku| sku.split_once('_'))
        {
            resource["sku"]["tier"] = tier.to_owned().into();
        }
        resource.clone()
    }

    /// The resource of a type whose names are global.
    pub(super) fn named(&self, kind: &str, name: &str) -> Option<Value> {
        self.all(kind)
            .into_iter()
            .find(|resource| resource["name"] == name)
    }

    fn all(&self, kind: &str) -> Vec<Value> {
        lock(&self.resources)
            .values()
            .filter(|resource| resource["type"] == kind)
            .cloned()
            .collect()
    }

    pub(super) fn answer(&self, request: &Request) -> Response {
        let id = request.path.as_str();
        let kind = kind_of(id);
        let is_refused = |scope: &String| is_in(id, scope);
        if id.contains(deployments::KIND) && lock(&self.without_deployments).iter().any(is_refused)
        {
            let message = format!(
                "The client does not have authorization to perform action '{}' over scope '{id}'.",
                deployments::KIND
            );
            return error(403, "AuthorizationFailed", &message);
        }
        match (request.method.as_str(), kind) {
            ("PUT", deployments::KIND) => deployments::put(request, self),
            ("DELETE", deployments::KIND) => deployments::delete(request, self),
            ("PUT" | "PATCH" | "DELETE", STORAGE_ACCOUNT | KEY_VAULT) => {
                self.write_firewall(request)
            }
            _ => self.store(request),
        }
    }

    /// The body takes effect when the call ends, whatever was written in the meantime.
    fn write_firewall(&self, request: &Request) -> Response {
        let id = request.path.as_str();
        let times = lock(&self.write_times).clone();
        let time = times.iter().rfind(|(scope, _)| is_in(id, scope));
        sleep(time.map_or(Duration::ZERO, |(_, time)| *time));
        let mut writes = lock(&self.writes);
        if request.method == "PATCH" && self.get(id).is_none() {
            return not_found();
        }
        let reply = self.store(request);
        writes.push(FirewallWrite {
            id: id.to_owned(),
            caller: request.caller,
            ip_rules: firewall::ip_rules(&reply.value()),
        });
        reply
    }

    fn store(&self, request: &Request) -> Response {
        let id = request.path.as_str();
        let body = match (request.method.as_str(), &request.segments()[..]) {
            ("POST", [.., "listKeys"]) => {
                let key = |name| json!({ "keyName": name, "value": self.storage_key, "permissions": "FULL" });
                json!({ "keys": [key("key1"), key("key2")] })
            }
            ("GET", [_, _, "providers"]) => json!({ "value": [] }),
            ("GET", [_, _, "resources"]) => json!({ "value": self.all(KEY_VAULT) }),
            ("GET", [.., "providers", namespace, kind]) => {
                let scope = id.rsplit_once("providers/").unwrap_or_default().0;
                let mut found = self.below(scope);
                found.retain(|resource| resource["type"] == format!("{namespace}/{kind}"));
                json!({ "value": found })
            }
            ("GET", [.., "blobServices" | "fileServices", "default"]) | ("PUT" | "PATCH", _) => {
                self.merge(id, &request.json())
            }
            ("DELETE", _) => {
                self.remove(id);
                return Response::empty(200);
            }
            _ => match self.get(id) {
                Some(resource) => resource,
                None => return not_found(),
            },
        };
        // A client that polls waits ten seconds unless it is told otherwise.
        Response::json(200, &body).with_header("Retry-After", "0")
    }
}

fn kind_of(id: &str) -> &str {
    let parent = id.rsplit_once('/').unwrap_or_default().0;
    parent.rsplit("/providers/").next().unwrap_or_default()
}

/// Whether an id starts with `scope`, in any case.
pub(super) fn is_in(id: &str, scope: &str) -> bool {
    id.get(..scope.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(scope))
}

fn not_found() -> Response {
    error(404, "ResourceNotFound", "The resource was not found.")
}

/// What Azure adds to a new resource.
fn defaults(id: &str) -> Value {
    let (kind, name) = (kind_of(id), id.rsplit('/').next().unwrap_or_default());
    let mut properties = match kind {
        STORAGE_ACCOUNT => {
            let endpoint = |service| format!("https://{name}.{service}.core.windows.net/");
            json!({ "primaryEndpoints": {
                "blob": endpoint("blob"), "file": endpoint("file"),
                "queue": endpoint("queue"), "table": endpoint("table"),
            } })
        }
        KEY_VAULT => json!({ "vaultUri": format!("https://{name}.vault.azure.net/") }),
        _ => json!({}),
    };
    properties["provisioningState"] = "Succeeded".into();
    json!({ "id": id, "name": name, "type": kind, "properties": properties })
}

/// Objects merge, and anything else replaces.
fn merge(into: &mut Value, changes: &Value) {
    match (into, changes) {
        (_, Value::Null) => {}
        (Value::Object(into), Value::Object(changes)) => {
            for (key, change) in changes {
                merge(into.entry(key).or_insert(Value::Null), change);
            }
        }
        (into, _) => into.clone_from(changes),
    }
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Response {
    Response::json(
        status,
        &json!({ "error": { "code": code, "message": message } }),
    )
}
