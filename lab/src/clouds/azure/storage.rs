//! The storage data plane: service properties, shares, containers, queues and blobs.

use serde_json::{Value, json};

use super::arm::{Arm, STORAGE_ACCOUNT};
use super::blobs::Blobs;
use super::firewall;
use crate::{Request, Response};

#[derive(Default)]
pub(super) struct Storage {
    pub(super) blobs: Blobs,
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
            (_, Some("list")) => self.blobs.list(name, request),
            (Some("share"), _) => folder(request, arm, &child("fileServices/default/shares")),
            (Some("container"), _) => {
                folder(request, arm, &child("blobServices/default/containers"))
            }
            _ if request.host.contains(".queue.") => {
                queue(request, arm, &child("queueServices/default/queues"))
            }
            _ => self.blobs.answer(name, request),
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

pub(super) fn xml(body: &str) -> Response {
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
pub(super) fn error(status: u16, code: &str, message: &str) -> Response {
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
