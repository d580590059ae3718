//! The firewalls to which a lease can add a temporary rule.

/// The cloud API that edits a firewall. `tflatch-firewall` has one adapter for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LeaseApi {
    /// An Azure storage account's network rules.
    AzureStorage,
    /// An Azure key vault's network ACLs.
    AzureKeyVault,
    /// An AKS cluster's authorized IP ranges.
    Aks,
    /// An EKS cluster's public access CIDRs.
    Eks,
    /// A GKE cluster's authorized networks.
    Gke,
    /// A Cloud SQL instance's authorized networks.
    CloudSql,
    /// An EC2 security group's ingress rules for one TCP port.
    SecurityGroup,
    /// An Azure SQL server's firewall rules.
    AzureSql,
    /// The firewall rules of an Azure Database for PostgreSQL flexible server.
    AzurePostgresql,
}

/// A kind of firewall that can be leased.
#[derive(Debug)]
pub struct LeaseKind {
    /// The API that edits it.
    pub api: LeaseApi,
    /// What comes before the colon in `KIND:ID`. Journals store it.
    pub name: &'static str,
    /// The form of what comes after the colon. A word in capitals stands for one name.
    pub id_form: &'static str,
    /// The resource's attribute for each of those words, if the id can be built from attributes.
    pub id_attributes: &'static [&'static str],
    /// The provider that manages it.
    pub provider: &'static str,
    /// The type of the resource that the id names.
    pub resource: &'static str,
    /// Whether an empty list allows everyone.
    pub is_open_while_empty: bool,
    /// Whether a rule has a name of its own, which can say who holds it and until when.
    pub has_labels: bool,
    /// Whether its list also governs callers inside the network, and so takes private IP addresses.
    pub takes_private_ips: bool,
    /// Each place in which a configuration can list its IP addresses.
    pub lists: &'static [AllowList],
}

impl LeaseKind {
    /// Whether it is one port of its resource, which its id then names after a colon.
    pub fn has_port(&self) -> bool {
        self.id_form.ends_with(":PORT")
    }
}

impl PartialEq for LeaseKind {
    fn eq(&self, other: &Self) -> bool {
        self.api == other.api
    }
}

impl Eq for LeaseKind {}

/// One place in which a configuration can list a firewall's IP addresses.
#[derive(Debug)]
pub struct AllowList {
    /// The type of the resource that holds it.
    pub resource: &'static str,
    /// The arguments that say which firewall an instance belongs to, the most specific first.
    pub keys: &'static [&'static str],
    /// The dotted path to the IP addresses.
    pub path: &'static str,
    /// How it is written.
    pub form: ListForm,
    /// Whether the provider leaves the cloud's list alone when the configuration omits it.
    /// Otherwise it empties the list.
    pub is_computed: bool,
}

/// How a list is written, which decides how an override file adds a rule to it.
#[derive(Clone, Copy, Debug)]
pub enum ListForm {
    /// One argument with all the IP addresses.
    Argument,
    /// A nested block for each rule. The function writes the body of one.
    Blocks(fn(&LeasedRule) -> String),
    /// A resource for each rule, which leaves every other rule alone.
    Resources,
}

/// The parts of a leased rule, each already written as an HCL expression.
pub struct LeasedRule {
    /// Its CIDR block.
    pub range: String,
    /// Its name.
    pub label: String,
    /// When it ends, or `null`.
    pub expiry: String,
    /// The port that it opens.
    pub port: u16,
}
