//! Leases on each kind of firewall, around plain shell commands.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use tflatch_lab::{
    Azure, Firewall, FirewallKind, FirewallRule, Lab, Outcome, Response, Runner, wait_until,
};

const OFFICE: &str = "192.0.2.0/24";
const AZURE_DATABASES: [FirewallKind; 2] = [FirewallKind::AzureSql, FirewallKind::AzurePostgresql];
const ADDRESS: &str = "198.51.100.7";

pub(crate) fn adds_and_removes_a_rule_on_each_firewall(lab: &Lab) {
    on_each(lab, &FirewallKind::ALL, |runner, firewall| {
        let dry = run(runner, firewall, &["--dry-run", "--", "false"]);
        dry.passes().says(&format!("would add {ADDRESS}"));
        assert_eq!(firewall.state().writes, 0);

        firewall.state().propagation = Duration::from_millis(300);
        firewall.state().occupy(Duration::from_millis(300));
        run(runner, firewall, &["--", "sh", "-c", "exit 3"])
            .exits(3)
            .says(&format!("removed {ADDRESS}"));
        let hosts = match firewall.kind {
            FirewallKind::Storage => "*.core.windows.net",
            FirewallKind::KeyVault => "*.vault.azure.net",
            _ => "",
        };
        if let Some(last) = lab.requests(hosts).last() {
            assert!(
                last.response.text().contains("Mismatch")
                    || last.response.text().contains("ByRbac"),
                "the command started before the rule was in force"
            );
        }
        assert_eq!(firewall.state().writes, 2);
    });
}

pub(crate) fn leaves_a_firewall_that_already_allows_the_runner_alone(lab: &Lab) {
    on_each(lab, &FirewallKind::ALL, |runner, firewall| {
        let before = firewall.state().rules.clone();
        for range in ["198.51.100.0/24", "198.51.100.7/32"] {
            firewall.state().rules[0].range = range.into();
            run(runner, firewall, &["--", "true"])
                .passes()
                .says("already allows");
        }
        if !matches!(
            firewall.kind,
            FirewallKind::CloudSql | FirewallKind::SecurityGroup
        ) && !firewall.kind.is_azure_database()
        {
            firewall.state().rules.clear();
            firewall.state().is_enforced = false;
            run(runner, firewall, &["--", "true"])
                .passes()
                .says("open to all");
        }
        if firewall.kind != FirewallKind::SecurityGroup {
            firewall.state().is_private = true;
            let refusal = runner.tflatch(&["run", "--open", &firewall.id(), "--", "true"]);
            if matches!(
                firewall.kind,
                FirewallKind::Storage | FirewallKind::KeyVault | FirewallKind::CloudSql
            ) || firewall.kind.is_azure_database()
            {
                refusal
                    .exits(125)
                    .says("a lease cannot help")
                    .says("--tunnel");
            }
        }
        assert_eq!(firewall.state().writes, 0);
        firewall.state().rules = before;
    });
}

pub(crate) fn names_why_a_firewall_still_blocks(lab: &Lab) {
    on_each(
        lab,
        &[FirewallKind::Storage, FirewallKind::KeyVault],
        |runner, firewall| {
            let cause = if firewall.kind == FirewallKind::Storage {
                "own Azure region (westeurope)"
            } else {
                "sees this machine as 198.51.100.7"
            };
            run(
                runner,
                firewall,
                &["--ip", "198.51.100.99", "--wait", "2s", "--", "echo", "ran"],
            )
            .exits(125)
            .says(cause)
            .says("not yet in force");
        },
    );
    on_each(
        lab,
        &[
            FirewallKind::Aks,
            FirewallKind::Eks,
            FirewallKind::Gke,
            FirewallKind::CloudSql,
            FirewallKind::AzurePostgresql,
        ],
        |runner, firewall| {
            let private = ["--dry-run", "--ip", "10.0.0.7", "--", "true"];
            if firewall.kind == FirewallKind::Gke {
                // Whether GKE takes one depends on the cluster, so it is left to say.
                run(runner, firewall, &private[1..]).exits(125).says("400");
            } else {
                for flags in [&private[..], &private[1..]] {
                    run(runner, firewall, flags)
                        .exits(125)
                        .says("is a private IP address");
                }
            }
            firewall.state().fails_next_update = true;
            run(runner, firewall, &["--", "true"])
                .exits(125)
                .says("Reconcile failed");
        },
    );
}

