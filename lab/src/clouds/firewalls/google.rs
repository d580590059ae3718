//! A GKE cluster's and a Cloud SQL instance's authorized networks.

use serde_json::{Value, json};

use super::state::{UNKNOWN_FIELD, each};
use super::{Firewall, FirewallKind, FirewallRule, FirewallState};
use crate::{Google, Request, Response};

pub(super) fn answer(
    request: &Request,
    firewall: &Firewall,
    state: &mut FirewallState,
    google: &Google,
) -> Response {
    if google.caller(request).is_none() {
        return refusal(401);
    }
    match (
        request.method.as_str(),
        &request.segments()[..],
        firewall.kind,
    ) {
        ("GET", [.., "operations", name], _) => {
            Response::json(200, &operation(firewall, state, name))
        }
        ("GET", [.., "operations"], _) => Response::json(
            200,
            &json!({ "items": [operation(firewall, state, &state.operation(&firewall.name))] }),
        ),
        ("GET", [.., "clusters", _], FirewallKind::Gke) => {
            Response::json(200, &cluster(firewall, state))
        }
        ("GET", [.., "instances", _], FirewallKind::CloudSql) => {
            Response::json(200, &instance(firewall, state))
        }
        ("PUT", _, FirewallKind::Gke) => update_cluster(&request.json()["update"], firewall, state),
        ("PATCH", _, FirewallKind::CloudSql) => {
            patch_instance(&request.json()["settings"], firewall, state)
        }
        _ => google.answer(request),
    }
}

fn operation(firewall: &Firewall, state: &FirewallState, name: &str) -> Value {
    let (kind, failure) = match firewall.kind {
        FirewallKind::Gke => (
            "UPDATE_CLUSTER",
            json!({ "code": 13, "message": "Reconcile failed." }),
        ),
        _ => (
            "UPDATE",
            json!({ "errors": [{ "code": "INTERNAL_ERROR", "message": "Reconcile failed." }] }),
        ),
    };
    let (status, error) = state.state_of(
        name,
        [
            ("RUNNING", Value::Null),
            ("DONE", failure),
            ("DONE", Value::Null),
        ],
    );
    json!({ "name": name, "operationType": kind, "status": status, "error": error })
}

fn cluster(firewall: &Firewall, state: &FirewallState) -> Value {
    let mut cluster =
        crate::clouds::google::cluster_at(&firewall.name, "europe-west1", crate::net::FRONT, "");
    let blocks = state
        .rules
        .iter()
        .map(|rule| json!({ "cidrBlock": rule.range, "displayName": rule.label }));
    let networks = json!({ "enabled": state.is_enforced, "cidrBlocks": blocks.collect::<Value>(), "gcpPublicCidrsAccessEnabled": false, UNKNOWN_FIELD: true });
    cluster["status"] = if state.is_busy() {
        "RECONCILING"
    } else {
        "RUNNING"
    }
    .into();
    cluster["etag"] = state.version.to_string().into();
    cluster["masterAuthorizedNetworksConfig"] = networks.clone();
    cluster["controlPlaneEndpointsConfig"] = json!({
        "dnsEndpointConfig": { "endpoint": "gke-1.europe-west1.gke.goog", "allowExternalTraffic": true },
        "ipEndpointsConfig": {
            "enabled": true, "enablePublicEndpoint": !state.is_private, "authorizedNetworksConfig": networks,
            "publicEndpoint": crate::net::FRONT, "privateEndpoint": "10.0.0.2",
        },
    });
    state.overlaid(cluster)
}

