//! Resource Manager as a store of JSON by id. No firewall guards it.

use std::collections::BTreeMap;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::lock;
use crate::{Request, Response, secrets};

pub(super) const HOST: &str = "management.azure.com";
pub(super) const STORAGE_ACCOUNT: &str = "Microsoft.Storage/storageAccounts";
pub(super) const KEY_VAULT: &str = "Microsoft.KeyVault/vaults";

pub(super) struct Arm {
    /// By id in lower case, as ids are compared.
    resources: Mutex<BTreeMap<String, Value>>,
    storage_key: String,
}

impl Default for Arm {
    fn default() -> Self {
        let storage_key = secrets::keep(BASE64_STANDARD.encode(secrets::random(64)));
        Self {
            resources: Mutex::default(),
            storage_key,
        }
    }
}

impl Arm {
    pub(super) fn get(&self, id: &str) -> Option<Value> {
        lock(&self.resources).get(&id.to_lowercase()).cloned()
    }

    pub(super) fn remove(&self, id: &str) {
        lock(&self.resources).remove(&id.to_lowercase());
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
        let body = match (request.method.as_str(), &request.segments()[..]) {
            ("POST", [.., "listKeys"]) => {
                let key = |name| json!({ "keyName": name, "value": self.storage_key, "permissions": "FULL" });
                json!({ "keys": [key("key1"), key("key2")] })
            }
            ("GET", [_, _, "providers"]) => json!({ "value": [] }),
            ("GET", [_, _, "resources"]) => json!({ "value": self.all(KEY_VAULT) }),
            ("GET", [.., "providers", namespace, kind]) => {
                let scope = id
                    .split("providers/")
                    .next()
                    .unwrap_or_default()
                    .to_lowercase();
                let mut all = self.all(&format!("{namespace}/{kind}"));
                all.retain(|one| {
                    one["id"]
                        .as_str()
                        .is_some_and(|id| id.to_lowercase().starts_with(&scope))
                });
                json!({ "value": all })
            }
            ("PUT", [.., "deployments", _]) => {
                self.remove(id);
                self.merge(id, &request.json())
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
                None => return error(404, "ResourceNotFound", "The resource was not found."),
            },
        };
        // A client that polls waits ten seconds unless it is told otherwise.
        Response::json(200, &body).with_header("Retry-After", "0")
    }
}

/// What Azure adds to a new resource.
fn defaults(id: &str) -> Value {
    let (parent, name) = id.rsplit_once('/').unwrap_or_default();
    let kind = parent.rsplit("/providers/").next().unwrap_or_default();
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
