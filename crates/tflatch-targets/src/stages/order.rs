//! Which blocks go in which stage.

use std::collections::{BTreeSet, HashSet};

use tflatch_config::{Dependency, Graph, ProviderId, ResourceId};

use super::{prerequisites, resource};
use crate::inventory::Inventory;

/// The blocks of one stage.
pub(super) struct Round {
    /// What some providers' settings depend on.
    pub(super) settings: BTreeSet<Dependency>,
    /// What else must exist before their resources are planned.
    pub(super) prerequisites: BTreeSet<Dependency>,
    /// The providers that cannot connect yet.
    pub(super) blocked: HashSet<ProviderId>,
}

impl Round {
    pub(super) fn all(&self) -> impl Iterator<Item = Dependency> {
        self.settings.union(&self.prerequisites).copied()
    }
}

/// A provider that has to wait.
struct Waiting {
    provider: ProviderId,
    settings: Vec<Dependency>,
    prerequisites: BTreeSet<ResourceId>,
}

/// What a provider waits for comes after what that needs for its own provider.
pub(super) fn rounds(inventory: &Inventory) -> Vec<Round> {
    let mut waiting = waiting(inventory);
    let mut in_cluster = prerequisites::in_cluster(inventory);
    let (mut rounds, mut applied) = (Vec::new(), BTreeSet::new());
    loop {
        let blocked: HashSet<_> = waiting.iter().map(|one| one.provider).collect();
        let is_ready = |id: ResourceId| can_plan(inventory, id, &blocked);
        let ready: Vec<_> = waiting
            .extract_if(.., |one| {
                (one.settings.iter()).all(|&block| resource(block).is_none_or(is_ready))
            })
            .collect();
        let installed: Vec<_> = in_cluster.extract_if(.., |&id| is_ready(id)).collect();
        // What still waits is a cycle, which Terraform will name.
        if ready.is_empty() && installed.is_empty() {
            return rounds;
        }
        let settings = ready.iter().flat_map(|one| &one.settings).copied();
        let settings = settings.filter(|&block| applied.insert(block)).collect();
        let prerequisites: BTreeSet<_> = (ready.into_iter())
            .flat_map(|one| one.prerequisites)
            .collect();
        let prerequisites = (prerequisites.into_iter().filter(|&id| is_ready(id)))
            .chain(installed)
            .map(Dependency::Resource)
            .filter(|block| !applied.contains(block))
            .collect();
        rounds.push(Round {
            settings,
            prerequisites,
            blocked,
        });
    }
}

fn waiting(inventory: &Inventory) -> Vec<Waiting> {
    let (root, graph) = (inventory.root, Graph::new(inventory.root));
    let used = inventory.map.provider_routes();
    let mut waiting = Vec::new();
    for (route, provider) in used.filter(|(route, _)| !route.is_idle()) {
        let mut settings = graph.provider_dependencies(provider.id);
        // The stub of a module may hold a resource of the very provider that waits for it.
        settings.retain(|&block| resource(block).is_none_or(|id| root[id].provider != provider.id));
        let mut prerequisites = prerequisites::grants(inventory, route, &settings);
        if settings.is_empty() && prerequisites.is_empty() {
            continue;
        }
        prerequisites.extend(prerequisites::depended_on(root, route));
        waiting.push(Waiting {
            provider: provider.id,
            settings,
            prerequisites,
        });
    }
    waiting
}

/// Whether a target on a resource needs none of the `blocked` providers.
pub(super) fn can_plan(
    inventory: &Inventory,
    id: ResourceId,
    blocked: &HashSet<ProviderId>,
) -> bool {
    let mut included = inventory.reach.included_by([id]).into_iter().chain([id]);
    included.all(|id| !blocked.contains(&inventory.root[id].provider))
}
