//! Azure Kubernetes Service.

use super::azure::ID_ATTRIBUTES;
use crate::Restriction::{OpenWhileEmpty, Private};
use crate::{
    AccessGrant, AllowList, ClusterKind, FirewallKind, LeaseApi, LeaseKind, ListForm, ModuleStub,
    Service,
};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&FIREWALL],
    clusters: &[&CLUSTER],
    modules: &[ModuleStub {
        package: "azure/aks/azurerm",
        folders: &["", "v4"],
        text: include_str!("../stubs/aks.tf"),
    }],
    ..Service::EMPTY
};

const RESOURCE: &str = "azurerm_kubernetes_cluster";

/// The cluster's attribute with the credentials of an ordinary user.
pub const USER_CONFIG: &str = "kube_config";
/// Its attribute with the credentials of the local administrator.
pub const ADMIN_CONFIG: &str = "kube_admin_config";

const RANGES: AllowList = AllowList {
    resource: RESOURCE,
    keys: &["name", "resource_group_name"],
    path: "api_server_access_profile.authorized_ip_ranges",
    form: ListForm::Argument,
    is_computed: false,
};

/// The argument that azurerm 4 removed.
const OLD_RANGES: AllowList = AllowList {
    path: "api_server_authorized_ip_ranges",
    is_computed: true,
    ..RANGES
};

/// The cluster.
pub static CLUSTER: ClusterKind = ClusterKind {
    name: "AKS",
    provider: "azurerm",
    firewall: &FIREWALL,
    domains: &["azmk8s.io"],
    host_attributes: &["kube_config.host", "kube_admin_config.host"],
    token_source: None,
    empty_certificate: Some("AKS leaves it empty on a cluster that uses Entra ID"),
    rotation_changes_ip: false,
    plugins: &[("kubelogin", &[]), ("tflatch", &["aks"])],
    grants: &[AccessGrant {
        resources: &["azurerm_role_assignment"],
        role: Some(("role_definition_name", "Azure Kubernetes Service")),
    }],
};

/// Its API server's authorized IP ranges.
pub static FIREWALL: FirewallKind = FirewallKind {
    id: "aks",
    resources: &[RESOURCE],
    restrictions: &[
        Private("private_cluster_enabled", true),
        Private("private_link_enabled", true),
        OpenWhileEmpty(RANGES.path),
        OpenWhileEmpty(OLD_RANGES.path),
    ],
    network: &["default_node_pool.vnet_subnet_id"],
    endpoints: &["fqdn", "private_fqdn"],
    remedy: "add the runner's IP address to `authorized_ip_ranges`",
    lease: Some(&LEASE),
    ..FirewallKind::DEFAULT
};

/// A lease on those ranges.
pub static LEASE: LeaseKind = LeaseKind {
    api: LeaseApi::Aks,
    name: "aks",
    id_form: "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME",
    id_attributes: ID_ATTRIBUTES,
    provider: "azurerm",
    resource: RESOURCE,
    is_open_while_empty: true,
    has_labels: false,
    takes_private_ips: false,
    lists: &[RANGES, OLD_RANGES],
};
