//! Gates: the settings that can refuse a caller by where it calls from, and what has to pass them.

mod aws;
mod azure;
mod google;

pub use aws::{EKS, S3_BUCKET, S3_OBJECTS};
pub use azure::{AKS, KEY_VAULT, STORAGE};
pub(crate) use google::{PERIMETER, service_of};

/// Every gate that tflatch knows.
pub static GATES: &[&GateKind] = &[
    &STORAGE,
    &KEY_VAULT,
    &AKS,
    &azure::CONTAINER_REGISTRY,
    &azure::SQL,
    &azure::POSTGRESQL,
    &azure::MYSQL,
    &EKS,
    &aws::RDS,
    &aws::AURORA,
    &S3_BUCKET,
    &S3_OBJECTS,
    &google::GKE,
    &google::CLOUD_SQL,
    &PERIMETER,
];

/// One kind of gate.
#[derive(Debug)]
pub struct GateKind {
    /// A short stable name.
    pub id: &'static str,
    /// The types of the resource that it guards.
    pub guards: &'static [&'static str],
    /// The argument that holds that resource's name.
    pub name: &'static str,
    /// The arguments by which other resources name it, or name something inside it.
    pub named_by: &'static [&'static str],
    /// The ways in which it closes. The first that applies decides.
    pub closures: &'static [Closure],
    /// The resources that pass through it, whatever their provider's own endpoint is.
    pub users: &'static [User],
    /// The providers that pass through it when their endpoint is the guarded resource.
    pub providers: &'static [&'static str],
    /// Attributes that give an endpoint which the gate does not cover.
    pub side_doors: &'static [&'static str],
    /// The backend that can keep its state behind it.
    pub backend: Option<&'static str>,
    /// Dotted paths to the arguments that place the resource in a private network.
    pub network: &'static [&'static str],
    /// Its host names, in which `{}` stands for its name and `*` for any text.
    pub hosts: &'static [&'static str],
    /// Dotted paths to the attributes that hold a host, an address or a URL of it.
    pub addresses: &'static [&'static str],
    /// How a refused request fails.
    pub refusal: &'static str,
    /// How to let the runner in.
    pub remedy: &'static str,
}

impl PartialEq for GateKind {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl GateKind {
    /// Whether it is a resource's policy, and not a firewall.
    pub fn is_policy(&self) -> bool {
        matches!(self.closures, [Closure::BucketPolicy(_)])
    }

    /// Which of the two it is, for a sentence.
    pub fn noun(&self) -> &'static str {
        if self.is_policy() {
            "policy"
        } else {
            "firewall"
        }
    }
}

const GATE: GateKind = GateKind {
    id: "",
    guards: &[],
    name: "name",
    named_by: &[],
    closures: &[],
    users: &[],
    providers: &[],
    side_doors: &[],
    backend: None,
    network: &[],
    hosts: &[],
    addresses: &[],
    refusal: "i/o timeout",
    remedy: "",
};

const CLUSTER_PROVIDERS: &[&str] = &["kubernetes", "helm", "kubectl"];
const DATABASE_PROVIDERS: &[&str] = &["postgresql", "mysql", "mssql"];

/// One way to close a gate. Paths are dotted, from the guarded resource.
#[derive(Debug)]
pub enum Closure {
    /// This flag, at this value, removes the public endpoint.
    Private(&'static str, bool),
    /// There is no public endpoint unless this flag is true.
    PrivateUnless(&'static str),
    /// The same, with the flag on its members, which are separate resources of this type.
    PrivateUnlessMember(&'static str, &'static str),
    /// Setting this argument removes the public endpoint.
    PrivateWith(&'static str),
    /// This flag, at this value, moves clients to an endpoint that the later closures miss.
    Bypassed(&'static str, bool),
    /// `default_action = "Deny"`, beside lists of what is still let in.
    DenyByDefault {
        /// The type of a separate resource that holds the rules, if not the guarded one.
        resource: Option<&'static str>,
        /// The block that holds them.
        block: &'static str,
        /// The list of addresses in that block.
        addresses: &'static str,
        /// The list of subnets in that block.
        subnets: &'static str,
    },
    /// A list of addresses, which is open to all while it is empty.
    OpenWhileEmpty(&'static str),
    /// A block that closes the gate to all but the addresses within it.
    ClosedByBlock {
        /// The block.
        block: &'static str,
        /// The addresses in it.
        addresses: &'static str,
        /// A flag in it that lets in the cloud's own addresses.
        cloud_flag: &'static str,
    },
    /// A list of addresses, which is closed to all while it is empty.
    ClosedWhileEmpty(&'static str),
    /// Closed to all but the ranges in separate resources of these types.
    FirewallRules(&'static [&'static str]),
    /// Closed to all but the ingress rules of the security groups in this argument.
    SecurityGroups(&'static str),
    /// A bucket policy that denies this action by the caller's network.
    BucketPolicy(&'static str),
    /// A VPC Service Controls perimeter.
    Perimeter,
}

/// A resource or data source that calls the guarded resource's own endpoint.
#[derive(Debug)]
pub struct User {
    /// Its type; a last `*` stands for any ending.
    pub kind: &'static str,
    /// It does so when one of these arguments names the guarded resource.
    pub through: &'static [&'static str],
}

const fn user(kind: &'static str, through: &'static [&'static str]) -> User {
    User { kind, through }
}