pub(crate) fn a_failed_removal_is_loud_and_can_be_finished(lab: &Lab) {
    on_each(lab, &FirewallKind::ALL, |runner, firewall| {
        firewall.intercept(|call| {
            if call.is_write && call.firewall.state().writes > 0 {
                call.refuse(403)
            } else {
                call.answer()
            }
        });
        let failure = run(runner, firewall, &["--", "true"]);
        let command = failure
            .exits(125)
            .stderr
            .rsplit("run: tflatch ")
            .next()
            .unwrap_or_default();
        assert_eq!(firewall.state().rules.len(), 2);
        firewall.heal();
        runner
            .tflatch(&command.split_whitespace().collect::<Vec<_>>())
            .passes();
    });
}

pub(crate) fn never_empties_a_clusters_list(lab: &Lab) {
    on_each(
        lab,
        &[FirewallKind::Aks, FirewallKind::Eks],
        |runner, firewall| {
            let lease = open(runner, firewall, "1h");
            let office = firewall.state().rules.remove(0);
            runner
                .tflatch(&["lease", "close", &lease])
                .exits(125)
                .says("an empty list is open to all");
            firewall.state().rules.push(office);
            runner.tflatch(&["lease", "reap"]).passes();
        },
    );
}

pub(crate) fn a_timed_lease_lasts_until_it_is_closed_or_due(lab: &Lab) {
    on_each(lab, &FirewallKind::ALL, |runner, firewall| {
        let lease = open(runner, firewall, "1h");
        let listed = runner
            .tflatch(&["lease", "list", "--format", "json"])
            .json();
        assert_eq!(listed["leases"][0]["status"], "timed");
        runner.tflatch(&["lease", "reap"]).passes();
        run(runner, firewall, &["--ttl", "1h", "--", "true"])
            .passes()
            .says("stays for another lease");
        assert_eq!(firewall.state().writes, 1, "a shared rule was rewritten");
        runner
            .tflatch(&["lease", "close", &lease])
            .passes()
            .says("removed");
        runner.tflatch(&["lease", "close", &lease]).passes();
        runner.tflatch(&["lease", "close", "0000"]).exits(2);

        open(runner, firewall, "1s");
        wait_until("the watchdog closes a lease that is due", || {
            runner.tflatch(&["lease", "list"]).contains("No lease")
        });
    });
}

pub(crate) fn a_run_renews_its_lease_and_restores_its_rule(lab: &Lab) {
    on_each(
        lab,
        &[
            FirewallKind::Storage,
            FirewallKind::CloudSql,
            FirewallKind::SecurityGroup,
            FirewallKind::AzureSql,
            FirewallKind::AzurePostgresql,
        ],
        |runner, firewall| {
            let script = format!(
                "touch {0}.up; until [ -e {0}.go ]; do sleep 0.05; done",
                firewall.name
            );
            thread::scope(|scope| {
                let outcome = scope.spawn(|| {
                    run(
                        runner,
                        firewall,
                        &["--ttl", "2s", "--", "sh", "-c", &script],
                    )
                });
                wait_until("the command starts", || {
                    lab.path(format!("{}.up", firewall.name)).exists()
                });
                let first = firewall.state().rules[1].clone();
                thread::sleep(Duration::from_millis(3200));
                runner
                    .tflatch(&["lease", "reap"])
                    .passes()
                    .says("still in use: 1");
                wait_until("the label is renewed", || {
                    (firewall.state().rules[1] != first) == firewall.kind.has_labels()
                });
                assert!(firewall.state().rules.len() <= 3, "renewals pile up");
                wait_until("someone removes the rule", || {
                    firewall.state().edit(|rules| rules.truncate(1))
                });
                wait_until("the rule is back", || firewall.state().rules.len() >= 2);
                lab.write(format!("{}.go", firewall.name), "");
                outcome.join().expect("the run ends").passes();
            });
        },
    );
}

