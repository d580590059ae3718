//! Azure Synapse Analytics.

use super::azure::PUBLIC_ACCESS_OFF;
use crate::{DataPlaneUser, FirewallKind, Restriction, Service};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&FIREWALL],
    ..Service::EMPTY
};

const NAMES: &[&str] = &["synapse_workspace_id", "synapse_spark_pool_id"];

/// A workspace's firewall, which covers its development endpoint and not Resource Manager.
static FIREWALL: FirewallKind = FirewallKind {
    id: "azure-synapse",
    resources: &["azurerm_synapse_workspace"],
    named_by: NAMES,
    restrictions: &[
        PUBLIC_ACCESS_OFF,
        Restriction::FirewallRules(&["azurerm_synapse_firewall_rule"]),
    ],
    users: &[
        DataPlaneUser::new("azurerm_synapse_role_assignment", NAMES),
        DataPlaneUser::new("azurerm_synapse_linked_service", NAMES),
        DataPlaneUser::new("azurerm_synapse_managed_private_endpoint", NAMES),
    ],
    hosts: &[
        "{}.dev.azuresynapse.net",
        "{}.dev.azuresynapse.usgovcloudapi.net",
        "{}.dev.azuresynapse.azure.cn",
    ],
    refusal: "ClientIpAddressNotAuthorized",
    error_codes: &["ClientIpAddressNotAuthorized"],
    private_error_codes: &["PublicNetworkAccessDenied"],
    remedy: "add an `azurerm_synapse_firewall_rule` for the runner's IP address",
    ..FirewallKind::DEFAULT
};
