//! Azure SQL, and Azure Database for PostgreSQL and MySQL, whose firewalls work alike.

use super::azure::{ID_ATTRIBUTES, PUBLIC_ACCESS_OFF};
use crate::Restriction::{FirewallRules, PrivateWith};
use crate::{AllowList, DataPlaneUser, FirewallKind, LeaseApi, LeaseKind, ListForm, Service};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&SQL, &POSTGRESQL, &MYSQL],
    ..Service::EMPTY
};

const SQL_SERVER: &str = "azurerm_mssql_server";
const FLEXIBLE_SERVER: &str = "azurerm_postgresql_flexible_server";

const SERVER: FirewallKind = FirewallKind {
    named_by: &["server_id", "server_name"],
    network: &["delegated_subnet_id"],
    endpoints: &["fqdn", "fully_qualified_domain_name"],
    remedy: "add a firewall rule resource for the runner's IP address",
    ..FirewallKind::DATABASE
};

static SQL: FirewallKind = FirewallKind {
    id: "azure-sql",
    resources: &[SQL_SERVER, "azurerm_sql_server"],
    restrictions: &[
        PUBLIC_ACCESS_OFF,
        FirewallRules(&[SQL_RULE.resource, OLD_SQL_RULE.resource]),
    ],
    users: &[DataPlaneUser::new("mssql_*", &["server.host"])],
    hosts: &[
        "{}.database.windows.net",
        "{}.database.usgovcloudapi.net",
        "{}.database.chinacloudapi.cn",
    ],
    refusal: "Client with IP address … is not allowed to access the server",
    error_codes: &["is not allowed to access the server"],
    lease: Some(&SQL_LEASE),
    ..SERVER
};

static POSTGRESQL: FirewallKind = FirewallKind {
    id: "azure-postgresql",
    resources: &[FLEXIBLE_SERVER, "azurerm_postgresql_server"],
    restrictions: &[
        PUBLIC_ACCESS_OFF,
        PrivateWith("delegated_subnet_id"),
        FirewallRules(&[POSTGRESQL_RULE.resource, "azurerm_postgresql_firewall_rule"]),
    ],
    hosts: &[
        "{}.postgres.database.azure.com",
        "{}.postgres.database.usgovcloudapi.net",
        "{}.postgres.database.chinacloudapi.cn",
    ],
    lease: Some(&POSTGRESQL_LEASE),
    ..SERVER
};

static MYSQL: FirewallKind = FirewallKind {
    id: "azure-mysql",
    resources: &["azurerm_mysql_flexible_server", "azurerm_mysql_server"],
    restrictions: &[
        PUBLIC_ACCESS_OFF,
        PrivateWith("delegated_subnet_id"),
        FirewallRules(&[
            "azurerm_mysql_flexible_server_firewall_rule",
            "azurerm_mysql_firewall_rule",
        ]),
    ],
    hosts: &[
        "{}.mysql.database.azure.com",
        "{}.mysql.database.usgovcloudapi.net",
        "{}.mysql.database.chinacloudapi.cn",
    ],
    ..SERVER
};

/// A rule is a range from its list's `path` to this argument.
pub const RANGE_END: &str = "end_ip_address";

static SQL_LEASE: LeaseKind = LeaseKind {
    api: LeaseApi::AzureSql,
    name: "azure-sql",
    id_form: "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Sql/servers/NAME",
    id_attributes: ID_ATTRIBUTES,
    provider: "azurerm",
    resource: SQL_SERVER,
    is_open_while_empty: false,
    has_labels: true,
    takes_private_ips: false,
    lists: &[SQL_RULE, OLD_SQL_RULE],
};

static POSTGRESQL_LEASE: LeaseKind = LeaseKind {
    api: LeaseApi::AzurePostgresql,
    name: "azure-postgresql",
    id_form: "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.DBforPostgreSQL/flexibleServers/NAME",
    resource: FLEXIBLE_SERVER,
    lists: &[POSTGRESQL_RULE],
    ..SQL_LEASE
};

const SQL_RULE: AllowList = AllowList {
    resource: "azurerm_mssql_firewall_rule",
    keys: &["server_id"],
    path: "start_ip_address",
    form: ListForm::Resources,
    is_computed: true,
};

const OLD_SQL_RULE: AllowList = AllowList {
    resource: "azurerm_sql_firewall_rule",
    keys: &["server_name"],
    ..SQL_RULE
};

const POSTGRESQL_RULE: AllowList = AllowList {
    resource: "azurerm_postgresql_flexible_server_firewall_rule",
    ..SQL_RULE
};
