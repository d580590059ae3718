//! The storage data plane: service properties, shares, containers, queues and blobs.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::arm::{Arm, STORAGE_ACCOUNT};
use super::firewall;
use crate::support::lock;
use crate::{Request, Response};

#[derive(Default)]
pub(super) struct Storage {
    /// By host and path.
    blobs: Mutex<HashMap<String, Blob>>,
}

#[derive(Default)]
struct Blob {
    contents: Vec<u8>,
    metadata: Vec<(String, String)>,
    leased: bool,
}

impl Storage {
    pub(super) fn answer(&self, request: &Request, arm: &Arm) -> Response {
        let name = request.host.split('.').next().unwrap_or_default();
        let Some(account) = arm.named(STORAGE_ACCOUNT, name) else {
            return not_found();
        };
        if let Some(refusal) = refusal(request, &account) {
            return refusal;
        }
        let account_id = account["id"].as_str().unwrap_or_default();
        let child = |kind| format!("{account_id}/{kind}{}", request.path);
        match (
            request.parameter("restype").as_deref(),
            request.parameter("comp").as_deref(),
        ) {
            (Some("service"), _) if request.method == "GET" => xml("<StorageServiceProperties/>"),
            (Some("service"), _) => Response::empty(202),
            (_, Some("acl")) => xml("<SignedIdentifiers/>"),
            (_, Some("list")) => xml("<EnumerationResults><Blobs/></EnumerationResults>"),
            (Some("share"), _) => folder(request, arm, &child("fileServices/default/shares")),
            (Some("container"), _) => {
                folder(request, arm, &child("blobServices/default/containers"))
            }
            _ if request.host.contains(".queue.") => {
                queue(request, arm, &child("queueServices/default/queues"))
            }
            (_, operation) => self.blob(request, operation),
        }
    }

    /// What a state backend needs. A lease is recorded and not enforced.
    fn blob(&self, request: &Request, operation: Option<&str>) -> Response {
        let key = format!("{}{}", request.host, request.path);
        let is_metadata =
            |(name, _): &&(String, String)| name.to_lowercase().starts_with("x-ms-meta-");
        let metadata = request
            .headers
            .iter()
            .filter(is_metadata)
            .cloned()
            .collect();
        let mut blobs = lock(&self.blobs);
        if request.method == "PUT" && operation.is_none() {
            let blob = blobs.entry(key).or_default();
            (blob.contents, blob.metadata) = (request.body.clone(), metadata);
            return Response::empty(201);
        }
        let Some(blob) = blobs.get_mut(&key) else {
            return not_found();
        };
        match operation {
            Some("lease") => {
                blob.leased = request.header("x-ms-lease-action") == Some("acquire");
                let id = request.header("x-ms-proposed-lease-id").unwrap_or_default();
                Response::empty(if blob.leased { 201 } else { 200 })
                    .with_header("x-ms-lease-id", id)
            }
            Some("metadata") => {
                blob.metadata = metadata;
                Response::empty(200)
            }
            _ => {
                let mut reply = Response::of(200, "application/json", blob.contents.clone());
                reply.headers.extend(blob.metadata.clone());
                reply.with_header(
                    "x-ms-lease-status",
                    if blob.leased { "locked" } else { "unlocked" },
                )
            }
        }
    }
}

fn refusal(request: &Request, account: &Value) -> Option<Response> {
    if firewall::refusal(account, request.caller).is_some() {
        return Some(error(
            403,
            "AuthorizationFailure",
            "This request is not authorized to perform this operation.",
        ));
    }
    let shared_key = request
        .header("authorization")
        .is_some_and(|value| value.starts_with("SharedKey"));
    (shared_key && account["properties"]["allowSharedKeyAccess"] == false).then(|| {
        error(
            403,
            "KeyBasedAuthenticationNotPermitted",
            "Key based authentication is not permitted on this storage account.",
        )
    })
}

/// A share or container. Resource Manager shows the same object, so it is kept there.
fn folder(request: &Request, arm: &Arm, id: &str) -> Response {
    let existing = arm.get(id);
    match (request.method.as_str(), existing) {
        ("PUT", existing) => {
            let quota = request
                .header("x-ms-share-quota")
                .and_then(|quota| quota.parse::<u64>().ok());
            arm.merge(
                id,
                &json!({ "properties": { "shareQuota": quota, "enabledProtocols": "SMB" } }),
            );
            Response::empty(if existing.is_some() { 200 } else { 201 })
        }
        (_, None) => not_found(),
        ("DELETE", _) => {
            arm.remove(id);
            Response::empty(202)
        }
        (_, Some(folder)) => {
            let quota = folder["properties"]["shareQuota"]
                .as_u64()
                .unwrap_or_default();
            Response::empty(200).with_header("x-ms-share-quota", quota.to_string())
        }
    }
}

fn queue(request: &Request, arm: &Arm, id: &str) -> Response {
    match (request.method.as_str(), arm.get(id)) {
        ("PUT", None) => {
            arm.merge(id, &Value::Null);
            Response::empty(201)
        }
        ("PUT", Some(_)) => Response::empty(204),
        _ => folder(request, arm, id),
    }
}

fn xml(body: &str) -> Response {
    Response::of(
        200,
        "application/xml",
        format!(r#"<?xml version="1.0" encoding="utf-8"?>{body}"#),
    )
}

fn not_found() -> Response {
    error(
        404,
        "ResourceNotFound",
        "The specified resource does not exist.",
    )
}

/// Storage repeats its message as the reason phrase.
fn error(status: u16, code: &str, message: &str) -> Response {
    let detail = format!(
        "{message}\nRequestId:00000000-0000-0000-0000-000000000000\nTime:{}",
        jiff::Timestamp::now()
    );
    let body = xml(&format!(
        "<Error><Code>{code}</Code><Message>{detail}</Message></Error>"
    ));
    Response {
        status,
        reason: Some(message.to_owned()),
        ..body
    }
    .with_header("x-ms-error-code", code)
}
