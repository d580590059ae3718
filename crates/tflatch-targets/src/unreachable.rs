//! `--exclude unreachable`: what is behind the firewalls that block the runner.

use std::collections::{HashMap, HashSet};

use tflatch_access::{
    Client, Firewall, FirewallState, Route, Runner, RunnerAccess, reads_own_data_plane,
};
use tflatch_catalog::matches;
use tflatch_catalog::services::azure_storage;
use tflatch_config::{Instance, Plan, without_keys};

use crate::address::Address;
use crate::excluded::Exclusion;
use crate::inventory::{Inventory, Object};

/// What is known of the machine that runs Terraform.
#[derive(Debug, Default)]
pub struct Connectivity {
    /// Where its requests come from.
    pub runner: Runner,
    /// Whether it gets through the firewall of the resource at each address, where that was found
    /// out first-hand. This overrides the configuration and the state.
    pub tested: HashMap<String, bool>,
    /// Whether a firewall that may block it is taken to do so.
    pub assumes_blocked: bool,
}

struct Refusal {
    /// The rest of a sentence that starts with the firewall.
    how: String,
    is_certain: bool,
}

pub(crate) fn exclusions(
    inventory: &Inventory,
    state: Option<&Plan>,
    connectivity: &Connectivity,
    warnings: &mut Vec<String>,
) -> Vec<Exclusion> {
    let mut exclusions = Vec::new();
    for (firewall, routes) in inventory.map.firewall_routes() {
        let behind = behind(inventory, firewall, &routes);
        let has_state = |route: &&Route| matches!(route.client, Client::Backend(_));
        if behind.is_empty() && !routes.iter().any(has_state) {
            continue;
        }
        let name = format!("the {} of {}", firewall.kind.noun(), firewall.resource);
        let refusal = match refusal(inventory, firewall, state, connectivity) {
            Ok(Some(refusal)) if refusal.is_certain => refusal.how,
            Ok(Some(refusal)) if connectivity.assumes_blocked => {
                warnings.push(format!(
                    "cannot tell whether {name} blocks the runner, and assumes so; what is left out may be reachable"
                ));
                refusal.how
            }
            Ok(Some(Refusal { how, .. })) => {
                warnings.push(format!(
                    "{name} {how}; that could not be tested, so what is behind it stays in the run"
                ));
                continue;
            }
            Ok(None) => continue,
            Err(why) => {
                warnings.push(format!(
                    "cannot tell whether {name} blocks the runner, so what is behind it stays in the list: {why}"
                ));
                continue;
            }
        };
        if routes.iter().any(has_state) {
            warnings.push(format!(
                "the state itself is behind {name}, which {refusal}; no -target list can avoid that"
            ));
        }
        let behind = behind.iter().filter_map(|address| Address::parse(address));
        exclusions.extend(behind.map(|address| Exclusion {
            address: inventory.up_to_unknown_key(&address).unwrap_or(address),
            reason: format!("is behind {name}, which {refusal}"),
        }));
    }
    if exclusions.is_empty() {
        warnings.push(
            "no firewall in this root module is known to block the runner; name what fails with --exclude ADDRESS".into(),
        );
    }
    widen_to_blocks(inventory, &mut exclusions);
    exclusions
}

/// How a firewall blocks the runner, if it does. `Err` says why that cannot be determined.
fn refusal(
    inventory: &Inventory,
    firewall: &Firewall,
    state: Option<&Plan>,
    connectivity: &Connectivity,
) -> Result<Option<Refusal>, String> {
    if let Some(&is_reachable) = connectivity.tested.get(firewall.resource.address()) {
        let (how, is_certain) = ("blocks this machine".into(), true);
        return Ok((!is_reachable).then_some(Refusal { how, is_certain }));
    }
    let (links, evaluator) = (&inventory.map.links, inventory.map.evaluator);
    let runner = &connectivity.runner;
    let written = describe(firewall, firewall.access(links, runner), runner);
    // An edit that opens a firewall has no effect until it is applied. The state has the IP
    // addresses, but only the configuration says which of them are the runner's.
    let can_judge = runner.is_known() || firewall.closed().is_none();
    let state =
        state.filter(|state| can_judge && state.stored(firewall.resource.address()).is_some());
    let is_certain = matches!(&written, Ok(Some(refusal)) if refusal.is_certain);
    let Some(state) = state.filter(|_| !is_certain) else {
        return written;
    };
    let values = |instance: &Instance| {
        let stored = state.stored(instance.address())?;
        Some(evaluator.view(instance).with_values(stored.values()))
    };
    let applied = firewall.with_values(links, &values);
    Ok(
        match describe(&applied, applied.access(links, runner), runner) {
            Ok(refusal) => refusal.map(|refusal| Refusal {
                how: format!("{}, as last applied", refusal.how),
                ..refusal
            }),
            Err(_) => written?,
        },
    )
}

