//! Every cluster, firewall and registry code in the catalogue is diagnosed with no code of its own.

use tflatch_catalog::registry::Code;
use tflatch_catalog::{ClusterKind, FirewallKind, TokenSource};

use crate::roots::diagnosis;
use crate::{causes, error, example, explain};

#[test]
fn a_timeout_in_a_clusters_domain_is_about_the_cluster() {
    for domain in ClusterKind::all().flat_map(|cluster| cluster.domains) {
        let log = format!("Error: dial tcp prod.{domain}:443: i/o timeout");
        assert_eq!(causes(&log), ["k8s-endpoint-unreachable"], "{log}");
    }
}

#[test]
fn an_unauthorized_with_a_clusters_token_is_an_expired_token() {
    let log = error("Unauthorized", "kubernetes_role.app");
    let usual = explain(&log).diagnoses.remove(0).candidates.remove(0).text;
    for cluster in ClusterKind::all() {
        let Some(kind) = cluster.token_source else {
            continue;
        };
        let source = TokenSource::all().find(|source| source.kind == kind);
        let token = source.unwrap().attributes[0].replace('.', "[0].");
        let (resource, host) = (cluster.firewall.resources[0], cluster.host_attributes[0]);
        let host = host.replace('.', "[0].");
        let configuration = format!(
            r#"data "{resource}" "a" {{ name = "prod" }}
            data "{kind}" "b" {{ name = "prod" }}
            provider "kubernetes" {{
              host  = data.{resource}.a.{host}
              token = data.{kind}.b.{token}
            }}"#
        );
        let root = diagnosis(&log, &configuration, None).root_cause.unwrap();
        let lifetime = cluster.token_lifetime().unwrap().words;
        assert_eq!(root.id, "expiring-credential");
        assert!(root.message.contains(lifetime), "{}", root.message);
        assert!(usual.contains(&format!("{lifetime} on {}", cluster.name)));
        let plugin = format!("`{}`", cluster.plugins[0].0);
        assert!(
            root.fix.contains("--unsafe-fixes") || root.fix.contains(&plugin),
            "{}",
            root.fix
        );
    }
}

#[test]
fn a_service_with_no_public_endpoint_is_not_told_to_add_a_rule() {
    let log = error(
        r#"StatusCode=403 Code="PublicNetworkAccessDenied" Message="The public network interface on this Workspace is not accessible.""#,
        "azurerm_synapse_role_assignment.admin",
    );
    let found = explain(&log).diagnoses.remove(0);
    assert_eq!(found.cause, "firewall-refused");
    assert!(found.summary.contains("public network access"), "{found:?}");
    assert!(found.help.contains("inside its network"), "{found:?}");
}

#[test]
fn a_firewalls_own_error_gets_that_firewalls_remedy() {
    for firewall in FirewallKind::all() {
        for code in firewall.error_codes {
            let log = format!("Error: 403: {}", code.replace(' ', "\n"));
            let found = explain(&log).diagnoses.remove(0);
            assert_eq!(found.cause, "firewall-refused");
            assert!(found.summary.contains(firewall.resources[0]), "{found:?}");
            assert!(found.help.contains(firewall.remedy), "{found:?}");
        }
    }
}

#[test]
fn a_firewalls_own_error_is_traced_to_its_resource() {
    let configuration = r#"resource "azurerm_mssql_server" "main" { name = "shop" }
        resource "mssql_login" "app" {
          server { host = azurerm_mssql_server.main.fully_qualified_domain_name }
        }"#;
    let log = error(&example("firewall-refused"), "mssql_login.app");
    let root = diagnosis(&log, configuration, None).root_cause.unwrap();
    assert_eq!((root.id, root.line), ("firewall-lockout", Some(1)));
    assert!(root.message.contains("`203.0.113.7`"), "{}", root.message);
    assert!(root.unblock.unwrap().contains("--open auto"));
}

#[test]
fn a_rule_that_already_allows_the_caller_is_not_asked_for_again() {
    let configuration = r#"resource "azurerm_mssql_server" "main" { name = "shop" }
        resource "azurerm_mssql_firewall_rule" "office" {
          server_id        = azurerm_mssql_server.main.id
          start_ip_address = "203.0.113.5"
          end_ip_address   = "203.0.113.20"
        }
        resource "mssql_login" "app" {
          server { host = azurerm_mssql_server.main.fully_qualified_domain_name }
        }"#;
    let log = error(&example("firewall-refused"), "mssql_login.app");
    let root = diagnosis(&log, configuration, None).root_cause.unwrap();
    assert_eq!((root.id, root.line), ("firewall-lockout", Some(4)));
    assert!(
        root.message.contains("already allows `203.0.113.7`"),
        "{}",
        root.message
    );
}

#[test]
fn a_registry_code_gets_its_own_meaning_and_fix() {
    for code in Code::ALL {
        let log = format!("Error: {} No ({}, request 5f0c).", code.status(), code.id());
        let found = explain(&log).diagnoses.remove(0);
        assert!(found.cause.starts_with("registry-"), "{found:?}");
        assert_eq!(found.message, code.meaning());
        assert!(found.help.contains(&code.fix()[1..]), "{found:?}");
    }
}
