//! What every connection depends on: the environment's variables and a deadline.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use rustls::RootCertStore;
use secrecy::{ExposeSecret, SecretString};

pub(crate) const HTTPS_PROXY: [&str; 2] = ["HTTPS_PROXY", "https_proxy"];
pub(crate) const HTTP_PROXY: [&str; 2] = ["HTTP_PROXY", "http_proxy"];
pub(crate) const ALL_PROXY: [&str; 2] = ["ALL_PROXY", "all_proxy"];
const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];
const SYSTEM_ROOTS: [&str; 2] = ["SSL_CERT_FILE", "SSL_CERT_DIR"];

const LONGEST_LIMIT: Duration = Duration::from_hours(24);

/// The variables that name proxies and CAs. The default has none.
#[derive(Clone, Default)]
pub struct Environment {
    variables: Arc<BTreeMap<&'static str, SecretString>>,
    /// Reading these takes longer than minting a token, so it waits for the first TLS connection.
    system_roots: Arc<OnceLock<Arc<RootCertStore>>>,
}

impl Environment {
    /// This process's variables.
    pub fn current() -> Self {
        Self::from_fn(|name| std::env::var(name).ok())
    }

    /// The variables that `variable` looks up. An empty one counts as unset.
    pub fn from_fn<T: AsRef<str>>(variable: impl Fn(&str) -> Option<T>) -> Self {
        let names = [HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY, SYSTEM_ROOTS];
        let set = names.into_iter().flatten().filter_map(|name| {
            let value = variable(name).filter(|value| !value.as_ref().is_empty())?;
            Some((name, value.as_ref().into()))
        });
        Self {
            variables: Arc::new(set.collect()),
            system_roots: Arc::default(),
        }
    }

    /// The hosts that are exempt from any proxy, as `NO_PROXY` lists them.
    pub fn no_proxy(&self) -> &str {
        self.first(NO_PROXY).map_or("", |(_, list)| list)
    }

    /// The name and value of the first of these variables that is set.
    pub(crate) fn first(&self, names: [&'static str; 2]) -> Option<(&'static str, &str)> {
        let mut names = names.into_iter();
        names.find_map(|name| Some((name, self.variables.get(name)?.expose_secret())))
    }

    pub(crate) fn system_roots(&self) -> Arc<RootCertStore> {
        let load = || {
            let path = |name| Some(Path::new(self.variables.get(name)?.expose_secret()));
            let found = match SYSTEM_ROOTS.map(path) {
                [None, None] => rustls_native_certs::load_native_certs(),
                [file, folder] => rustls_native_certs::load_certs_from_paths(file, folder),
            };
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(found.certs);
            Arc::new(roots)
        };
        Arc::clone(self.system_roots.get_or_init(load))
    }
}

type AddressFilter = dyn Fn(IpAddr) -> bool + Send + Sync;

/// An environment, and the deadline for every connection made in it.
#[derive(Clone)]
pub struct Network {
    pub(crate) environment: Environment,
    deadline: Instant,
    /// How long a connection may be silent.
    pub(crate) idle_limit: Duration,
    /// The IP addresses that may be connected to, when not all may.
    pub(crate) allowed: Option<Arc<AddressFilter>>,
}

impl Network {
    /// Sets the deadline to `limit` from now.
    pub fn new(environment: Environment, limit: Duration) -> Self {
        Self {
            environment,
            deadline: Instant::now() + limit.min(LONGEST_LIMIT),
            idle_limit: LONGEST_LIMIT,
            allowed: None,
        }
    }

    /// Gives up on a connection that is silent for this long.
    pub fn with_idle_limit(self, idle_limit: Duration) -> Self {
        Self { idle_limit, ..self }
    }

    /// Connects only to the IP addresses that `allows` accepts, checked after the name is resolved.
    pub fn allow_only(&mut self, allows: impl Fn(IpAddr) -> bool + Send + Sync + 'static) {
        self.allowed = Some(Arc::new(allows));
    }

    /// A copy whose deadline is `limit` from now.
    pub fn renewed(&self, limit: Duration) -> Self {
        Self {
            deadline: Instant::now() + limit.min(LONGEST_LIMIT),
            ..self.clone()
        }
    }

    /// The time until the deadline.
    pub fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}
