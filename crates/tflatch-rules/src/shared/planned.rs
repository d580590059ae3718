//! A firewall before and after a plan, as it would be had the plan been made with no lease.

use tflatch_access::{Callers, Closed, Firewall, FirewallState};
use tflatch_catalog::AllowList;
use tflatch_config::plan::ResourceChange;
use tflatch_config::{Evaluator, Instance, Plan, Value};

use crate::check::Check;

/// The firewall before the plan and after it, without the rules of leases.
pub(crate) fn planned(check: &Check, plan: &Plan, firewall: &Firewall) -> [Firewall; 2] {
    let mut sides = [ResourceChange::before, ResourceChange::after]
        .map(|side| on_side(check, plan, firewall, side));
    let leased = leased(check, plan, firewall, &sides);
    for side in &mut sides {
        if let FirewallState::Closed(closed) = &mut side.state {
            closed
                .allowed
                .retain(|entry| !leased.contains(&entry.callers));
        }
    }
    sides
}

fn on_side(
    check: &Check,
    plan: &Plan,
    firewall: &Firewall,
    side: fn(&ResourceChange) -> Value,
) -> Firewall {
    let evaluator = check.map.evaluator;
    let values = |instance: &Instance| match plan.change(instance.address()).map(side) {
        Some(values) if values.is_null() => None,
        Some(values) => Some(evaluator.view(instance).with_values(values)),
        None => Some(evaluator.view(instance)),
    };
    firewall.with_values(&check.map.links, &values)
}

/// The single IP addresses that the plan leaves on the list, and that the configuration is known
/// not to declare. Plan JSON does not show the override file that put them there.
fn leased(
    check: &Check,
    plan: &Plan,
    firewall: &Firewall,
    [before, after]: &[Firewall; 2],
) -> Vec<Callers> {
    let is_single = |entry: &&Callers| matches!(entry, Callers::Addresses(range) if range.start() == range.end() && range.start().is_ipv4());
    let mut found: Vec<_> = callers(after.closed())
        .filter(is_single)
        .filter(|entry| !callers(firewall.closed()).any(|own| own == *entry))
        .cloned()
        .collect();
    // Such a list is kept by hand, so its undeclared entries last.
    let is_ignored = |list: &AllowList| {
        let owner = firewall
            .closed()
            .map(|closed| check.map.links.resource(&closed.by));
        owner.is_some_and(|owner| owner.kind() == list.resource && owner.ignores(list.path))
    };
    if found.is_empty()
        || firewall
            .kind
            .lease
            .is_none_or(|kind| kind.lists.iter().any(is_ignored))
    {
        return Vec::new();
    }
    // The plan has what data sources and other resources put on the list.
    let informed = Evaluator::new(check.map.root).with_plan(plan);
    let declared = firewall.with_values(&check.map.links, &|instance| {
        let instances = informed.instances(check.map.links.resource(instance));
        let same = instances
            .iter()
            .find(|same| same.address() == instance.address());
        Some(same.map_or_else(
            || check.map.evaluator.view(instance),
            |same| informed.view(same),
        ))
    });
    let is_undetermined = |entry: &Callers| matches!(entry, Callers::Undetermined(_));
    if declared.closed().is_none() || callers(declared.closed()).any(is_undetermined) {
        return Vec::new();
    }
    found.retain(|entry| !callers(declared.closed()).any(|own| own == entry));
    // A resource that the plan changes may supply an IP address that is new.
    let pending = || plan.changes().iter().filter(|change| change.is_pending());
    let is_changing = |entry: &Callers| matches!(entry, Callers::Others(source) if pending().any(|change| source.starts_with(&change.address)));
    if callers(firewall.closed()).any(is_changing) {
        found.retain(|entry| callers(before.closed()).any(|old| old == entry));
    }
    found
}

fn callers(closed: Option<&Closed>) -> impl Iterator<Item = &Callers> {
    let entries = closed.into_iter().flat_map(|closed| &closed.allowed);
    entries.map(|entry| &entry.callers)
}
