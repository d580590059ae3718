//! The Key Vault data plane: secrets, behind the firewall and the access policies.

use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::{Value, json};

use super::Azure;
use super::arm::{Arm, KEY_VAULT, error};
use super::firewall::{self, Refusal};
use crate::support::lock;
use crate::{Request, Response};

#[derive(Default)]
pub(super) struct KeyVault {
    /// By URL.
    secrets: Mutex<HashMap<String, Value>>,
}

impl KeyVault {
    pub(super) fn answer(&self, request: &Request, arm: &Arm, caller: Option<String>) -> Response {
        let name = request.host.split('.').next().unwrap_or_default();
        let (Some(vault), Some(caller)) = (arm.named(KEY_VAULT, name), caller) else {
            return challenge();
        };
        if let Some(refusal) = refusal(request, &vault, &caller) {
            return refusal;
        }
        let ["secrets", secret, ..] = request.segments()[..] else {
            return error(404, "NotFound", "The lab has no stand-in for this call.");
        };
        let url = format!("https://{}/secrets/{secret}", request.host);
        let mut secrets = lock(&self.secrets);
        if request.method == "PUT" {
            let mut stored = request.json();
            stored["id"] = format!("{url}/{:032}", 1).into();
            secrets.insert(url.clone(), stored);
        }
        secrets.get(&url).map_or_else(
            || {
                error(
                    404,
                    "SecretNotFound",
                    "A secret with that name was not found in this key vault.",
                )
            },
            |stored| Response::json(200, stored),
        )
    }
}

fn challenge() -> Response {
    let authority = format!("https://login.microsoftonline.com/{}", Azure::TENANT);
    let challenge =
        format!(r#"Bearer authorization="{authority}", resource="https://vault.azure.net""#);
    error(
        401,
        "Unauthorized",
        "Request is missing a Bearer or PoP token.",
    )
    .with_header("WWW-Authenticate", challenge)
}

fn refusal(request: &Request, vault: &Value, caller: &str) -> Option<Response> {
    let properties = &vault["properties"];
    let mut policies = properties["accessPolicies"]
        .as_array()
        .into_iter()
        .flatten();
    // Role assignments are not modelled: under RBAC every caller has a role.
    let allowed = properties["enableRbacAuthorization"] == true
        || policies.any(|policy| policy["objectId"] == caller);
    let (code, message) = match firewall::refusal(vault, request.caller) {
        Some(Refusal::PublicAccessOff) => (
            "ForbiddenByConnection",
            "Public network access is disabled and request is not from a trusted service nor via an approved private link.".to_owned(),
        ),
        Some(Refusal::AddressNotListed) => (
            "ForbiddenByFirewall",
            format!("Client address is not authorized and caller is not a trusted service.\r\nClient address: {}", request.caller),
        ),
        None if allowed => return None,
        None => (
            "AccessDenied",
            format!("The user, group or application 'appid={caller};oid={caller}' does not have secrets get permission on key vault {}.", vault["name"].to_string().replace('"', "'")),
        ),
    };
    let body = json!({ "error": { "code": "Forbidden", "message": message, "innererror": { "code": code } } });
    Some(Response::json(403, &body))
}
