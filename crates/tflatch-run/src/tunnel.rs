//! `--tunnel`.

use tflatch_access::Route;
use tflatch_catalog::FirewallKind;
use tflatch_catalog::services::{azure_key_vault, azure_storage};
use tflatch_explain::Diagnosis;
use tflatch_firewall::{Event, Events, RootContext};
use tflatch_report::list;
use tflatch_tunnel::{Notice, Prepared, Settings, Tunnel};

use crate::{Error, Run};

/// The causes of the firewalls that refuse inside TLS, where the proxy cannot see it.
static REFUSALS: [(&str, &FirewallKind); 2] = [
    ("azure-storage-firewall", &azure_storage::FIREWALL),
    ("azure-keyvault-firewall", &azure_key_vault::FIREWALL),
];

impl Run<'_> {
    /// Opens the tunnel that `--tunnel` asks for, if it was given.
    pub(crate) fn open_tunnel(&self) -> Result<Option<Tunnel>, Error> {
        let Some(settings) = self.request.tunnel.filter(|_| self.has_use_for_a_tunnel()) else {
            return Ok(None);
        };
        let (root, notices) = (self.root, self.request.notices);
        let open = |prepared| Tunnel::open(prepared, self.request.supervisor.stop());
        let is_remote = root
            .configuration
            .backend()
            .is_some_and(|(kind, _)| kind != "local");
        let is_closed = |route: &Route| {
            route
                .firewalls
                .iter()
                .any(|&id| root.map()[id].closed().is_some())
        };
        let may_carry_backend = !settings().hosts.is_empty()
            || root
                .map()
                .routes
                .iter()
                .any(|route| route.is_backend() && is_closed(route));
        let first = (is_remote && root.plan.is_none() && may_carry_backend)
            .then(|| Prepared::without_state(settings(), root.map(), notices).ok())
            .flatten();
        let Some((first, lacks_hosts)) = first else {
            return Ok(Some(open(prepare(root, settings(), notices)?)?));
        };
        let first = open(first)?;
        if !lacks_hosts {
            return Ok(Some(first));
        }
        // Only the state has some of the hosts, and it may be behind the tunnel itself.
        let prepared = prepare(
            &root.afresh(first.variables().collect()),
            settings(),
            notices,
        )?;
        Ok(Some(open(prepared)?))
    }

    /// Says what `--tunnel` would open.
    pub(crate) fn describe_tunnel(&self) -> Result<(), Error> {
        if let Some(settings) = self.request.tunnel {
            prepare(self.root, settings(), self.request.notices)?.dry_run();
        }
        Ok(())
    }

    /// A script's call may be in a root module that has no firewall.
    fn has_use_for_a_tunnel(&self) -> bool {
        self.request.outer.is_none()
            || self
                .request
                .tunnel
                .is_some_and(|settings| !settings().hosts.is_empty())
            || self
                .root
                .map()
                .firewalls
                .iter()
                .any(|firewall| firewall.closed().is_some())
    }
}

/// What a program needs in its environment to go through the tunnel, if there is one.
pub(crate) fn variables(tunnel: Option<&Tunnel>) -> Vec<(&str, &str)> {
    tunnel.into_iter().flat_map(Tunnel::variables).collect()
}

fn prepare(root: &RootContext, settings: Settings, notices: fn(Notice)) -> Result<Prepared, Error> {
    let state = || {
        root.plan
            .map_or_else(|| root.state().read(), |plan| Ok(Some(plan)))
    };
    Ok(Prepared::new(settings, root.map(), state, notices)?)
}

/// A diagnosis blames this machine's IP address, but with a tunnel the pod's may be the refused one.
pub(crate) fn explain(tunnel: &Tunnel, diagnoses: &[Diagnosis], events: Events) {
    for (cause, firewall) in REFUSALS {
        if diagnoses.iter().all(|diagnosis| diagnosis.cause != cause) {
            continue;
        }
        let hosts = tunnel.reached_behind(firewall);
        events(Event::Note(if hosts.is_empty() {
            "the host that refused did not go through the pod; name it with --host".into()
        } else {
            format!(
                "if the refusal came from {}, the pod was refused too, and the firewall must allow the cluster's network; if it came from another host, name that with --host",
                list(hosts)
            )
        }));
    }
}
