//! Google Kubernetes Engine.

use crate::Restriction::{Bypassed, ClosedByBlock, Private};
use crate::{
    AccessGrant, AllowList, ClusterKind, FirewallKind, LeaseApi, LeaseKind, LeasedRule, ListForm,
    ModuleStub, Service,
};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&FIREWALL],
    clusters: &[&CLUSTER],
    modules: &[
        ModuleStub {
            package: MODULE,
            folders: &[
                "",
                "modules/private-cluster*",
                "modules/safer-cluster*",
                "modules/beta-*",
            ],
            text: include_str!("../stubs/gke.tf"),
        },
        ModuleStub {
            package: MODULE,
            folders: &["modules/auth"],
            text: include_str!("../stubs/gke_auth.tf"),
        },
    ],
    ..Service::EMPTY
};

const RESOURCE: &str = "google_container_cluster";
const MODULE: &str = "terraform-google-modules/kubernetes-engine/google";

/// The cluster.
pub static CLUSTER: ClusterKind = ClusterKind {
    name: "GKE",
    provider: "google",
    firewall: &FIREWALL,
    domains: &["gke.goog"],
    host_attributes: &["endpoint"],
    token_source: Some("google_client_config"),
    empty_certificate: Some("GKE leaves it empty unless the cluster issues a legacy certificate"),
    rotation_changes_ip: true,
    plugins: &[("gke-gcloud-auth-plugin", &[]), ("tflatch", &["gke"])],
    grants: &[AccessGrant {
        resources: &["google_project_iam_member", "google_project_iam_binding"],
        role: Some(("role", "roles/container.")),
    }],
};

/// Its control plane's authorized networks.
pub static FIREWALL: FirewallKind = FirewallKind {
    id: "gke",
    resources: &[RESOURCE],
    restrictions: &[
        Bypassed(
            "control_plane_endpoints_config.ip_endpoints_config.enabled",
            false,
        ),
        Private("private_cluster_config.enable_private_endpoint", true),
        ClosedByBlock {
            block: "master_authorized_networks_config",
            addresses: "cidr_blocks.cidr_block",
            cloud_flag: "gcp_public_cidrs_access_enabled",
        },
    ],
    exempt_endpoints: &["control_plane_endpoints_config"],
    network: &["subnetwork"],
    endpoints: &["endpoint", "private_cluster_config.private_endpoint"],
    remedy: "add a `cidr_blocks` entry for the runner's IP address, or use the cluster's DNS endpoint",
    lease: Some(&LEASE),
    ..FirewallKind::DEFAULT
};

/// A lease on those networks.
pub static LEASE: LeaseKind = LeaseKind {
    api: LeaseApi::Gke,
    name: "gke",
    id_form: "PROJECT/LOCATION/NAME",
    id_attributes: &["project", "location", "name"],
    provider: "google",
    resource: RESOURCE,
    is_open_while_empty: false,
    has_labels: true,
    takes_private_ips: true,
    lists: &[AllowList {
        resource: RESOURCE,
        keys: &["name", "project", "location"],
        path: "master_authorized_networks_config.cidr_blocks.cidr_block",
        form: ListForm::Blocks(cidr_block),
        is_computed: false,
    }],
};

fn cidr_block(LeasedRule { range, label, .. }: &LeasedRule) -> String {
    format!("cidr_block = {range}\ndisplay_name = {label}")
}
