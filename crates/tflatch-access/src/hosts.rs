//! The hosts behind a root's firewalls.

use tflatch_catalog::ClusterKind;
use tflatch_config::{Evaluator, Plan, Value};

use crate::{AccessMap, Firewall, FirewallState};

/// Where the requests that one firewall can refuse are addressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FirewallHosts {
    /// The address of the protected resource.
    pub resource: String,
    /// Host names, in which `*` stands for any text, and addresses. Empty if they cannot be told.
    pub hosts: Vec<String>,
    /// Whether it is a Kubernetes API server.
    pub is_cluster: bool,
}

/// The hosts of each firewall that is not known to be open. State or a plan supplies those that a
/// cloud chooses.
pub fn firewall_hosts(map: &AccessMap, stored: Option<&Plan>) -> Vec<FirewallHosts> {
    let informed = stored.map(|stored| Evaluator::new(map.root).with_plan(stored));
    let mut all: Vec<FirewallHosts> = Vec::new();
    for (firewall, routes) in map.firewall_routes() {
        let protected = firewall.resource.address();
        let is_cluster = ClusterKind::of(map.links.resource(&firewall.resource).kind()).is_some();
        // A database or cluster matters only to a provider, where a storage account reads itself.
        let is_unused = routes.is_empty() && (is_cluster || !firewall.kind.providers.is_empty());
        let is_listed = all.iter().any(|other| other.resource == protected);
        if matches!(firewall.state, FirewallState::Open) || is_unused || is_listed {
            continue;
        }
        let state = stored.and_then(|stored| Some(stored.stored(protected)?.values()));
        all.push(FirewallHosts {
            resource: protected.to_owned(),
            hosts: match &informed {
                Some(informed) => hosts_of(firewall, informed, state.as_ref()),
                None => hosts_of(firewall, map.evaluator, state.as_ref()),
            },
            is_cluster,
        });
    }
    all
}

fn hosts_of<'a>(
    firewall: &Firewall,
    evaluator: &'a Evaluator<'a>,
    state: Option<&Value>,
) -> Vec<String> {
    let instances = evaluator.instances(&evaluator.root()[firewall.resource.resource()]);
    let view = instances
        .iter()
        .find(|other| other.address() == firewall.resource.address())
        .map(|other| evaluator.view(other));
    let texts_at = |path: &str| {
        let written = view.iter().flat_map(|view| view.settings_at(path));
        let written =
            written.flat_map(|setting| texts(&evaluator.resolve_argument(&setting.value), &[]));
        let steps: Vec<_> = path.split('.').collect();
        let stored = state.into_iter().flat_map(|state| texts(state, &steps));
        written.chain(stored).collect::<Vec<_>>()
    };
    let is_label = |name: &String| {
        let mut characters = name.chars();
        characters.all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c))
    };
    let mut hosts = Vec::new();
    for name in texts_at(firewall.kind.name).into_iter().filter(is_label) {
        let name = name.to_ascii_lowercase();
        hosts.extend(
            firewall
                .kind
                .hosts
                .iter()
                .map(|form| form.replace("{}", &name)),
        );
    }
    for address in firewall
        .kind
        .endpoints
        .iter()
        .flat_map(|path| texts_at(path))
    {
        let host = address.trim_start_matches("https://").split('/').next();
        hosts.extend(host.map(str::to_ascii_lowercase));
    }
    hosts.sort();
    hosts.dedup();
    hosts
}

/// The known strings at a path, through any lists on the way.
fn texts(value: &Value, path: &[&str]) -> Vec<String> {
    match (value.elements(), path) {
        (Some(items), _) => items.iter().flat_map(|item| texts(item, path)).collect(),
        (None, []) => Vec::from_iter(value.text().filter(|text| !text.is_empty()).map(Into::into)),
        (None, [step, rest @ ..]) => value
            .get(step)
            .map_or_else(Vec::new, |inner| texts(&inner, rest)),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::sync::Arc;

    use serde_json::json;
    use tflatch_config::{Inputs, Loader, Memory};

    use super::*;

    const CONFIGURATION: &str = r#"
        variable "open" {}
        resource "random_id" "a" {}
        resource "azurerm_key_vault" "closed" {
          for_each = toset(["a"])
          name     = "Keys-${each.key}"
          network_acls { default_action = "Deny" }
        }
        resource "azurerm_key_vault" "open" { name = "open" }
        resource "azurerm_key_vault" "undetermined" {
          name                          = "kv${random_id.a.hex}"
          public_network_access_enabled = var.open
        }
        resource "azurerm_key_vault" "star" {
          name                          = "*"
          public_network_access_enabled = false
        }
        resource "aws_db_instance" "unused" { identifier = "unused" }
        resource "google_sql_database_instance" "db" {
          settings {
            ip_configuration { ipv4_enabled = false }
          }
        }
        provider "postgresql" { host = google_sql_database_instance.db.private_ip_address }
    "#;

    /// Each firewall with its first host.
    fn first_hosts(state: Option<&Plan>) -> Vec<String> {
        let (files, here) = (
            Memory::from_iter([("main.tf", CONFIGURATION)]),
            Path::new(Memory::ROOT),
        );
        let root =
            Loader::new(Arc::new(files), here, crate::module_stub).root(here, &Inputs::default());
        let shown = |firewall: FirewallHosts| {
            format!(
                "{} {}",
                firewall.resource,
                firewall.hosts.first().map_or("?", |host| host)
            )
        };
        firewall_hosts(&AccessMap::new(&Evaluator::new(&root)), state)
            .into_iter()
            .map(shown)
            .collect()
    }

    #[test]
    fn a_host_comes_from_the_name_or_the_state_and_is_never_guessed() {
        assert_eq!(
            first_hosts(None),
            [
                r#"azurerm_key_vault.closed["a"] keys-a.vault.azure.cn"#,
                "azurerm_key_vault.star ?",
                "azurerm_key_vault.undetermined ?",
                "google_sql_database_instance.db ?",
            ]
        );
        let stored = |kind, name, attributes| json!({"mode": "managed", "type": kind, "name": name, "instances": [{"attributes": attributes}]});
        let state = json!({"version": 4, "resources": [
            stored("random_id", "a", json!({"hex": "1f"})),
            stored("google_sql_database_instance", "db", json!({"ip_address": [{"ip_address": "192.0.2.9"}]})),
        ]});
        let informed = first_hosts(Plan::from_state(state.to_string().as_bytes()).as_ref());
        assert_eq!(
            informed[2],
            "azurerm_key_vault.undetermined kv1f.vault.azure.cn"
        );
        assert_eq!(informed[3], "google_sql_database_instance.db 192.0.2.9");
    }
}
