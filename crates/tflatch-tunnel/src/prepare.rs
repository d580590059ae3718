//! Chooses a tunnel's hosts and cluster from the user's settings and the access map.

use std::net::SocketAddr;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tflatch_access::{AccessMap, FirewallHosts, firewall_hosts};
use tflatch_config::Plan;

use crate::cluster::{Cluster, ClusterSettings};
use crate::hosts::HostPattern;
use crate::manifest::PodSettings;
use crate::notices::{Notice, Notices};
use crate::records::{ClusterSource, Records};
use crate::relay::{Launcher, from_now};
use crate::secret::Key;
use crate::{Error, Result};

/// What the user asks of a tunnel.
pub struct Settings {
    /// Hosts to tunnel besides those behind the configuration's firewalls.
    pub hosts: Vec<HostPattern>,
    /// The cluster.
    pub cluster: ClusterSettings,
    /// The pod's namespace, in place of the context's.
    pub namespace: Option<String>,
    /// The pod.
    pub pod: PodSettings,
    /// A loopback address for the proxy; port 0 picks a free one.
    pub listen: SocketAddr,
    /// How long a relay may live.
    pub ttl: Duration,
    /// Whether a relay that reaches its `ttl` is replaced. If not, the tunnel ends with it.
    pub is_renewed: bool,
    /// How long its pod may take to start.
    pub start_timeout: Duration,
}

/// A tunnel whose hosts and cluster are chosen. Nothing has been created yet.
pub struct Prepared {
    pub(crate) launcher: Launcher,
    pub(crate) hosts: Vec<HostPattern>,
    pub(crate) listen: SocketAddr,
}

impl Prepared {
    /// `read_state` gives the root's state, or why it cannot be read. It is called only if needed,
    /// because a remote state is slow and may be behind a firewall. `listener` gets the notices
    /// for as long as the tunnel lives.
    pub fn new<'s>(
        settings: Settings,
        map: &AccessMap,
        read_state: impl FnOnce() -> Result<Option<&'s Plan>, &'s str>,
        listener: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<Self> {
        Ok(Self::build(settings, map, Some(read_state), listener)?.0)
    }

    /// The same for a state that may be behind the tunnel. It also returns whether some firewall's
    /// host is left out, which only the state has.
    pub fn without_state(
        settings: Settings,
        map: &AccessMap,
        listener: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<(Self, bool)> {
        Self::build(settings, map, None::<fn() -> _>, listener)
    }

    fn build<'s>(
        settings: Settings,
        map: &AccessMap,
        read_state: Option<impl FnOnce() -> Result<Option<&'s Plan>, &'s str>>,
        listener: impl Fn(Notice) + Send + Sync + 'static,
    ) -> Result<(Self, bool)> {
        let (notices, has_state) = (Notices::new(listener), read_state.is_some());
        for skipped in &map.root.skipped {
            let (file, why) = (skipped.file.display(), skipped.explanation());
            notices.warning(format!(
                "{file} was not read, so its firewalls are not known: {why}"
            ));
        }
        let (local, named): (Vec<_>, Vec<_>) = settings
            .hosts
            .iter()
            .cloned()
            .partition(HostPattern::is_local);
        for host in local {
            notices.warning(format!(
                "--host {host} is left out, because it means a different machine inside a pod; use the name by which the cluster reaches the host"
            ));
        }

        let mut firewalls = firewall_hosts(map, None);
        let needs_state = firewalls.iter().any(|firewall| firewall.hosts.is_empty())
            || (!settings.cluster.names_a_kubeconfig() && map.cluster_routes().next().is_some());
        let state = read_state
            .filter(|_| needs_state)
            .map_or(Ok(None), |read| read());
        let stored = state.ok().flatten();
        if stored.is_some() {
            firewalls = firewall_hosts(map, stored);
        }
        if named.is_empty() && firewalls.is_empty() {
            return Err(no_hosts(
                ": this folder's configuration has no firewall that blocks access",
            ));
        }

        let Cluster { api, source } = settings.cluster.choose(map, stored)?;
        notices.progress(match &source {
            ClusterSource::Kubeconfig { context, .. } => format!("using the context {context}"),
            ClusterSource::Provider { provider, .. } => format!("using the cluster of {provider}"),
            ClusterSource::Pod => "using the cluster that runs this pod".to_owned(),
        });
        // A cluster with no known host is most likely the one that runs the pod.
        let own_host = api.host_and_port().map(|(host, _)| host);
        firewalls.retain(|firewall| {
            let is_own = firewall.hosts.is_empty()
                || own_host
                    .as_ref()
                    .is_some_and(|own| firewall.hosts.contains(own));
            !(firewall.is_cluster && is_own)
        });
        let lacks_hosts = !has_state && firewalls.iter().any(|firewall| firewall.hosts.is_empty());
        firewalls.retain(|firewall| has_state || !firewall.hosts.is_empty());
        let hosts = all_hosts(named, &firewalls, state.err(), &notices)?;
        let namespace = settings.namespace.as_deref().or(api.namespace());
        let launcher = Launcher {
            namespace: namespace.unwrap_or("default").to_owned(),
            api,
            source,
            needs_websocket: AtomicBool::new(false),
            pod: settings.pod,
            key: Key::new()?,
            ttl: settings.ttl,
            end: (!settings.is_renewed).then(|| from_now(settings.ttl)),
            start_timeout: settings.start_timeout,
            records: Records::open()
                .inspect_err(|error| notices.failure(error))
                .ok(),
            notices,
        };
        let listen = settings.listen;
        Ok((
            Self {
                launcher,
                hosts,
                listen,
            },
            lacks_hosts,
        ))
    }

    /// Reports the relay that opening the tunnel would start.
    pub fn dry_run(self) {
        let Launcher { pod, namespace, .. } = &self.launcher;
        let (image, server) = (&pod.image, self.launcher.api.server());
        self.launcher.notices.progress(format!(
            "would start a relay from {image} in the namespace {namespace} on {server}"
        ));
    }
}

/// The named `patterns`, and the hosts behind each firewall.
fn all_hosts(
    mut patterns: Vec<HostPattern>,
    firewalls: &[FirewallHosts],
    why_no_state: Option<&str>,
    notices: &Notices,
) -> Result<Vec<HostPattern>> {
    let mut shown: Vec<_> = patterns.iter().map(ToString::to_string).collect();
    for FirewallHosts {
        resource, hosts, ..
    } in firewalls
    {
        let before = patterns.len();
        patterns.extend(hosts.iter().flat_map(|host| host.parse()));
        if patterns.len() > before {
            shown.push(resource.clone());
            continue;
        }
        let why = why_no_state.map_or("the state does not have it".to_owned(), |why| {
            format!("the state was not read: {why}")
        });
        notices.warning(format!(
            "the host of {resource} is not in the configuration, and {why}; name it with --host, or it will not go through the pod"
        ));
    }
    if patterns.is_empty() {
        return Err(no_hosts(""));
    }
    notices.progress(format!("the tunnel is for {}", tflatch_report::list(shown)));
    Ok(patterns)
}

fn no_hosts(why: &str) -> Error {
    Error::settings(
        format!("nothing would go through the pod{why}"),
        "name the hosts with --host",
    )
}