pub(crate) fn what_a_destroyed_runner_left_is_found(lab: &Lab) {
    on_each(lab, &FirewallKind::ALL, |runner, firewall| {
        let rule = |range: &str, label: &str| FirewallRule {
            range: range.into(),
            label: label.into(),
            expiry: None,
        };
        let range = if firewall.kind == FirewallKind::Storage {
            "203.0.113.5"
        } else {
            "203.0.113.5/32"
        };
        if firewall.kind.has_labels() {
            let (live, lapsed) = if firewall.kind.is_azure_database() {
                ("tflatch-1-29990101T000000Z", "tflatch-2-20010101T000000Z")
            } else {
                (
                    "tflatch 1@2999-01-01T00:00:00Z",
                    "tflatch 2@2001-01-01T00:00:00Z",
                )
            };
            firewall
                .state()
                .rules
                .extend([rule("203.0.113.8/32", live), rule("203.0.113.9/32", lapsed)]);
            runner
                .tflatch(&["lease", "reap", &firewall.id()])
                .passes()
                .says("removed 203.0.113.9");
            runner
                .tflatch(&["lease", "audit", &firewall.id(), "--remove", "203.0.113.8"])
                .exits(2)
                .says("in use");
            assert_eq!(
                firewall.state().rules.pop(),
                Some(rule("203.0.113.8/32", live))
            );
        }
        firewall.state().rules.push(rule(range, ""));
        runner
            .tflatch(&["lease", "audit", &firewall.id()])
            .exits(1)
            .says(range);
        runner
            .tflatch(&["lease", "audit", &firewall.id(), "--remove", "203.0.113.5"])
            .says("removed");
    });
}

pub(crate) fn never_writes_an_aks_cluster_that_could_start_moving(lab: &Lab) {
    on_each(lab, &[FirewallKind::Aks], |runner, firewall| {
        let pool = |fields: Value| json!({ "agentPoolProfiles": [fields] });
        for (properties, words) in [
            (json!({ "provisioningState": "Failed" }), "state Failed"),
            (json!({ "provisioningState": "Canceled" }), "state Canceled"),
            (
                json!({ "powerState": { "code": "Stopped" } }),
                "az aks start",
            ),
            (
                json!({ "kubernetesVersion": "1.33" }),
                "unfinished upgrade to 1.33",
            ),
            (
                json!({ "kubernetesVersion": "1.3" }),
                "unfinished upgrade to 1.3",
            ),
            (
                pool(json!({ "orchestratorVersion": "1.32.6" })),
                "node pool system runs 1.32.5",
            ),
            (
                pool(json!({ "provisioningState": "Failed" })),
                "node pool system is in the state",
            ),
        ] {
            firewall.state().overlay = json!({ "properties": properties });
            for flags in [&["--dry-run", "--", "true"][..], &["--", "true"]] {
                run(runner, firewall, flags).exits(125).says(words);
            }
        }
        firewall.state().overlay =
            json!({ "properties": pool(json!({ "provisioningState": "Upgrading" })) });
        run(runner, firewall, &["--wait", "1s", "--", "true"])
            .exits(125)
            .says("on a node pool");
        assert_eq!(firewall.state().writes, 0);

        firewall.state().overlay = Value::Null;
        let lease = open(runner, firewall, "1h");
        firewall.state().overlay = json!({ "properties": { "provisioningState": "Failed" } });
        let closing = runner.tflatch(&["lease", "close", &lease]);
        closing.exits(125).says(ADDRESS).says("az aks update");
        assert_eq!(firewall.state().writes, 1);
        firewall.state().overlay = Value::Null;
        runner.tflatch(&["lease", "close", &lease]).passes();
    });
}

pub(crate) fn says_what_else_an_aks_update_changed(lab: &Lab) {
    on_each(lab, &[FirewallKind::Aks], |runner, firewall| {
        assert!(
            !run(runner, firewall, &["--", "true"])
                .passes()
                .contains("changed")
        );
        firewall.intercept(|call| {
            if call.is_write {
                let pools = json!([{ "nodeImageVersion": "newer", "count": 2 }]);
                call.firewall.state().overlay =
                    json!({ "properties": { "agentPoolProfiles": pools } });
            }
            call.answer()
        });
        let outcome = run(runner, firewall, &["--", "true"]);
        outcome
            .passes()
            .says("update: properties.agentPoolProfiles[0].nodeImageVersion;");
    });
}

