//! `Microsoft.Resources/deployments`: the history of templates that deploy nothing.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::arm::{Arm, error};
use crate::{Request, Response};

pub(super) const KIND: &str = "Microsoft.Resources/deployments";

pub(super) fn put(request: &Request, arm: &Arm) -> Response {
    let (id, body) = (request.path.as_str(), request.json());
    let (given, name) = (
        &body["properties"],
        id.rsplit('/').next().unwrap_or_default(),
    );
    let template = &given["template"];
    assert!(
        given["mode"] != "Complete",
        "{id} would delete everything in its resource group"
    );
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.()".contains(c);
    let is_tag = |(name, value): (&String, &Value)| {
        !name.contains(['<', '>', '%', '&', '\\', '?', '/'])
            && value.as_str().is_some_and(|value| value.len() <= 256)
    };
    if name.len() > 64 || !name.chars().all(is_allowed) {
        return error(
            400,
            "InvalidDeployment",
            "The deployment name is not valid.",
        );
    } else if !entries(&body["tags"]).all(is_tag) {
        return error(400, "InvalidTag", "A tag's name or value is not valid.");
    } else if given["mode"] != "Incremental"
        || ["$schema", "contentVersion", "resources"]
            .iter()
            .any(|field| template[field].is_null())
    {
        return error(
            400,
            "InvalidRequestContent",
            "The request content was invalid and could not be deserialized.",
        );
    }

    // Azure returns the parameters and the outputs, and never the template.
    let mut properties = json!({
        "mode": "Incremental", "templateHash": "1", "duration": "PT0.1S",
        "timestamp": Timestamp::now().to_string(),
        "correlationId": "44444444-4444-4444-4444-444444444444",
        "providers": [], "dependencies": [], "outputResources": [],
    });
    let parameter = |name: &str| match &given["parameters"][name]["value"] {
        Value::Null => &template["parameters"][name]["defaultValue"],
        value => value,
    };
    for (name, declared) in entries(&template["parameters"]) {
        properties["parameters"][name] = typed(declared, parameter(name));
    }
    for (name, declared) in entries(&template["outputs"]) {
        let value = &declared["value"];
        let reference = value
            .as_str()
            .and_then(|text| text.strip_prefix("[parameters('")?.strip_suffix("')]"));
        properties["outputs"][name] = typed(declared, reference.map_or(value, parameter));
    }
    let mut deployment = json!({ "properties": properties });
    if !body["tags"].is_null() {
        deployment["tags"] = body["tags"].clone();
    }
    let (mut reply, existed) = arm.replace(id, &deployment);
    reply["properties"]["provisioningState"] = "Accepted".into();
    Response::json(if existed { 200 } else { 201 }, &reply)
}

pub(super) fn delete(request: &Request, arm: &Arm) -> Response {
    let existed = arm.get(&request.path).is_some();
    arm.remove(&request.path);
    Response::empty(if existed { 202 } else { 204 })
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flat_map(Map::iter)
}

/// Azure answers `String` for a template's `string`.
fn typed(declared: &Value, value: &Value) -> Value {
    let mut kind = declared["type"].as_str().unwrap_or_default().to_owned();
    if let Some(first) = kind.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    json!({ "type": kind, "value": value })
}
