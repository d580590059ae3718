//! The firewalls that a lease can open, each behind its cloud's published API.
//!
//! They answer in front of the other stand-ins, for the names that a scenario gives them.

mod aws;
mod azure;
mod azure_database;
mod google;
mod state;
mod tags;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) use state::UNKNOWN_FIELD;
pub use state::{FirewallRule, FirewallState};

use super::aws::Aws;
use super::azure::Azure;
use super::google::Google;
use crate::support::lock;
use crate::{Request, Response};

/// The names that [`Firewalls::answer`] may serve.
pub(crate) const HOSTS: [&str; 6] = [
    "*.amazonaws.com",
    "*.googleapis.com",
    "management.azure.com",
    "*.core.windows.net",
    "*.vault.azure.net",
    "*.azmk8s.io",
];

/// A kind of firewall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FirewallKind {
    /// An Azure storage account.
    Storage,
    /// An Azure key vault.
    KeyVault,
    /// An AKS cluster.
    Aks,
    /// An EKS cluster.
    Eks,
    /// A GKE cluster.
    Gke,
    /// A Cloud SQL instance.
    CloudSql,
    /// Port 5432 of a security group.
    SecurityGroup,
    /// An Azure SQL server.
    AzureSql,
    /// An Azure Database for PostgreSQL flexible server.
    AzurePostgresql,
}

impl FirewallKind {
    /// Every kind.
    pub const ALL: [Self; 9] = [
        Self::Storage,
        Self::KeyVault,
        Self::Aks,
        Self::Eks,
        Self::Gke,
        Self::CloudSql,
        Self::SecurityGroup,
        Self::AzureSql,
        Self::AzurePostgresql,
    ];

    /// Whether its API takes a write that was made from a stale reading, and keeps no history of it.
    pub fn loses_updates(self) -> bool {
        matches!(self, Self::Storage | Self::KeyVault)
    }

    /// Whether its rules have names.
    pub fn has_labels(self) -> bool {
        matches!(self, Self::Gke | Self::CloudSql | Self::SecurityGroup) || self.is_azure_database()
    }

    /// Whether each of its rules is a resource of its own in Resource Manager.
    pub fn is_azure_database(self) -> bool {
        matches!(self, Self::AzureSql | Self::AzurePostgresql)
    }
}

/// Sees each call to a firewall's API. It may answer in the firewall's place, or pass the call on.
type Interceptor = Arc<dyn Fn(&Call) -> Response + Send + Sync>;

/// One call to a firewall's API, not yet carried out.
pub struct Call<'a> {
    /// What was asked.
    pub request: &'a Request,
    /// Whether it would change the list.
    pub is_write: bool,
    /// The firewall.
    pub firewall: &'a Firewall,
    clouds: &'a Firewalls,
}

impl Call<'_> {
    /// Carries it out.
    pub fn answer(&self) -> Response {
        let Firewalls {
            aws, azure, google, ..
        } = self.clouds;
        let state = &mut self.firewall.state();
        match self.firewall.kind {
            FirewallKind::Eks | FirewallKind::SecurityGroup => {
                aws::answer(self.request, self.firewall, state, aws)
            }
            FirewallKind::Gke | FirewallKind::CloudSql => {
                google::answer(self.request, self.firewall, state, google)
            }
            _ => azure::answer(self.request, self.firewall, state, azure),
        }
    }

    /// Refuses it as this cloud does for a conflict (409), throttling (429), an expired
    /// credential (401), a missing permission (403) or its own failure.
    pub fn refuse(&self, status: u16) -> Response {
        match self.firewall.kind {
            FirewallKind::Eks => aws::eks_refusal(status),
            FirewallKind::SecurityGroup => aws::ec2_refusal(status),
            FirewallKind::Gke | FirewallKind::CloudSql => google::refusal(status),
            _ => azure::refusal(status),
        }
    }
}

/// One firewall.
pub struct Firewall {
    /// Its kind.
    pub kind: FirewallKind,
    /// Its resource's name.
    pub name: String,
    state: Mutex<FirewallState>,
    interceptor: Mutex<Option<Interceptor>>,
}