pub(crate) fn reads_the_list_after_a_failed_removal(lab: &Lab) {
    on_each(
        lab,
        &[FirewallKind::Aks, FirewallKind::AzurePostgresql],
        |runner, firewall| {
            let lease = open(runner, firewall, "1h");
            firewall.state().fails_next_update = true;
            runner
                .tflatch(&["lease", "close", &lease])
                .exits(125)
                .says("Reconcile failed")
                .says("is still on the list");
            runner.tflatch(&["lease", "close", &lease]).passes();

            let lease = open(runner, firewall, "1h");
            firewall.intercept(|call| {
                if call.request.path.contains("/operations/") && !call.firewall.state().is_busy() {
                    Response::json(
                        200,
                        &json!({ "status": "Failed", "error": { "message": "Late." } }),
                    )
                } else {
                    call.answer()
                }
            });
            runner
                .tflatch(&["lease", "close", &lease])
                .passes()
                .says("has left the list")
                .says("Late.");
        },
    );
}

pub(crate) fn a_refusal_names_its_own_cause(lab: &Lab) {
    on_each(lab, &[FirewallKind::Aks], |runner, firewall| {
        let linked = format!(
            "The client '{0}' with object id '{0}' has permission to perform action 'Microsoft.ContainerService/managedClusters/write' on scope '{1}'; however, it does not have permission to perform action(s) 'Microsoft.Network/virtualNetworks/subnets/join/action' on the linked scope(s) '/nodes' (respectively) or the linked scope(s) are invalid.",
            Azure::TENANT,
            firewall.id()
        );
        for (status, code, message, advice) in [
            (409, "ScopeLocked", "The scope is locked.", "az lock list"),
            (400, "SomethingNew", "No.", "does not accept this request"),
            (
                403,
                "LinkedAuthorizationFailed",
                &linked,
                "subnets/join/action on /nodes",
            ),
        ] {
            let body = json!({ "error": { "code": code, "message": message } });
            firewall.intercept(move |call| {
                if call.is_write {
                    Response::json(status, &body)
                } else {
                    call.answer()
                }
            });
            let refusal = run(runner, firewall, &["--wait", "20s", "--", "true"]);
            refusal.exits(125).says(advice);
            assert!(!refusal.contains("try again") && !refusal.contains("replace the key"));
        }
    });
}

pub(crate) fn waits_out_a_google_quota_and_names_the_project_to_charge(lab: &Lab) {
    on_each(
        lab,
        &[FirewallKind::Gke, FirewallKind::CloudSql],
        |runner, firewall| {
            let calls = AtomicUsize::new(0);
            firewall.intercept(move |call| {
            let error = json!({ "code": 403, "message": "Quota exceeded.", "errors": [{ "reason": "rateLimitExceeded" }] });
            if call.request.header("x-goog-user-project") != Some("payer") {
                call.refuse(403)
            } else if call.is_write && calls.fetch_add(1, Ordering::SeqCst).is_multiple_of(2) {
                Response::json(403, &json!({ "error": error }))
            } else {
                call.answer()
            }
        });
            let runner = runner.env("GOOGLE_BILLING_PROJECT", "payer");
            run(&runner, firewall, &["--", "true"])
                .exits(125)
                .says("403");
            let provider = "provider \"google\" {\n  user_project_override = true\n}\n";
            lab.write(format!("{}-root/main.tf", firewall.name), provider);
            run(
                &runner.dir(format!("{}-root", firewall.name)),
                firewall,
                &["--", "true"],
            )
            .passes();
        },
    );
}

pub(crate) fn leases_a_private_gke_endpoint_that_the_list_governs(lab: &Lab) {
    on_each(lab, &[FirewallKind::Gke], |runner, firewall| {
        let networks =
            json!({ "authorizedNetworksConfig": { "privateEndpointEnforcementEnabled": true } });
        firewall.state().overlay =
            json!({ "controlPlaneEndpointsConfig": { "ipEndpointsConfig": networks } });
        firewall.state().is_private = true;
        run(runner, firewall, &["--", "true"]).says("the public endpoint is off");
        assert_eq!(firewall.state().writes, 0);
        run(runner, firewall, &["--ip", "10.0.0.7", "--", "true"])
            .passes()
            .says("removed 10.0.0.7");
    });
}

pub(crate) fn shortens_a_label_that_gke_refuses(lab: &Lab) {
    on_each(lab, &[FirewallKind::Gke], |runner, firewall| {
        firewall.state().rules.push(FirewallRule {
            range: format!("{ADDRESS}/32"),
            label: "tflatch 00000000@2999-01-01T00:00:00Z".into(),
            expiry: None,
        });
        firewall.intercept(|call| {
            if call.request.json().to_string().matches('@').count() > 1 {
                let error =
                    json!({ "code": 400, "status": "INVALID_ARGUMENT", "message": "Too long." });
                return Response::json(400, &json!({ "error": error }));
            }
            call.answer()
        });
        run(runner, firewall, &["--", "true"]).passes();
    });
}

