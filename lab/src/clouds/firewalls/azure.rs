//! Storage accounts, key vaults and AKS clusters in Resource Manager.

use serde_json::{Value, json};

use super::state::{UNKNOWN_FIELD, each};
use super::{Firewall, FirewallKind, FirewallRule, FirewallState, azure_database};
use crate::{Azure, Request, Response};

pub(super) fn id(firewall: &Firewall) -> String {
    let kind = match firewall.kind {
        FirewallKind::Storage => "Storage/storageAccounts",
        FirewallKind::KeyVault => "KeyVault/vaults",
        FirewallKind::AzureSql => "Sql/servers",
        FirewallKind::AzurePostgresql => "DBforPostgreSQL/flexibleServers",
        _ => "ContainerService/managedClusters",
    };
    Azure::id(&format!("Microsoft.{kind}/{}", firewall.name))
}

pub(super) fn answer(
    request: &Request,
    firewall: &Firewall,
    state: &mut FirewallState,
    azure: &Azure,
) -> Response {
    if azure.caller(request).is_none() {
        return refusal(401);
    } else if request.parameter("api-version").is_none() {
        return error(
            400,
            "MissingApiVersionParameter",
            "The api-version query parameter (?api-version=) is required for all requests.",
        );
    }
    match (
        request.method.as_str(),
        &request.segments()[..],
        firewall.kind,
    ) {
        ("GET", [.., "operations", operation], _) => {
            let status = state.state_of(operation, ["InProgress", "Failed", "Succeeded"]);
            Response::json(
                200,
                &json!({ "status": status, "error": { "message": "Reconcile failed." } }),
            )
            .with_header("Retry-After", "0")
        }
        (_, _, kind) if kind.is_azure_database() => {
            azure_database::answer(request, firewall, state)
        }
        (
            "POST",
            [
                ..,
                "listClusterUserCredential" | "listClusterAdminCredential",
            ],
            _,
        ) => Response::json(200, &json!({ "kubeconfigs": [] })),
        (_, [.., last], _) if *last != firewall.name => {
            error(404, "ResourceNotFound", "The resource was not found.")
        }
        ("GET", _, FirewallKind::Aks) => Response::json(200, &cluster(firewall, state)),
        ("GET", _, _) => Response::json(200, &guarded(firewall, state)),
        ("PUT", _, FirewallKind::Aks) => put_cluster(request, firewall, state),
        ("PATCH", _, FirewallKind::Storage | FirewallKind::KeyVault) => {
            patch_acls(request, firewall, state)
        }
        _ => error(400, "BadRequest", "Only tags can be changed this way."),
    }
}

fn guarded(firewall: &Firewall, state: &FirewallState) -> Value {
    let name = &firewall.name;
    let rules = state.rules.iter().map(|rule| match firewall.kind {
        FirewallKind::Storage => json!({ "value": rule.range, "action": "Allow" }),
        _ => json!({ "value": rule.range }),
    });
    let mut properties = json!({
        "provisioningState": "Succeeded",
        "publicNetworkAccess": if state.is_private { "Disabled" } else { "Enabled" },
        "networkAcls": {
            "defaultAction": if state.is_enforced { "Deny" } else { "Allow" },
            "bypass": "AzureServices", "virtualNetworkRules": [{ "id": "nodes" }],
            "ipRules": rules.collect::<Value>(), UNKNOWN_FIELD: true,
        },
    });
    if firewall.kind == FirewallKind::Storage {
        properties["primaryEndpoints"] =
            json!({ "blob": format!("https://{name}.blob.core.windows.net/") });
    } else {
        properties["vaultUri"] = format!("https://{name}.vault.azure.net/").into();
        properties["tenantId"] = Azure::TENANT.into();
        properties["sku"] = json!({ "family": "A", "name": "standard" });
    }
    json!({ "id": id(firewall), "name": name, "location": "westeurope", "properties": properties })
}

fn patch_acls(request: &Request, firewall: &Firewall, state: &mut FirewallState) -> Response {
    let acls = &request.json()["properties"]["networkAcls"];
    let mut rules: Vec<_> = each(&acls["ipRules"])
        .map(|rule| FirewallRule::new(&rule["value"], &Value::Null))
        .collect();
    let is_storage = firewall.kind == FirewallKind::Storage;
    let is_too_small = |rule: &FirewallRule| {
        is_storage && (rule.range.ends_with("/31") || rule.range.ends_with("/32"))
    };
    if state.is_busy() {
        return error(
            409,
            if is_storage {
                "StorageAccountOperationInProgress"
            } else {
                "ConflictError"
            },
            "An operation is currently performing on this resource.",
        );
    } else if acls["defaultAction"].is_null()
        || rules
            .iter()
            .any(|rule| !rule.is_public() || is_too_small(rule))
    {
        return error(
            400,
            "InvalidValuesForRequestParameters",
            "Values for request parameters are invalid: networkAcls.ipRules[*].value.",
        );
    }
    for rule in rules
        .iter_mut()
        .filter(|rule| !is_storage && !rule.range.contains('/'))
    {
        rule.range.push_str("/32");
    }
    state.expect_kept(acls, &["bypass", "virtualNetworkRules", UNKNOWN_FIELD]);
    state.is_enforced = acls["defaultAction"] == "Deny";
    state.replace(rules);
    Response::json(200, &guarded(firewall, state))
}

