//! The `kubernetes`, `helm` and `kubectl` providers, the `kubernetes` backend, and exec plugins.

mod api;
mod arguments;
mod base;
mod chain;
mod connect;
pub(crate) mod exec;
mod kubeconfig;
mod notes;
mod plugins;
mod reader;
mod run;

pub use api::Api;
pub use chain::select;
pub use connect::Authentication;
pub use kubeconfig::connection_in;
pub use plugins::PluginChoice;
pub use reader::Reader;

use secrecy::ExposeSecret;
use tflatch_http::Certificate;

use crate::chain::Description;
use crate::{Machine, Material, Origin, Result, Setting};

/// Where a pod finds its service account.
pub(crate) const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The cluster that a client would contact, and what it would present there.
#[derive(Clone, Debug, Default)]
pub struct Connection {
    /// The server.
    pub cluster: Cluster,
    /// The credentials.
    pub user: User,
}

/// An API server, and how to connect to it.
#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// Its URL.
    pub server: Option<Setting>,
    /// The CA that signs its certificate.
    pub ca: Option<Material>,
    insecure: Option<Setting>,
    server_name: Option<Setting>,
    proxy: Option<Setting>,
}

/// client-go merges these field by field, so each may come from another place.
#[derive(Clone, Debug, Default)]
pub struct User {
    /// The client certificate.
    pub certificate: Option<Material>,
    /// The client certificate's key.
    pub key: Option<Material>,
    /// A file that holds its token.
    pub token_file: Option<Setting>,
    /// The bearer token.
    pub token: Option<Setting>,
    username: Option<Setting>,
    password: Option<Setting>,
    /// The exec plugin.
    pub exec: Option<Exec>,
    /// The legacy `auth-provider` of a kubeconfig.
    auth_provider: Option<Setting>,
    impersonate: Option<Setting>,
}

/// An exec plugin.
#[derive(Clone, Debug)]
pub struct Exec {
    /// Where it is configured.
    pub origin: Origin,
    api_version: Option<Setting>,
    command: Option<Setting>,
    arguments: Vec<Setting>,
    variables: Vec<(String, Setting)>,
}

impl Connection {
    /// What would fail before any request, as far as files tell.
    pub fn check(&self, machine: &Machine) -> Result<()> {
        for material in self
            .cluster
            .ca
            .iter()
            .chain(&self.user.certificate)
            .filter(|material| material.setting().text().is_some())
        {
            Certificate::all(
                material.read(machine)?.expose_secret(),
                &material.setting().origin,
            )?;
        }
        self.user
            .token_file
            .iter()
            .try_for_each(|file| machine.read_token(file).map(drop))?;
        self.user
            .exec
            .iter()
            .try_for_each(|exec| exec.check_installed(machine))
    }

    /// Whether nothing names a host, so that requests go to the cluster that runs this pod.
    pub fn goes_to_pods_cluster(&self) -> bool {
        let server = self.cluster.server.as_ref();
        server.is_some_and(|server| server.origin.name == base::POD_HOST)
    }

    /// Whether the credential is the token of this pod's service account.
    pub fn uses_pod_token(&self) -> bool {
        let file = self.user.token_file.as_ref().and_then(Setting::text);
        self.user.certificate.is_none()
            && file.is_some_and(|file| file.starts_with(SERVICE_ACCOUNT))
    }

    /// Whose credential it is, as far as files tell.
    pub fn describe(&self, machine: &Machine) -> Description {
        let user = &self.user;
        let mut description = if let Some(certificate) = &user.certificate {
            let parsed = certificate.read(machine).and_then(|pem| {
                Ok(Certificate::all(
                    pem.expose_secret(),
                    &certificate.setting().origin,
                )?)
            });
            let (principal, expires) = parsed
                .map(|chain| chain[0].subject_and_expiry())
                .unwrap_or_default();
            Description {
                principal,
                expires,
                ..Description::default()
            }
        } else if let Some(file) = &user.token_file {
            machine
                .read_token(file)
                .map(|token| Description::of_token(token.expose_secret()))
                .unwrap_or_default()
        } else if let Some(token) = &user.token {
            token.text().map(Description::of_token).unwrap_or_default()
        } else {
            user.username
                .as_ref()
                .map(|name| Description::of(name.shown()))
                .unwrap_or_default()
        };
        description
            .roles
            .extend(user.impersonate.as_ref().map(Setting::shown));
        description
    }
}