pub(crate) fn puts_back_an_edit_that_an_eks_update_overwrote(lab: &Lab) {
    const OLD: &str = "192.0.2.128/25";
    const NEW: &str = "203.0.113.0/24";
    let rule = |range: &str| FirewallRule {
        range: range.into(),
        ..FirewallRule::default()
    };
    on_each(lab, &[FirewallKind::Eks], |runner, firewall| {
        // While opening, while putting that back, and while closing.
        for (moments, may_list) in [
            (&[0][..], true),
            (&[0, 1], true),
            (&[1], true),
            (&[0], false),
        ] {
            firewall.state().rules = vec![rule(OFFICE), rule(OLD)];
            let writes = AtomicUsize::new(0);
            firewall.intercept(move |call| {
                if !may_list && call.request.path.ends_with("/updates") {
                    return call.refuse(403);
                }
                let number = call.is_write.then(|| writes.fetch_add(1, Ordering::SeqCst));
                if let Some(step) = moments.iter().position(|&moment| Some(moment) == number) {
                    assert!(call.firewall.state().edit(|rules| {
                        if step == 0 {
                            rules.push(rule(NEW));
                        }
                        if step + 1 == moments.len() {
                            rules.retain(|rule| rule.range != OLD);
                        }
                    }));
                }
                call.answer()
            });
            let outcome = run(runner, firewall, &["--", "true"]);
            assert_eq!(outcome.passes().contains(&format!("add {NEW}")), may_list);
            assert_eq!(
                firewall.state().ranges(),
                [OFFICE, if may_list { NEW } else { OLD }]
            );
        }
        firewall.state().rules.truncate(1);
    });
}

pub(crate) fn does_not_put_back_the_rule_of_another_lease_on_eks(lab: &Lab) {
    on_each(lab, &[FirewallKind::Eks], |runner, firewall| {
        let other = runner.env("TFLATCH_STATE_DIR", lab.path("other"));
        let opened = other.tflatch(&["lease", "open", &firewall.id(), "--ip", "203.0.113.5"]);
        // The other lease's write is made to land between this one's read and write.
        let rule = Mutex::new(firewall.state().rules.pop());
        firewall.intercept(move |call| {
            if let Some(rule) = rule.lock().expect("a lock").take_if(|_| call.is_write) {
                assert!(call.firewall.state().edit(|rules| rules.push(rule)));
            }
            call.answer()
        });
        run(runner, firewall, &["--", "true"]).passes();
        assert_eq!(firewall.state().ranges(), [OFFICE]);
        other
            .tflatch(&["lease", "close", opened.passes().stdout.trim()])
            .passes();
    });
}

pub(crate) fn each_machine_has_its_own_rule_on_an_azure_database(lab: &Lab) {
    on_each(lab, &AZURE_DATABASES, |runner, firewall| {
        let other = runner.env(
            "TFLATCH_STATE_DIR",
            lab.path(format!("{}-other", firewall.name)),
        );
        let (first, second) = (open(runner, firewall, "1h"), open(&other, firewall, "1h"));
        assert_eq!(firewall.state().rules.len(), 3);
        runner.tflatch(&["lease", "close", &first]).passes();
        assert!(firewall.state().rules[1].label.contains(&second));
        other.tflatch(&["lease", "close", &second]).passes();

        firewall.state().rules[0].range = "198.51.100.5-198.51.100.9".into();
        run(runner, firewall, &["--", "true"])
            .passes()
            .says("already allows");
        firewall.state().rules[0].range = OFFICE.into();
    });
}

pub(crate) fn adds_no_rule_that_a_management_lock_would_keep(lab: &Lab) {
    on_each(lab, &AZURE_DATABASES, |runner, firewall| {
        let group = format!("/subscriptions/{}/resourceGroups/lab", Azure::SUBSCRIPTION);
        firewall.state().locks = vec![group];
        run(runner, firewall, &["--", "true"])
            .exits(125)
            .says("management lock");
        assert_eq!(firewall.state().writes, 0);
        let server = firewall.id().split_once(':').map(|(_, id)| id.to_owned());
        firewall.state().locks = Vec::from_iter(server.map(|id| id + "/databases/main"));
        run(runner, firewall, &["--", "true"]).passes();
    });
}

