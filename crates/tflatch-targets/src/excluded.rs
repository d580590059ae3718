//! What is left out: the exclusions, and all that depends on them.
//!
//! Terraform's graph joins blocks, not instances. So to exclude one instance of a block leaves out
//! every instance of the blocks that depend on it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;
use tflatch_config::{CallId, Mode, Vertex};

use crate::address::Address;
use crate::inventory::{Block, Inventory, Object};
use crate::{Error, LeftOut};

/// An address that was given, or that is behind a firewall that blocks the runner.
pub(crate) struct Exclusion {
    pub(crate) address: Address,
    pub(crate) reason: String,
}

#[derive(Default)]
pub(crate) struct Excluded {
    pub(crate) exclusions: Vec<Exclusion>,
    /// The blocks that are left out whole, by position, with why.
    blocks: BTreeMap<usize, String>,
    /// The same for orphans.
    orphans: BTreeMap<usize, String>,
    /// The blocks that are left out whole because excluding one instance would not protect it.
    widened: BTreeSet<Address>,
    /// The addresses, without keys, that contain a left-out block and so cannot be targets.
    untargetable: HashSet<Address>,
    /// The exclusions and the orphans that are left out, by the name of their first step.
    by_first_step: HashMap<String, Vec<Address>>,
}

impl Excluded {
    pub(crate) fn new(inventory: &Inventory, exclusions: Vec<Exclusion>) -> Self {
        let mut excluded = Self {
            exclusions: (exclusions.into_iter())
                .unique_by(|exclusion| exclusion.address.clone())
                .collect(),
            ..Self::default()
        };
        let mut sources = excluded.add_exclusions(inventory);
        // Orphans and modules that are not fetched add edges that the graph does not have.
        let dependents = loop {
            let dependents = inventory
                .reach
                .dependents(sources.iter().copied(), |_| true);
            let reached: HashMap<Vertex, Vertex> = dependents.into_iter().collect();
            let more = excluded.add_dependents(inventory, &reached);
            let known = sources.len();
            sources = sources.into_iter().chain(more).unique().collect();
            if sources.len() == known {
                break reached;
            }
        };
        excluded.index_untargetable(inventory, &dependents);
        excluded
    }

    /// Leaves out what the exclusions name, and returns the graph nodes that contain any of it.
    fn add_exclusions(&mut self, inventory: &Inventory) -> Vec<Vertex> {
        let mut sources = Vec::new();
        for Exclusion { address, reason } in &self.exclusions {
            let around = inventory.enclosing_block(address);
            for &position in inventory
                .blocks_within(address)
                .iter()
                .chain(&around)
                .unique()
            {
                let block = &inventory.blocks[position];
                sources.push(block.part);
                let whole = if address.contains(&block.address) {
                    Some(reason.clone())
                } else if is_destroyed_anyway(inventory, block, address) {
                    self.widened.insert(block.address.clone());
                    Some(format!(
                        "has an instance in {address}, which any plan of it would destroy"
                    ))
                } else {
                    None
                };
                self.blocks.extend(whole.map(|reason| (position, reason)));
            }
            let named = inventory.orphans();
            let named = named.filter(|(_, orphan)| address.contains(&orphan.address));
            self.orphans
                .extend(named.map(|(position, _)| (position, reason.clone())));
        }
        sources
    }

    /// Leaves out the blocks and orphans that were reached, and returns more nodes to search from.
    fn add_dependents(
        &mut self,
        inventory: &Inventory,
        reached: &HashMap<Vertex, Vertex>,
    ) -> Vec<Vertex> {
        let because = |part: Vertex| Some(depends_on(inventory, *reached.get(&part)?, reached));
        let mut more = Vec::new();
        for (position, block) in inventory.blocks.iter().enumerate() {
            let by_provider = || {
                let mut routes = inventory.map.provider_routes();
                let (_, provider) = routes.find(|(route, provider)| {
                    let mut users = route.unread_users.iter();
                    reached.contains_key(&Vertex::Provider(provider.id))
                        && users.any(|call| Vertex::Module(call.id) == block.part)
                })?;
                let reason = because(Vertex::Provider(provider.id))?;
                Some(format!(
                    "is not fetched and may use {provider}, which {reason}"
                ))
            };
            let reason = match block.part {
                Vertex::Module(_) => because(block.part).or_else(by_provider),
                _ => because(block.part),
            };
            if let Some(reason) = reason {
                self.blocks.entry(position).or_insert(reason);
                more.extend(Some(block.part).filter(|part| !reached.contains_key(part)));
            }
        }
        for (position, orphan) in inventory.orphans() {
            let call = inventory
                .call_of(orphan)
                .filter(|&call| call != CallId::ROOT);
            let provider = inventory.provider_of(orphan).map(Vertex::Provider);
            let reason = (provider.filter(|provider| reached.contains_key(provider)))
                .map(|provider| depends_on(inventory, provider, reached))
                .or_else(|| because(Vertex::Expand(call?)));
            if let Some(reason) = reason {
                self.orphans.entry(position).or_insert(reason);
            }
            if self.orphans.contains_key(&position) {
                more.extend(call.map(Vertex::Module));
            }
        }
        more
    }

    fn index_untargetable(&mut self, inventory: &Inventory, reached: &HashMap<Vertex, Vertex>) {
        let blocks = self.blocks.keys();
        let blocks = blocks.map(|&position| inventory.blocks[position].address.clone());
        // A target on such a module would include the data sources in its checks, and all that those need.
        let checking = (inventory.root.calls().iter())
            .filter(|call| {
                call.module.reads_in_checks && reached.contains_key(&Vertex::Module(call.id))
            })
            .filter_map(|call| Address::parse(&call.address));
        for address in blocks.chain(checking) {
            self.untargetable.extend(address.enclosing());
        }
        let orphans = self.orphans.keys();
        let orphans = orphans.map(|&position| &inventory.objects[position].address);
        for address in self
            .exclusions
            .iter()
            .map(|one| &one.address)
            .chain(orphans)
        {
            let first = self.by_first_step.entry(address.0[0].name.clone());
            first.or_default().push(address.clone());
        }
    }

