//! The objects with `prevent_destroy` that a targeted plan would lose. Terraform checks only those
//! that are in the plan.

use std::collections::BTreeSet;

use tflatch_access::AccessMap;
use tflatch_config::{Dependency, Mode, Plan, Resource, TargetGraph, Vertex};

use crate::inventory::Inventory;

/// An object with `prevent_destroy`, and what a plan takes from under it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protected {
    /// Its block's address.
    pub address: String,
    /// The address of the destroyed instance that it depends on, or lives on.
    pub destroyed: String,
}

/// The applied objects with `prevent_destroy` that are not in a plan, and depend on what it destroys.
pub fn protected(map: &AccessMap, plan: &Plan) -> Vec<Protected> {
    let (root, reach) = (map.root, TargetGraph::new(map.root));
    // A replacement goes no further than a resource that the plan shows to stay as it is.
    let passes = |part: Vertex| match part {
        Vertex::Resource(id) if root[id].mode == Mode::Managed => {
            let changes: Vec<_> = plan.changes_of(&root[id].to_string()).collect();
            changes.is_empty() || changes.iter().any(|change| change.is_pending())
        }
        _ => true,
    };
    let mut found = Vec::new();
    for change in plan.changes().iter().filter(|change| change.destroys()) {
        let Some(destroyed) = root.resource_at(&change.address) else {
            continue;
        };
        for address in affected(map, &reach, vec![Vertex::Resource(destroyed.id)], passes) {
            let is_unchecked = plan.changes_of(&address).next().is_none();
            if is_unchecked && plan.prior_of(&address).next().is_some() {
                let destroyed = change.address.clone();
                found.push(Protected { address, destroyed });
            }
        }
    }
    found.sort();
    found.dedup_by(|later, first| later.address == first.address);
    found
}

/// Whether [`protected`] could find anything in a plan with these targets.
pub(super) fn may_be_affected(
    inventory: &Inventory,
    targets: impl Iterator<Item = Dependency>,
) -> bool {
    let targets: Vec<_> = targets.collect();
    let resources = targets.iter().filter_map(|&block| super::resource(block));
    let included = inventory.reach.included_by(resources);
    let parts = targets.iter().map(|block| match *block {
        Dependency::Resource(id) => Vertex::Resource(id),
        Dependency::Module(call) => Vertex::Module(call),
    });
    let parts = parts.chain(included.into_iter().map(Vertex::Resource));
    !affected(inventory.map, &inventory.reach, parts.collect(), |_| true).is_empty()
}

/// The addresses of the blocks with `prevent_destroy` that depend on some parts.
fn affected(
    map: &AccessMap,
    reach: &TargetGraph,
    mut parts: Vec<Vertex>,
    passes: impl Fn(Vertex) -> bool,
) -> BTreeSet<String> {
    // A provider may find its cluster or database by name, with no reference to the resource.
    let by_name = map.provider_routes().filter(|(route, _)| {
        let servers = route
            .firewalls
            .iter()
            .map(|&id| map[id].resource.resource());
        let mut servers = servers.chain(map.managed_cluster(route).map(|one| one.resource()));
        servers.any(|server| parts.contains(&Vertex::Resource(server)))
    });
    let providers: Vec<_> = by_name.map(|(_, one)| Vertex::Provider(one.id)).collect();
    parts.extend(providers);
    let dependents = reach.dependents(parts, passes).into_iter();
    let resources = dependents.filter_map(|(part, _)| match part {
        Vertex::Resource(id) => Some(&map.root[id]),
        _ => None,
    });
    resources
        .filter(|resource| prevents_destroy(map, resource))
        .map(ToString::to_string)
        .collect()
}

/// OpenTofu allows an expression there. One that cannot be worked out counts as true.
fn prevents_destroy(map: &AccessMap, resource: &Resource) -> bool {
    let mut lifecycles = resource.block.body.blocks_of("lifecycle");
    let is_off = |instance| {
        let lifecycle = map.evaluator.view(instance).block("lifecycle");
        lifecycle.and_then(|block| block.flag("prevent_destroy")) == Some(false)
    };
    lifecycles.any(|block| block.body.attribute("prevent_destroy").is_some()) && {
        let instances = map.evaluator.instances(resource);
        instances.is_empty() || !instances.iter().all(is_off)
    }
}
