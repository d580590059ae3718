//! Stages of small configurations. The lab applies some with the real programs.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tflatch_access::AccessMap;
use tflatch_config::{Evaluator, Inputs, Loader, Memory, Plan};
use tflatch_targets::{LeftOut, Stage, protected, stages};

const EKS: &str = r#"
resource "aws_iam_role" "r" {}
resource "aws_eks_cluster" "c" { role_arn = aws_iam_role.r.arn }
provider "kubernetes" { host = aws_eks_cluster.c.endpoint }
resource "kubernetes_namespace" "n" {}
"#;
const ENTRY: &str = r#"
resource "aws_eks_access_entry" "e" { cluster_name = aws_eks_cluster.c.name }
"#;
const PROTECTED: &str = r#"
resource "kubernetes_secret" "p" {
  lifecycle { prevent_destroy = true }
}
"#;
const MODULE: &str = r#"
resource "aws_eks_cluster" "c" {}
resource "aws_eks_node_group" "g" { cluster_name = aws_eks_cluster.c.name }
output "host" { value = aws_eks_cluster.c.endpoint }
"#;

fn with_map<T>(main: &[&str], work: impl FnOnce(&AccessMap) -> T) -> T {
    let main = main.join("\n");
    let files = Memory::from_iter([("main.tf", main.as_str()), ("m/main.tf", MODULE)]);
    let here = Path::new(Memory::ROOT);
    let root = Loader::new(Arc::new(files), here, tflatch_access::module_stub)
        .root(here, &Inputs::default());
    assert_eq!(root.skipped, []);
    work(&AccessMap::new(&Evaluator::new(&root)))
}

fn stages_of(main: &[&str], stored: &[&str], left_out: &[LeftOut]) -> Vec<Stage> {
    let resource = |address: &&str| {
        let (kind, name) = address.split_once('.').expect("a type and a name");
        json!({ "mode": "managed", "type": kind, "name": name, "instances": [{}] })
    };
    let resources: Vec<Value> = stored.iter().map(resource).collect();
    let state = json!({ "version": 4, "resources": resources }).to_string();
    let state = Plan::from_state(state.as_bytes());
    with_map(main, |map| stages(map, state.as_ref(), left_out)).expect("stages")
}

fn lists(stages: &[Stage]) -> Vec<String> {
    stages.iter().map(|stage| stage.targets.join(" ")).collect()
}

fn targets(main: &[&str]) -> Vec<String> {
    lists(&stages_of(main, &[], &[]))
}

/// A plan with these actions, made when `kubernetes_secret.p` is in the state.
fn plan(changes: &[(&str, &str)]) -> Plan {
    let change = |(address, actions): &(&str, &str)| {
        let actions: Vec<_> = actions.split(' ').collect();
        json!({ "address": address, "change": { "actions": actions } })
    };
    let plan = json!({
        "format_version": "1.2",
        "resource_changes": changes.iter().map(change).collect::<Vec<_>>(),
        "prior_state": { "values": { "root_module": {
            "resources": [{ "address": "kubernetes_secret.p" }],
        } } },
    });
    Plan::parse(plan.to_string().as_bytes()).expect("a plan")
}

#[test]
fn a_clusters_grants_are_in_its_stage() {
    assert_eq!(targets(&[EKS]), ["aws_eks_cluster.c"]);
    let others = r#"
        resource "aws_eks_access_policy_association" "a" { cluster_name = "prod" }
        resource "aws_eks_cluster" "other" {}
        resource "aws_eks_access_entry" "other" { cluster_name = aws_eks_cluster.other.name }
        resource "aws_eks_access_entry" "late" { depends_on = [kubernetes_namespace.n] }"#;
    assert_eq!(
        targets(&[EKS, ENTRY, others]),
        ["aws_eks_access_entry.e aws_eks_access_policy_association.a"]
    );
    let aks = r#"
        resource "azurerm_kubernetes_cluster" "c" {}
        provider "kubernetes" { host = azurerm_kubernetes_cluster.c.kube_config[0].host }
        resource "kubernetes_namespace" "n" {}
        resource "azurerm_role_assignment" "admin" {
          role_definition_name = "Azure Kubernetes Service RBAC Cluster Admin"
        }
        resource "azurerm_role_assignment" "custom" { scope = azurerm_kubernetes_cluster.c.id }
        resource "azurerm_role_assignment" "pull" {
          role_definition_name = "AcrPull"
          principal_id         = azurerm_kubernetes_cluster.c.kubelet_identity[0].object_id
        }"#;
    assert_eq!(
        targets(&[aks]),
        ["azurerm_role_assignment.admin azurerm_role_assignment.custom"]
    );
    let gke = r#"
        data "google_container_cluster" "c" {}
        provider "kubernetes" { host = "https://${data.google_container_cluster.c.endpoint}" }
        resource "kubernetes_namespace" "n" {}
        resource "google_project_iam_member" "admin" { role = "roles/container.admin" }
        resource "google_project_iam_member" "logs" { role = "roles/logging.viewer" }"#;
    assert_eq!(targets(&[gke]), ["google_project_iam_member.admin"]);
}