/// A firewall that denies by default is a refusal unless it is known to allow the runner.
fn describe(
    firewall: &Firewall,
    access: RunnerAccess,
    runner: &Runner,
) -> Result<Option<Refusal>, String> {
    let is_certain = access.is_blocked();
    let how = match access {
        RunnerAccess::Allowed => return Ok(None),
        RunnerAccess::Undetermined(_, why)
            if !matches!(firewall.state, FirewallState::Closed(_)) =>
        {
            return Err(why);
        }
        RunnerAccess::Undetermined(_, why) => {
            format!("denies by default and may block the runner ({why})")
        }
        RunnerAccess::Blocked => "blocks every runner".into(),
        RunnerAccess::BlockedIps(addresses) => format!("blocks {addresses}"),
        RunnerAccess::BlockedUnless(condition, _) => {
            let hint = if runner.is_known() {
                ""
            } else {
                " (pass --ip to find out)"
            };
            format!("blocks the runner unless {condition}{hint}")
        }
        RunnerAccess::ProbablyInside(_) => {
            "blocks the runner unless it is inside the network".into()
        }
    };
    Ok(Some(Refusal { how, is_certain }))
}

/// The addresses of everything that makes requests through a firewall.
fn behind(inventory: &Inventory, firewall: &Firewall, routes: &[&Route]) -> Vec<String> {
    let mut addresses = Vec::new();
    let mut providers = Vec::new();
    for route in routes {
        if let Client::DataPlane(instance) = &route.client {
            addresses.push(instance.to_string());
        } else {
            providers.extend(route.provider().map(|provider| provider.id));
            addresses.extend(route.users.iter().map(ToString::to_string));
            addresses.extend(
                route
                    .unread_users
                    .iter()
                    .map(|call| call.address.to_string()),
            );
        }
    }
    if *firewall.kind == azure_storage::FIREWALL
        && reads_own_data_plane(inventory.map, &firewall.resource).is_some()
    {
        addresses.push(firewall.resource.to_string());
    }

    let protected = without_keys(firewall.resource.address());
    let is_behind = |orphan: &&Object| {
        let mut users = firewall.kind.users.iter();
        inventory
            .provider_of(orphan)
            .is_some_and(|id| providers.contains(&id))
            || (users.any(|user| matches(user.kind, &orphan.stored.kind))
                && orphan.stored.depends_on.contains(&protected))
    };
    let orphans = inventory
        .orphans()
        .map(|(_, orphan)| orphan)
        .filter(is_behind);
    addresses.extend(orphans.map(|orphan| orphan.address.to_string()));
    addresses
}

/// If every instance of a block is blocked, the instances that are only in the state are too.
fn widen_to_blocks(inventory: &Inventory, exclusions: &mut [Exclusion]) {
    let refused: HashSet<Address> = exclusions.iter().map(|one| one.address.clone()).collect();
    let blocks: HashSet<Address> = refused.iter().map(Address::without_keys).collect();
    let is_whole = |block: &Address| {
        let resource = inventory.root.resource_at(&block.to_string());
        resource.is_some_and(|resource| {
            let instances = inventory.map.evaluator.instances(resource);
            let mut instances = instances.iter().map(|one| Address::parse(one.address()));
            instances.all(|instance| instance.is_some_and(|instance| refused.contains(&instance)))
        })
    };
    let whole: HashSet<Address> = blocks.into_iter().filter(is_whole).collect();
    for exclusion in exclusions {
        if let Some(block) = whole.get(&exclusion.address.without_keys()) {
            exclusion.address.clone_from(block);
        }
    }
}