impl Firewall {
    /// As `tflatch run --open` takes it.
    pub fn id(&self) -> String {
        let (name, project) = (&self.name, Google::PROJECT);
        match self.kind {
            FirewallKind::Storage => format!("azure-storage:{}", azure::id(self)),
            FirewallKind::KeyVault => format!("azure-keyvault:{}", azure::id(self)),
            FirewallKind::Aks => format!("aks:{}", azure::id(self)),
            FirewallKind::AzureSql => format!("azure-sql:{}", azure::id(self)),
            FirewallKind::AzurePostgresql => format!("azure-postgresql:{}", azure::id(self)),
            FirewallKind::Eks => format!("eks:{name}"),
            FirewallKind::Gke => format!("gke:{project}/europe-west1/{name}"),
            FirewallKind::CloudSql => format!("cloudsql:{project}/{name}"),
            FirewallKind::SecurityGroup => format!("security-group:sg-{name}:5432"),
        }
    }

    /// Its state, with any update that is due by now made.
    pub fn state(&self) -> MutexGuard<'_, FirewallState> {
        let mut state = lock(&self.state);
        state.catch_up();
        state
    }

    /// Puts `interceptor` between the API's callers and the firewall.
    pub fn intercept(&self, interceptor: impl Fn(&Call) -> Response + Send + Sync + 'static) {
        *lock(&self.interceptor) = Some(Arc::new(interceptor));
    }

    /// Removes the interceptor.
    pub fn heal(&self) {
        *lock(&self.interceptor) = None;
    }
}

pub(crate) struct Firewalls {
    by_name: Mutex<HashMap<String, Arc<Firewall>>>,
    aws: Arc<Aws>,
    azure: Arc<Azure>,
    google: Arc<Google>,
}

impl Firewalls {
    pub(crate) fn new(aws: Arc<Aws>, azure: Arc<Azure>, google: Arc<Google>) -> Self {
        Self {
            by_name: Mutex::default(),
            aws,
            azure,
            google,
        }
    }

    pub(crate) fn add(&self, kind: FirewallKind, name: &str, ranges: &[&str]) -> Arc<Firewall> {
        let state = Mutex::new(FirewallState::new(ranges));
        let firewall = Arc::new(Firewall {
            kind,
            name: name.to_owned(),
            state,
            interceptor: Mutex::default(),
        });
        lock(&self.by_name).insert(name.to_owned(), firewall.clone());
        firewall
    }

    pub(crate) fn answer(&self, request: &Request) -> Option<Response> {
        let service = request.host.split('.').next()?;
        if let Some(firewall) = lock(&self.by_name).get(service).cloned() {
            return Some(azure::data_plane(request, &firewall));
        }
        if request.path.contains("/Microsoft.Resources/deployments") {
            return None;
        }
        let group = ["GroupId", "ResourceId.1", "Filter.1.Value.1"]
            .iter()
            .find_map(|name| request.parameter(name));
        let mut names = request.segments();
        let in_form = [
            group
                .as_deref()
                .and_then(|id| id.strip_prefix("sg-"))
                .map(str::to_owned),
            request.parameter("instance"),
        ];
        names.extend(in_form.iter().flatten().map(String::as_str));
        // An operation's name starts with its firewall's, and so does a cluster's security group's.
        let firewall = names
            .iter()
            .find_map(|name| lock(&self.by_name).get(name.split("--").next()?).cloned())?;
        if service == "ec2" && firewall.kind == FirewallKind::Eks {
            return Some(tags::answer(request, &firewall, &self.aws));
        }
        let is_write = match service {
            "ec2" => !request.parameter("Action")?.starts_with("Describe"),
            _ => request.method != "GET" && !request.path.contains("/list"),
        };
        let call = Call {
            request,
            is_write,
            firewall: &firewall,
            clouds: self,
        };
        let interceptor = lock(&firewall.interceptor).clone();
        Some(interceptor.map_or_else(|| call.answer(), |interceptor| interceptor(&call)))
    }
}
