//! Amazon RDS and Aurora, and the security groups in front of them.

use crate::Restriction::{PrivateUnless, PrivateUnlessMember, SecurityGroups};
use crate::{AllowList, FirewallKind, LeaseApi, LeaseKind, LeasedRule, ListForm, Service};

pub(crate) static SERVICE: Service = Service {
    firewalls: &[&INSTANCE, &AURORA],
    ..Service::EMPTY
};

static INSTANCE: FirewallKind = FirewallKind {
    id: "rds",
    resources: &["aws_db_instance"],
    name: "identifier",
    restrictions: &[
        PrivateUnless("publicly_accessible"),
        SecurityGroups("vpc_security_group_ids"),
    ],
    network: &["db_subnet_group_name"],
    hosts: &["{}.*.rds.amazonaws.com", "{}.*.rds.*amazonaws.com.cn"],
    endpoints: &["address"],
    remedy: "add an ingress rule for the runner's IP address to the database's security group",
    lease: Some(&LEASE),
    ..FirewallKind::DATABASE
};

static AURORA: FirewallKind = FirewallKind {
    id: "aurora",
    resources: &["aws_rds_cluster"],
    name: "cluster_identifier",
    named_by: &["cluster_identifier"],
    restrictions: &[
        PrivateUnlessMember("aws_rds_cluster_instance", "publicly_accessible"),
        SecurityGroups("vpc_security_group_ids"),
    ],
    endpoints: &["endpoint", "reader_endpoint"],
    ..INSTANCE
};

/// The default port of each engine whose name contains this word.
pub const ENGINE_PORTS: [(&str, u16); 4] = [
    ("postgres", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("sqlserver", 1433),
];

/// The arguments in which a security group's rule lists IPv6 ranges.
pub const IPV6_ARGUMENTS: [&str; 2] = ["ipv6_cidr_blocks", "cidr_ipv6"];

/// A lease on one TCP port of a security group.
pub static LEASE: LeaseKind = LeaseKind {
    api: LeaseApi::SecurityGroup,
    name: "security-group",
    id_form: "ID:PORT",
    id_attributes: &[],
    provider: "aws",
    resource: GROUP.resource,
    is_open_while_empty: false,
    has_labels: true,
    takes_private_ips: true,
    lists: &[
        GROUP,
        AllowList {
            resource: "aws_default_security_group",
            keys: &["vpc_id"],
            is_computed: false,
            ..GROUP
        },
        RULE,
        AllowList {
            resource: "aws_vpc_security_group_ingress_rule",
            path: "cidr_ipv4",
            ..RULE
        },
    ],
};

/// The types of the resources that each add one rule to a security group.
pub fn rule_types() -> impl Iterator<Item = &'static str> {
    let lists = LEASE.lists.iter();
    lists
        .filter(|list| matches!(list.form, ListForm::Resources))
        .map(|list| list.resource)
}

const GROUP: AllowList = AllowList {
    resource: "aws_security_group",
    keys: &["name", "vpc_id"],
    path: "ingress.cidr_blocks",
    form: ListForm::Blocks(ingress),
    is_computed: true,
};

const RULE: AllowList = AllowList {
    resource: "aws_security_group_rule",
    keys: &["security_group_id"],
    path: "cidr_blocks",
    form: ListForm::Resources,
    is_computed: true,
};

fn ingress(rule: &LeasedRule) -> String {
    let (range, label, port) = (&rule.range, &rule.label, rule.port);
    format!(
        "cidr_blocks = [{range}]\ndescription = {label}\nprotocol = \"tcp\"\nfrom_port = {port}\nto_port = {port}"
    )
}