    pub(crate) fn has_block(&self, position: usize) -> bool {
        self.blocks.contains_key(&position)
    }

    /// Whether a `-target` on an address includes nothing that is left out.
    pub(crate) fn allows(&self, target: &Address) -> bool {
        let mut left_out = self
            .by_first_step
            .get(&target.0[0].name)
            .into_iter()
            .flatten();
        !self.untargetable.contains(&target.without_keys())
            && !left_out.any(|one| one.overlaps(target))
    }

    /// Whether an exclusion names an address, or something that contains it.
    pub(crate) fn excludes(&self, address: &Address) -> bool {
        let mut exclusions = self.exclusions.iter();
        exclusions.any(|exclusion| exclusion.address.contains(address))
    }

    /// Whether an object is left out by name or with its block.
    pub(crate) fn has_object(&self, position: usize, object: &Object) -> bool {
        self.orphans.contains_key(&position)
            || object.block.is_some_and(|block| self.has_block(block))
            || !self.allows(&object.address)
    }

    /// Refuses to leave out a module that is not fetched, unless it is `named` as a whole. Its
    /// files decide how much of it has to go.
    pub(crate) fn require_modules(
        &self,
        inventory: &Inventory,
        named: &[Address],
    ) -> Result<(), Error> {
        let unread = inventory.blocks.iter().find(|block| {
            matches!(block.part, Vertex::Module(_))
                && !self.allows(&block.address)
                && !named.iter().any(|named| named.contains(&block.address))
        });
        unread.map_or(Ok(()), |block| {
            Err(Error::Unfetched(block.address.to_string()))
        })
    }

    /// The addresses for OpenTofu's `-exclude`. Given the exclusions alone, it would destroy what
    /// they name in a module instance that is gone, and miss instances where a module has no key.
    pub(crate) fn for_exclude(&self, inventory: &Inventory) -> Result<Vec<String>, Error> {
        let given = || self.exclusions.iter().map(|one| &one.address);
        let blocks = inventory.blocks.iter().enumerate();
        let kept = blocks.filter_map(|(at, block)| (!self.has_block(at)).then_some(block));
        for block in kept.clone() {
            let may_miss = |module: &&Address| {
                let depth = module.0.len();
                let is_stored = |one: &Address| module.contains(one) && self.excludes(one);
                let has_no_key = |one: &Address| {
                    one.overlaps(&block.address)
                        && one.0.len() > depth
                        && one.0[..depth].iter().any(|step| step.key.is_none())
                };
                depth < block.address.0.len()
                    && (block.instances.iter().any(is_stored) || given().any(has_no_key))
            };
            if let Some(module) = block.unknown.iter().find(may_miss) {
                return Err(crate::keys::unknown(inventory, module));
            }
        }
        let orphans = inventory.orphans().map(|(_, orphan)| &orphan.address);
        let missed = (kept.flat_map(|block| &block.instances).chain(orphans))
            .filter(|one| self.excludes(one) && !given().any(|given| given.matches_instance(one)));
        let all = given().chain(&self.widened).chain(missed);
        Ok(all.unique().map(Address::to_string).collect())
    }

    pub(crate) fn report(&self, inventory: &Inventory) -> Vec<LeftOut> {
        let line = |address: &Address, reason: &str| LeftOut {
            address: address.to_string(),
            reason: reason.into(),
        };
        let blocks = self.blocks.iter();
        let blocks =
            blocks.map(|(&position, why)| (&inventory.blocks[position].address, why.clone()));
        let orphans = self.orphans.iter().map(|(&position, why)| {
            let why = format!("is only in the state, and {why}");
            (&inventory.objects[position].address, why)
        });
        let followers = blocks
            .chain(orphans)
            .filter(|(address, _)| !self.excludes(address));
        let exclusions = self.exclusions.iter();
        (exclusions.map(|one| line(&one.address, &one.reason)))
            .chain(followers.map(|(address, why)| line(address, &why)))
            .collect()
    }
}

/// Naming only a provider would explain little, so the reason adds what the provider depends on.
fn depends_on(inventory: &Inventory, part: Vertex, reached: &HashMap<Vertex, Vertex>) -> String {
    let address = part.address(inventory.root);
    match (part, reached.get(&part)) {
        (Vertex::Provider(_), Some(further)) => {
            let further = further.address(inventory.root);
            format!("uses {address}, which depends on {further}")
        }
        _ => format!("depends on {address}"),
    }
}

/// A block that is planned at all destroys its objects in the module instances that are gone,
/// whatever keys the `-target` or `-exclude` has.
fn is_destroyed_anyway(inventory: &Inventory, block: &Block, excluded: &Address) -> bool {
    let Vertex::Resource(id) = block.part else {
        return false;
    };
    let call = inventory.root[id].call;
    if call == CallId::ROOT || inventory.root[id].mode != Mode::Managed || !excluded.has_keys() {
        return false;
    }
    let modules = inventory.evaluator.call_addresses(call);
    let modules = modules.iter().filter_map(|module| Address::parse(module));
    let modules = modules
        .map(|module| inventory.up_to_unknown_key(&module).unwrap_or(module))
        .collect_vec();
    let mut named = block
        .instances
        .iter()
        .filter(|instance| excluded.contains(instance));
    named.any(|instance| !modules.iter().any(|module| module.contains(instance)))
}