fn cluster(firewall: &Firewall, state: &FirewallState) -> Value {
    let name = &firewall.name;
    let identity = Azure::id("Microsoft.ManagedIdentity/userAssignedIdentities/cluster");
    let running = json!({ "code": "Running" });
    state.overlaid(json!({
        "id": id(firewall), "name": name, "type": "Microsoft.ContainerService/ManagedClusters",
        "location": "westeurope", "eTag": state.version.to_string(),
        "identity": {
            "type": "UserAssigned",
            "userAssignedIdentities": { identity: { "clientId": Azure::TENANT, "principalId": Azure::TENANT } },
        },
        "properties": {
            "provisioningState": if state.is_busy() { "Updating" } else { "Succeeded" }, "powerState": running,
            "kubernetesVersion": "1.32", "currentKubernetesVersion": "1.32.5", "maxAgentPools": 100, "resourceUID": "1",
            "fqdn": format!("{name}.hcp.westeurope.azmk8s.io"), "dnsPrefix": name, UNKNOWN_FIELD: true,
            "agentPoolProfiles": [{
                "name": "system", "mode": "System", "count": 1, "vmSize": "Standard_D2_v2",
                "provisioningState": "Succeeded", "powerState": running, "nodeImageVersion": "AKSUbuntu-2204",
                "orchestratorVersion": "1.32", "currentOrchestratorVersion": "1.32.5",
            }],
            "apiServerAccessProfile": { "authorizedIPRanges": state.ranges(), "enablePrivateCluster": state.is_private },
        },
    }))
}

fn put_cluster(request: &Request, firewall: &Firewall, state: &mut FirewallState) -> Response {
    let body = request.json();
    let ranges = each(&body["properties"]["apiServerAccessProfile"]["authorizedIPRanges"]);
    let rules: Vec<_> = ranges
        .map(|range| FirewallRule::new(range, &Value::Null))
        .collect();
    let identities = body["identity"]["userAssignedIdentities"].as_object();
    if state.is_busy() {
        return refusal(409);
    } else if identities.is_none_or(|all| all.values().any(|one| *one != json!({}))) {
        return error(
            400,
            "InvalidIdentityValues",
            "The 'UserAssignedIdentities' property values should only be empty json objects.",
        );
    } else if request
        .header("if-match")
        .is_some_and(|tag| tag != state.version.to_string())
    {
        return error(
            412,
            "PreconditionFailed",
            "Operation is not allowed because the If-Match condition failed.",
        );
    } else if body["location"].is_null() || !rules.iter().all(FirewallRule::is_public) {
        return error(
            400,
            "InvalidParameter",
            "authorizedIPRanges must be public address ranges.",
        );
    }
    state.expect_kept(&body["properties"], &["agentPoolProfiles", UNKNOWN_FIELD]);
    state.expect_not_emptied(&rules);
    let operation = state.start(&firewall.name, rules);
    Response::json(200, &cluster(firewall, state)).with_header(
        "Azure-AsyncOperation",
        operation_url("ContainerService", &operation),
    )
}

pub(super) fn operation_url(service: &str, operation: &str) -> String {
    format!(
        "https://management.azure.com/subscriptions/{}/providers/Microsoft.{service}/locations/westeurope/operations/{operation}?api-version=2025-10-01",
        Azure::SUBSCRIPTION
    )
}

/// Whoever gets through has no data role.
pub(super) fn data_plane(request: &Request, firewall: &Firewall) -> Response {
    let is_in = firewall.state().admits(request.caller);
    if firewall.kind == FirewallKind::KeyVault {
        let message = format!(
            "Client address is not authorized and caller is not a trusted service.\r\nClient address: {}\r\n",
            request.caller
        );
        let (code, message) = if is_in {
            (
                "ForbiddenByRbac",
                "Caller is not authorized to perform action on resource.",
            )
        } else {
            ("ForbiddenByFirewall", message.as_str())
        };
        return Response::json(
            403,
            &json!({ "error": { "code": "Forbidden", "message": message, "innererror": { "code": code } } }),
        );
    }
    let code = if is_in {
        "AuthorizationPermissionMismatch"
    } else {
        "AuthorizationFailure"
    };
    let xml = format!(
        "<Error><Code>{code}</Code><Message>This request is not authorized to perform this operation.</Message></Error>"
    );
    Response::of(403, "application/xml", xml).with_header("x-ms-error-code", code)
}

pub(super) fn refusal(status: u16) -> Response {
    match status {
        401 => error(
            401,
            "ExpiredAuthenticationToken",
            "The access token expiry UTC time is earlier than current UTC time.",
        ),
        403 => error(
            403,
            "AuthorizationFailed",
            "The client does not have authorization to perform this action.",
        ),
        409 => error(
            409,
            "OperationNotAllowed",
            "Operation is not allowed because there's an in progress operation.",
        ),
        429 => error(429, "TooManyRequests", "The request is being throttled.")
            .with_header("Retry-After", "1"),
        _ => error(
            status,
            "InternalServerError",
            "Encountered internal server error.",
        ),
    }
}

pub(super) fn error(status: u16, code: &str, message: &str) -> Response {
    Response::json(
        status,
        &json!({ "error": { "code": code, "message": message } }),
    )
}