pub(crate) fn auto_finds_an_azure_database_and_audit_reads_its_rules(lab: &Lab) {
    on_each(lab, &AZURE_DATABASES, |runner, firewall| {
        let (name, id) = (&firewall.name, firewall.id());
        let id = id.split_once(':').map(|(_, id)| id);
        let (server, rule, client) = match firewall.kind {
            FirewallKind::AzureSql => (
                "azurerm_mssql_server",
                "azurerm_mssql_firewall_rule",
                r#"resource "mssql_login" "app" {
                  server { host = azurerm_mssql_server.main.fully_qualified_domain_name }
                }"#,
            ),
            _ => (
                "azurerm_postgresql_flexible_server",
                "azurerm_postgresql_flexible_server_firewall_rule",
                r#"provider "postgresql" { host = azurerm_postgresql_flexible_server.main.fqdn }
                resource "postgresql_role" "app" { name = "app" }"#,
            ),
        };
        let configuration = format!(
            r#"resource "{server}" "main" {{ name = "{name}" }}
            resource "{rule}" "office" {{
              for_each         = {{ "192.0.2.0" = "192.0.2.255", "203.0.113.1" = "203.0.113.9" }}
              server_id        = {server}.main.id
              start_ip_address = each.key
              end_ip_address   = each.value
            }}
            {client}
            "#
        );
        let state = json!({ "version": 4, "serial": 1, "lineage": "1", "resources": [{
            "mode": "managed", "type": server, "name": "main",
            "provider": "provider[\"registry.terraform.io/hashicorp/azurerm\"]",
            "instances": [{ "attributes": { "id": id, "name": name } }],
        }] });
        lab.write(format!("{name}-root/main.tf"), configuration);
        lab.write(format!("{name}-root/terraform.tfstate"), state.to_string());
        let runner = runner.dir(format!("{name}-root"));
        let plan = runner.tflatch(&[
            "run",
            "--open",
            "auto",
            "--dry-run",
            "--",
            "terraform",
            "plan",
        ]);
        plan.passes().says(&format!("{name}: would add {ADDRESS}"));
        let lease = runner.tflatch(&["lease", "open", "auto"]);
        assert_eq!(firewall.state().rules.len(), 2);
        runner
            .tflatch(&["lease", "close", lease.passes().stdout.trim()])
            .passes();

        let rule = |range: &str| FirewallRule {
            range: range.into(),
            ..FirewallRule::default()
        };
        firewall.state().rules.push(rule("203.0.113.1-203.0.113.9"));
        runner.tflatch(&["lease", "audit"]).passes();
        firewall.state().rules[1] = rule("203.0.113.1/32");
        runner
            .tflatch(&["lease", "audit"])
            .exits(1)
            .says("203.0.113.1/32");
        firewall.state().rules.truncate(1);
    });
}

/// Runs a test on a new firewall of each kind at once. Each must end as it began, with no lease open.
fn on_each(lab: &Lab, kinds: &[FirewallKind], test: impl Fn(&Runner, &Arc<Firewall>) + Sync) {
    let runner = lab.runner().signed_in_everywhere();
    thread::scope(|scope| {
        for &kind in kinds {
            let name = format!("{kind:?}").to_lowercase() + "1";
            let (runner, test) = (runner.env("TFLATCH_STATE_DIR", lab.path(&name)), &test);
            let firewall = lab.firewall(kind, &name, &[OFFICE]);
            scope.spawn(move || {
                test(&runner, &firewall);
                runner.tflatch(&["lease", "list"]).says("No lease is open");
                assert_eq!(firewall.state().ranges(), [OFFICE], "{kind:?}");
                assert_eq!(firewall.state().harm, [""; 0], "{kind:?}");
            });
        }
    });
}

fn run(runner: &Runner, firewall: &Firewall, rest: &[&str]) -> Outcome {
    runner.tflatch(&[&["run", "--open", &firewall.id()], rest].concat())
}

fn open(runner: &Runner, firewall: &Firewall, ttl: &str) -> String {
    runner
        .tflatch(&["lease", "open", &firewall.id(), "--ttl", ttl])
        .passes()
        .stdout
        .trim()
        .to_owned()
}
