//! Azure SQL and PostgreSQL flexible servers. A rule's label is its resource's name.

use std::net::Ipv4Addr;

use serde_json::{Value, json};

use super::azure::{error, id, operation_url};
use super::{Firewall, FirewallKind, FirewallRule, FirewallState};
use crate::{Request, Response};

const PAGE: usize = 2;

pub(super) fn answer(
    request: &Request,
    firewall: &Firewall,
    state: &mut FirewallState,
) -> Response {
    let body = match (request.method.as_str(), &request.segments()[..]) {
        ("GET", [.., "locks"]) => {
            let lock = |scope| {
                json!({
                    "id": format!("{scope}/providers/Microsoft.Authorization/locks/keep"), "name": "keep",
                    "properties": { "level": "CanNotDelete" },
                })
            };
            json!({ "value": state.locks.iter().map(lock).collect::<Value>() })
        }
        ("GET", [.., "firewallRules"]) => page(request, firewall, state),
        ("GET", [.., "firewallRules", name]) => {
            match state.rules.iter().find(|rule| name_of(rule) == *name) {
                Some(rule) => resource(firewall, rule),
                None => return not_found(),
            }
        }
        ("PUT" | "DELETE", [.., "firewallRules", name]) => {
            return write(request, name, firewall, state);
        }
        ("GET", [.., name]) if *name == firewall.name => server(firewall, state),
        _ => return not_found(),
    };
    Response::json(200, &body)
}

fn not_found() -> Response {
    error(404, "ResourceNotFound", "The resource was not found.")
}

fn server(firewall: &Firewall, state: &FirewallState) -> Value {
    let name = &firewall.name;
    let access = if state.is_private {
        "Disabled"
    } else {
        "Enabled"
    };
    // PostgreSQL stays `Ready` while it changes a rule.
    let properties = match firewall.kind {
        FirewallKind::AzureSql => json!({
            "state": "Ready", "publicNetworkAccess": access,
            "fullyQualifiedDomainName": format!("{name}.database.windows.net"),
        }),
        _ => json!({
            "state": "Ready", "network": { "publicNetworkAccess": access },
            "fullyQualifiedDomainName": format!("{name}.postgres.database.azure.com"),
        }),
    };
    json!({ "id": id(firewall), "name": name, "location": "westeurope", "properties": properties })
}

fn page(request: &Request, firewall: &Firewall, state: &FirewallState) -> Value {
    let after = request.parameter("after").unwrap_or_default();
    let mut rules: Vec<_> = state
        .rules
        .iter()
        .filter(|rule| name_of(rule) > after)
        .collect();
    rules.sort_by_key(|rule| name_of(rule));
    let listed = rules.iter().take(PAGE).map(|rule| resource(firewall, rule));
    let mut page = json!({ "value": listed.collect::<Value>() });
    if rules.len() > PAGE {
        let (version, last) = (
            request.parameter("api-version").unwrap_or_default(),
            name_of(rules[PAGE - 1]),
        );
        page["nextLink"] = format!(
            "https://{}{}?api-version={version}&after={last}",
            request.host, request.path
        )
        .into();
    }
    page
}

fn name_of(rule: &FirewallRule) -> String {
    match rule.label.as_str() {
        "" => format!("rule-{}", rule.range.replace(['.', '/'], "_")),
        name => name.to_owned(),
    }
}

/// A range that is no CIDR block is written `FIRST-LAST`.
fn resource(firewall: &Firewall, rule: &FirewallRule) -> Value {
    let ends = match rule.network() {
        Some(block) => format!("{}-{}", block.network(), block.broadcast()),
        None => rule.range.clone(),
    };
    let (name, (first, last)) = (name_of(rule), ends.split_once('-').unwrap_or_default());
    json!({
        "id": format!("{}/firewallRules/{name}", id(firewall)), "name": name,
        "properties": { "startIpAddress": first, "endIpAddress": last },
    })
}

fn write(
    request: &Request,
    name: &str,
    firewall: &Firewall,
    state: &mut FirewallState,
) -> Response {
    let is_sql = firewall.kind == FirewallKind::AzureSql;
    let is_name = name.len() <= 80
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if state.is_busy() {
        return error(
            409,
            "ServerIsBusy",
            "The server is busy with another operation.",
        );
    } else if state.is_private {
        return error(
            400,
            "DenyPublicEndpointEnabled",
            "Unable to create or modify firewall rules when public network interface for the server is disabled.",
        );
    } else if !is_name {
        return error(
            400,
            "InvalidParameterValue",
            "The firewall rule name is not valid.",
        );
    }
    let mut rules = state.rules.clone();
    rules.retain(|rule| name_of(rule) != name);
    let mut reply = Response::empty(200);
    if request.method == "PUT" {
        let properties = &request.json()["properties"];
        let end = |name| properties[name].as_str()?.parse::<Ipv4Addr>().ok();
        let Some((first, last)) = end("startIpAddress").zip(end("endIpAddress")) else {
            return error(
                400,
                "FirewallRuleNotIPv4Address",
                "The provided firewall rule address is not IPv4.",
            );
        };
        let range = if first == last {
            format!("{first}/32")
        } else {
            format!("{first}-{last}")
        };
        let rule = FirewallRule::new(&range.into(), &name.into());
        reply = Response::json(201, &resource(firewall, &rule));
        rules.push(rule);
    } else if state
        .locks
        .iter()
        .any(|scope| id(firewall).starts_with(scope))
    {
        return error(
            409,
            "ScopeLocked",
            "The scope cannot perform delete operation because following scope(s) are locked.",
        );
    } else if rules.len() == state.rules.len() {
        return Response::empty(204);
    }
    if is_sql {
        state.replace(rules);
        return reply;
    }
    let operation = state.start(&firewall.name, rules);
    Response::empty(202).with_header(
        "Azure-AsyncOperation",
        operation_url("DBforPostgreSQL", &operation),
    )
}
