//! The applies that must come first, so that every provider can connect in the last one.

mod order;
mod prerequisites;
mod protected;

use std::collections::BTreeSet;

use tflatch_access::AccessMap;
use tflatch_config::plan::{Action, ResourceChange};
use tflatch_config::{Dependency, Plan, Vertex};

use crate::address::Address;
use crate::inventory::Inventory;
use crate::{Error, LeftOut};
use order::Round;
pub use protected::{Protected, protected};

/// One targeted apply before the last.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// The addresses for `-target`. There is at least one.
    pub targets: Vec<String>,
    /// Whether it only records moves, and so is a `-refresh-only` run.
    pub is_refresh_only: bool,
    /// Whether an object with `prevent_destroy` depends on anything in it.
    pub may_affect_protected: bool,
    /// The blocks that providers' settings depend on.
    settings: Vec<Address>,
    /// The other blocks that must exist first, such as access entries.
    prerequisites: Vec<Address>,
    /// The targets without the prerequisites.
    required_targets: Vec<String>,
}

impl Stage {
    /// Whether a plan holds a change that has to be applied before the rest can be planned.
    pub fn is_needed_by(&self, plan: &Plan) -> bool {
        let mut pending = plan.changes().iter().filter(|change| change.is_pending());
        pending.any(|change| is_among(change, &self.settings) || self.is_new_prerequisite(change))
    }

    /// The targets with which the stage leaves to the last one what `plan` destroys, if that is
    /// nothing that a provider's settings depend on.
    pub fn targets_without_destroying(&self, plan: &Plan) -> Option<Vec<String>> {
        let mut destroyed = plan.changes().iter().filter(|change| change.destroys());
        if destroyed.clone().next().is_none()
            || destroyed.any(|change| is_among(change, &self.settings))
        {
            return None;
        }
        let created = plan.changes().iter();
        let created = created.filter(|change| self.is_new_prerequisite(change));
        let required = self.required_targets.iter().cloned();
        let targets: Vec<_> = required
            .chain(created.map(|change| change.address.clone()))
            .collect();
        (!targets.is_empty()).then_some(targets)
    }

    fn is_new_prerequisite(&self, change: &ResourceChange) -> bool {
        change.action() == Action::Create && is_among(change, &self.prerequisites)
    }
}

fn is_among(change: &ResourceChange, blocks: &[Address]) -> bool {
    Address::parse(&change.address)
        .is_some_and(|address| blocks.iter().any(|block| block.contains(&address)))
}

/// The early stages, in order. None of them holds anything that is `left_out`. `state` gives the
/// pending moves.
pub fn stages(
    map: &AccessMap,
    state: Option<&Plan>,
    left_out: &[LeftOut],
) -> Result<Vec<Stage>, Error> {
    let inventory = Inventory::new(map, state)?;
    let left_out = left_out
        .iter()
        .filter_map(|one| Address::parse(&one.address));
    let left_out: Vec<_> = left_out.map(|address| address.without_keys()).collect();
    let is_kept = |dependency: &Dependency| {
        block_of(&inventory, *dependency)
            .is_some_and(|block| !left_out.iter().any(|other| other.overlaps(&block)))
    };
    let mut rounds = order::rounds(&inventory);
    let blocked = rounds.first().map(|first| first.blocked.clone());
    for round in &mut rounds {
        round.settings.retain(is_kept);
        round.prerequisites.retain(is_kept);
    }
    rounds.retain(|round| !targets(&inventory, round.all()).is_empty());
    let Some(blocked) = blocked.filter(|_| !rounds.is_empty()) else {
        return Ok(Vec::new());
    };

    // Terraform refuses a `-target` list that lacks either end of a move.
    let moving = inventory.objects.iter();
    let moving: Vec<_> = moving.filter(|one| one.from != one.address).collect();
    let mut ends = BTreeSet::new();
    let mut can_join = true;
    for object in moving {
        ends.extend([&object.from, &object.address].map(|end| end.clone().all_instances()));
        let is_whole_block_kept = !(left_out.iter()).any(|other| other.overlaps(&object.address));
        match object.block.map(|block| inventory.blocks[block].part) {
            Some(Vertex::Resource(id)) if is_whole_block_kept => {
                // A block that a target names in part is planned in that part alone.
                ends.extend(names(&inventory, Dependency::Resource(id)));
                can_join &= order::can_plan(&inventory, id, &blocked);
            }
            _ => can_join = false,
        }
    }
    let mut stages = Vec::new();
    if !can_join {
        // No change is pending in a refresh, so every provider has its settings.
        stages.push(Stage {
            targets: texts(&std::mem::take(&mut ends)),
            is_refresh_only: true,
            ..Stage::default()
        });
    }
    stages.extend(rounds.iter().map(|round| stage(&inventory, round, &ends)));
    Ok(stages)
}

fn stage(inventory: &Inventory, round: &Round, moves: &BTreeSet<Address>) -> Stage {
    let addresses = |dependencies: &BTreeSet<Dependency>| {
        let blocks = dependencies.iter();
        blocks.filter_map(|&one| block_of(inventory, one)).collect()
    };
    let with_moves = |targets: BTreeSet<Address>| texts(&(&targets | moves));
    let joined = moves.iter().filter_map(|end| {
        let resource = inventory.root.resource_at(&end.to_string())?;
        Some(Dependency::Resource(resource.id))
    });
    Stage {
        targets: with_moves(targets(inventory, round.all())),
        is_refresh_only: false,
        may_affect_protected: protected::may_be_affected(inventory, round.all().chain(joined)),
        settings: addresses(&round.settings),
        prerequisites: addresses(&round.prerequisites),
        required_targets: with_moves(targets(inventory, round.settings.iter().copied())),
    }
}

/// A target brings along all that it depends on, so that is not named again.
fn targets(inventory: &Inventory, blocks: impl Iterator<Item = Dependency>) -> BTreeSet<Address> {
    let named = blocks.map(|block| (block, names(inventory, block)));
    let named: Vec<_> = named.filter(|(_, names)| !names.is_empty()).collect();
    let resources = named.iter().filter_map(|(block, _)| resource(*block));
    let included = inventory.reach.included_by(resources);
    let is_included = |block| resource(block).is_some_and(|id| included.contains(&id));
    (named.into_iter())
        .filter(|(block, _)| !is_included(*block))
        .flat_map(|(_, names)| names)
        .collect()
}

/// A block's address in each instance of its module, since a target needs the modules' keys.
fn names(inventory: &Inventory, block: Dependency) -> Vec<Address> {
    let addresses = match block {
        Dependency::Module(call) => inventory.evaluator.call_addresses(call),
        Dependency::Resource(id) => {
            let resource = &inventory.root[id];
            let within = |module: &String| match module.as_str() {
                "" => resource.local_address(),
                module => format!("{module}.{}", resource.local_address()),
            };
            let modules = inventory.evaluator.call_addresses(resource.call);
            modules.iter().map(within).collect()
        }
    };
    let addresses = addresses.iter().filter_map(|text| Address::parse(text));
    addresses
        .map(|address| inventory.up_to_unknown_key(&address).unwrap_or(address))
        .collect()
}

fn resource(dependency: Dependency) -> Option<tflatch_config::ResourceId> {
    match dependency {
        Dependency::Resource(id) => Some(id),
        Dependency::Module(_) => None,
    }
}

fn block_of(inventory: &Inventory, dependency: Dependency) -> Option<Address> {
    Address::parse(&dependency.address(inventory.root))
}

fn texts(addresses: &BTreeSet<Address>) -> Vec<String> {
    addresses.iter().map(Address::to_string).collect()
}
