//! `--exclude unreachable`: which firewalls this machine gets through.

use std::collections::HashMap;

use tflatch_access::{Firewall, FirewallState, firewall_hosts};
use tflatch_firewall::{Event, Session};
use tflatch_project::State;
use tflatch_targets::{Connectivity, UNREACHABLE};

use crate::{Error, Run};

impl Run<'_> {
    /// Call it once the lease is open. It sends requests only for `unreachable`.
    pub(crate) fn connectivity(
        &self,
        session: Option<&Session>,
        state: &State,
    ) -> Result<Connectivity, Error> {
        let (request, map) = (self.request, self.root.map());
        let mut runner = self.runner()?;
        // Whoever names the runner's IP address has said that it is not inside the network.
        let assumes_blocked = runner.is_known();
        let mut tested = HashMap::new();
        if request.exclude.iter().any(|one| one == UNREACHABLE) && !runner.inside {
            let tunneled = self.tunneled(state);
            let mut needs_ip = false;
            for (firewall, routes) in map.firewall_routes() {
                if matches!(firewall.state, FirewallState::Open) && routes.is_empty() {
                    continue;
                }
                let address = firewall.resource.address();
                let is_reachable = if tunneled.iter().any(|other| other == address)
                    || self.is_leased_after_a_stage(firewall, state)
                {
                    Some(true)
                } else {
                    session.and_then(|session| session.can_reach(self.root, firewall))
                };
                needs_ip |= is_reachable.is_none() && firewall.closed().is_some();
                tested.extend(is_reachable.map(|it| (address.to_owned(), it)));
            }
            if let Some(session) = session.filter(|_| needs_ip && !runner.is_known()) {
                let ip = session.own_ip().map_err(|error| error.to_string());
                if let Err(why) = ip.and_then(|ip| runner.add_address(&ip.to_string())) {
                    self.emit(Event::Warning(why));
                }
            }
        }
        Ok(Connectivity {
            runner,
            tested,
            assumes_blocked,
        })
    }

    /// The resources whose hosts go through the tunnel. `--host` may name those that are not known.
    fn tunneled(&self, state: &State) -> Vec<String> {
        let Some(settings) = self.request.tunnel.map(|settings| settings()) else {
            return Vec::new();
        };
        let firewalls = firewall_hosts(self.root.map(), state.objects()).into_iter();
        firewalls
            .filter(|firewall| !firewall.hosts.is_empty() || !settings.hosts.is_empty())
            .map(|firewall| firewall.resource)
            .collect()
    }

    /// Whether it is a server that an early stage creates, and that can be opened only then.
    fn is_leased_after_a_stage(&self, firewall: &Firewall, state: &State) -> bool {
        let stored = (state.objects()).and_then(|state| state.stored(firewall.resource.address()));
        self.request.is_staged
            && !self.request.open.is_empty()
            && firewall.kind.lease.is_some()
            && (!firewall.kind.providers.is_empty() || firewall.kind.is_used_by("kubernetes"))
            && stored.is_none()
    }
}