fn update_cluster(update: &Value, firewall: &Firewall, state: &mut FirewallState) -> Response {
    let all = &update["desiredControlPlaneEndpointsConfig"];
    let endpoints = &all["ipEndpointsConfig"];
    let networks = &endpoints["authorizedNetworksConfig"];
    let rules: Vec<_> = each(&networks["cidrBlocks"])
        .map(|block| FirewallRule::new(&block["cidrBlock"], &block["displayName"]))
        .collect();
    if state.is_busy() {
        return error(
            400,
            "FAILED_PRECONDITION",
            "Cluster is running incompatible operation.",
        );
    } else if update["etag"]
        .as_str()
        .is_some_and(|tag| tag != state.version.to_string())
    {
        return refusal(409);
    } else if networks.is_null()
        || !rules.iter().all(|rule| {
            (rule.is_public() || networks["privateEndpointEnforcementEnabled"] == true)
                && rule.range.contains('/')
        })
    {
        return error(
            400,
            "INVALID_ARGUMENT",
            "Invalid master authorized networks.",
        );
    }
    state.expect_kept(&all["dnsEndpointConfig"], &["allowExternalTraffic"]);
    state.expect_kept(endpoints, &["enabled", "enablePublicEndpoint"]);
    state.expect_kept(
        networks,
        &["enabled", "gcpPublicCidrsAccessEnabled", UNKNOWN_FIELD],
    );
    let name = state.start(&firewall.name, rules);
    Response::json(200, &operation(firewall, state, &name))
}

fn instance(firewall: &Firewall, state: &FirewallState) -> Value {
    let networks = state.rules.iter().map(|rule| json!({ "kind": "sql#aclEntry", "value": rule.range, "name": rule.label, "expirationTime": rule.expiry }));
    json!({
        "name": firewall.name, "project": Google::PROJECT, "region": "europe-west1", "state": "RUNNABLE", "databaseVersion": "POSTGRES_16",
        "ipAddresses": [{ "type": "PRIMARY", "ipAddress": crate::net::FRONT }],
        "settings": {
            "settingsVersion": state.version.to_string(), "tier": "db-f1-micro", "storageAutoResize": true,
            "ipConfiguration": { "ipv4Enabled": !state.is_private, "authorizedNetworks": networks.collect::<Value>(), UNKNOWN_FIELD: true },
        },
    })
}

fn patch_instance(settings: &Value, firewall: &Firewall, state: &mut FirewallState) -> Response {
    let rule = |entry: &Value| FirewallRule {
        expiry: entry["expirationTime"].as_str().map(str::to_owned),
        ..FirewallRule::new(&entry["value"], &entry["name"])
    };
    let rules: Vec<_> = each(&settings["ipConfiguration"]["authorizedNetworks"])
        .map(rule)
        .collect();
    if state.is_busy() {
        return error(
            409,
            "operationInProgress",
            "Operation failed because another operation was already in progress.",
        );
    } else if settings["settingsVersion"]
        .as_str()
        .is_some_and(|version| version != state.version.to_string())
    {
        return error(412, "staleData", "Precondition check failed.");
    } else if !rules.iter().all(FirewallRule::is_public) {
        return error(
            400,
            "INVALID_ARGUMENT",
            "Non-routable or private authorized network.",
        );
    }
    state.expect_kept(
        &settings["ipConfiguration"],
        &["ipv4Enabled", UNKNOWN_FIELD],
    );
    let name = state.start(&firewall.name, rules);
    Response::json(200, &operation(firewall, state, &name))
}

pub(super) fn refusal(status: u16) -> Response {
    match status {
        401 => error(
            401,
            "UNAUTHENTICATED",
            "Request had invalid authentication credentials.",
        ),
        403 => error(
            403,
            "PERMISSION_DENIED",
            "The caller does not have permission.",
        ),
        409 => error(409, "ABORTED", "The etag does not match."),
        429 => error(429, "RESOURCE_EXHAUSTED", "Quota exceeded."),
        _ => error(status, "INTERNAL", "Internal error encountered."),
    }
}

fn error(code: u16, status: &str, message: &str) -> Response {
    Response::json(
        code,
        &json!({ "error": { "code": code, "status": status, "message": message } }),
    )
}
