//! The Key Vault data plane: secrets, behind the firewall and the access policies.

use serde_json::{Value, json};

use super::Azure;
use super::arm::{Arm, KEY_VAULT, error};
use super::firewall::{self, Refusal};
use crate::{Request, Response};

pub(super) fn answer(request: &Request, arm: &Arm, caller: Option<String>) -> Response {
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
    // Kept where Resource Manager shows it, so that a scenario can put one there.
    let id = format!(
        "{}/secrets/{secret}",
        vault["id"].as_str().unwrap_or_default()
    );
    if request.method == "PUT" {
        arm.merge(&id, &json!({ "properties": request.json() }));
    }
    let Some(mut stored) = arm.get(&id) else {
        return error(
            404,
            "SecretNotFound",
            "A secret with that name was not found in this key vault.",
        );
    };
    stored["properties"]["id"] =
        format!("https://{}/secrets/{secret}/{:032}", request.host, 1).into();
    Response::json(200, &stored["properties"])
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