#[test]
fn what_a_providers_resources_wait_for_comes_first() {
    let waiting = r#"
        resource "time_sleep" "s" { depends_on = [aws_eks_cluster.c] }
        provider "helm" { kubernetes = { host = aws_eks_cluster.c.endpoint } }
        resource "helm_release" "crds" {}
        resource "helm_release" "app" {}
        resource "kubernetes_manifest" "m" {
          depends_on = [time_sleep.s, kubernetes_namespace.n, helm_release.crds]
        }"#;
    assert_eq!(
        targets(&[EKS, waiting]),
        ["time_sleep.s", "helm_release.crds"]
    );
}

#[test]
fn aws_auth_has_a_stage_only_if_another_identity_connects() {
    let main = |arguments: &str| {
        let helm = format!(
            r#"resource "kubernetes_config_map_v1_data" "auth" {{
              metadata {{ name = "aws-auth" }}
            }}
            provider "helm" {{
              kubernetes = {{
                host = aws_eks_cluster.c.endpoint
                exec = {{ command = "aws", args = ["eks", "get-token", {arguments}] }}
              }}
            }}
            resource "helm_release" "app" {{}}"#
        );
        targets(&[EKS, &helm])
    };
    assert_eq!(main(""), ["aws_eks_cluster.c"]);
    assert_eq!(
        main(r#""--role-arn", "deployer""#),
        ["aws_eks_cluster.c", "kubernetes_config_map_v1_data.auth"]
    );
}

#[test]
fn a_target_has_its_modules_keys() {
    let main = |count: u8| {
        targets(&[&format!(
            r#"module "m" {{
              source = "./m"
              count  = {count}
            }}
            provider "kubernetes" {{ host = module.m[0].host }}
            resource "kubernetes_namespace" "n" {{}}"#
        )])
    };
    assert_eq!(main(1), ["module.m[0].aws_eks_cluster.c"]);
    assert_eq!(main(0), [""; 0]);
}

#[test]
fn a_move_joins_the_stage_or_is_recorded_first() {
    let moved = |from: &str, to: &str| {
        let block = format!("moved {{\nfrom = {from}\nto = {to}\n}}");
        assert_eq!(targets(&[EKS, &block]), ["aws_eks_cluster.c"]);
        stages_of(&[EKS, &block], &[from], &[])
    };
    assert_eq!(
        lists(&moved("aws_iam_role.old", "aws_iam_role.r")),
        ["aws_eks_cluster.c aws_iam_role.old aws_iam_role.r"]
    );
    let inside = moved("kubernetes_namespace.old", "kubernetes_namespace.n");
    let expected = [
        "kubernetes_namespace.n kubernetes_namespace.old",
        "aws_eks_cluster.c",
    ];
    assert_eq!(lists(&inside), expected);
    assert!(inside[0].is_refresh_only && !inside[1].is_refresh_only);
}

#[test]
fn what_is_left_out_is_in_no_stage() {
    let left_out = |address: &str| LeftOut {
        address: address.into(),
        reason: String::new(),
    };
    let entry = [left_out("aws_eks_access_entry.e")];
    assert_eq!(
        lists(&stages_of(&[EKS, ENTRY], &[], &entry)),
        ["aws_eks_cluster.c"]
    );
}

#[test]
fn a_grant_is_created_early_and_destroyed_last() {
    let stage = &stages_of(&[EKS, ENTRY], &[], &[])[0];
    let cluster = ("aws_eks_cluster.c", "no-op");
    let old = ("aws_eks_access_entry.e[0]", "delete");
    let new = ("aws_eks_access_entry.e[1]", "create");
    assert!(!stage.is_needed_by(&plan(&[cluster, old])));
    assert!(stage.is_needed_by(&plan(&[("aws_iam_role.r", "update")])));

    let swap = plan(&[cluster, old, new]);
    assert!(stage.is_needed_by(&swap));
    assert_eq!(
        stage.targets_without_destroying(&swap),
        Some(vec![cluster.0.into(), new.0.into()])
    );
    let replaced = plan(&[(cluster.0, "delete create"), old]);
    assert_eq!(stage.targets_without_destroying(&replaced), None);
}

#[test]
fn prevent_destroy_counts_where_a_replacement_reaches_it() {
    let lost = |main: &[&str], changes: &[(&str, &str)]| {
        with_map(main, |map| protected(map, &plan(changes))).len()
    };
    let cluster = ("aws_eks_cluster.c", "create delete");
    let role = ("aws_iam_role.r", "delete create");
    assert_eq!(lost(&[EKS, PROTECTED], &[cluster]), 1);
    assert_eq!(lost(&[EKS, PROTECTED], &[role, (cluster.0, "update")]), 1);
    assert_eq!(lost(&[EKS, PROTECTED], &[role, (cluster.0, "no-op")]), 0);
    assert_eq!(lost(&[EKS, PROTECTED], &[(cluster.0, "update")]), 0);
    for (old, new) in [("true", "false"), ("\"p\"", "\"not_applied\"")] {
        assert_eq!(lost(&[EKS, &PROTECTED.replace(old, new)], &[cluster]), 0);
    }
    let by_name = r#"
        resource "aws_eks_cluster" "c" { name = "prod" }
        data "aws_eks_cluster" "c" { name = "prod" }
        provider "kubernetes" { host = data.aws_eks_cluster.c.endpoint }"#;
    assert_eq!(lost(&[by_name, PROTECTED], &[cluster]), 1);

    assert!(stages_of(&[EKS, PROTECTED], &[], &[])[0].may_affect_protected);
    assert!(!stages_of(&[EKS], &[], &[])[0].may_affect_protected);
}
