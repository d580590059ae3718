//! Refuses an apply that would block this machine halfway, where no lease can prevent that.

use tflatch_access::{Callers, Firewall, RunnerAccess};
use tflatch_catalog::{AllowList, LeaseApi};
use tflatch_config::Plan;
use tflatch_config::plan::ResourceChange;
use tflatch_targets::is_within;

use super::Session;
use crate::inventory::{Configured, Inventory, Object, list_of};
use crate::overrides::writes_list;
use crate::{Action, Error, FirewallTarget, Result, RootContext};

/// What an apply does to one firewall that it leaves closed.
struct Change<'a> {
    before: Firewall,
    after: Firewall,
    /// The resource whose setting closes it.
    owner: Option<Object<'a>>,
    /// That resource's list, if a lease knows it.
    list: Option<&'static AllowList>,
    /// Whether this machine has access through the cloud's list as it is now.
    is_on_list: bool,
}

impl Change<'_> {
    fn closes(&self) -> bool {
        self.before.closed().is_none()
    }

    fn turns_private(&self) -> bool {
        is_private(&self.after) && !is_private(&self.before)
    }

    fn drops_a_range(&self) -> bool {
        ranges(&self.before).any(|old| ranges(&self.after).all(|new| new != old))
    }

    /// Whether a saved plan may take someone's access away.
    fn restricts_by(&self, plan: &Plan) -> bool {
        let replaces_list = |(owner, list): (&Object, &AllowList)| {
            // A security group is edited rule by rule, so its plan never touches a later rule.
            let is_whole =
                list_of(list.resource).is_some_and(|(kind, _)| kind.api != LeaseApi::SecurityGroup);
            is_whole
                && plan
                    .change(&owner.address)
                    .is_some_and(|change| writes_list(change, list.path))
        };
        self.turns_private()
            || self.closes()
            || self.drops_a_range()
            || (self.is_on_list
                && self
                    .owner
                    .as_ref()
                    .zip(self.list)
                    .is_some_and(replaces_list))
    }

    /// The same for the configuration. `is_joined` says that an override file lists this machine.
    fn restricts(&self, is_joined: bool) -> bool {
        let owner = self.owner.as_ref();
        if owner.is_some_and(|owner| owner.ignores_more_than(self.list)) {
            return false;
        }
        let sets_list = owner
            .zip(self.list)
            .is_none_or(|(owner, list)| owner.sets(list));
        let shrinks = sets_list && (self.is_on_list || self.drops_a_range());
        self.turns_private() || (!is_joined && (self.closes() || shrinks))
    }
}

impl Session<'_> {
    /// Refuses an apply that would block this machine from its own state, or from a change that
    /// comes after the firewall's. `joined` are the firewalls that will list this machine.
    pub(super) fn refuse_self_block(
        &mut self,
        root: &RootContext,
        joined: &[FirewallTarget],
    ) -> Result<()> {
        if root.call.action != Action::Apply
            || self.options.force
            || self.options.has_tunnel
            || self.options.runner.inside
        {
            return Ok(());
        }
        let may_matter = |firewall: &Firewall| {
            let backend = root.configuration.backend().map(|(kind, _)| kind);
            let may_hold_state = backend.is_some_and(|kind| firewall.kind.backend == Some(kind));
            root.plan.is_some()
                || (may_hold_state && firewall.closed().is_some() && root.call.applies_all)
        };
        // Most applies end here, and never read the state.
        if root.call.saved_plan.is_some() != root.plan.is_some()
            || Inventory::without_backend(root)
                .configured(may_matter)
                .is_empty()
        {
            return Ok(());
        }
        let inventory = Inventory::of(root);
        for configured in inventory.configured(may_matter) {
            let is_joined = joined.iter().any(|target| configured.is(target));
            let is_pending = |plan: &Plan| {
                let mut changes = configured
                    .users
                    .iter()
                    .flat_map(|user| plan.changes_of(&user.to_string()));
                changes.any(ResourceChange::is_pending)
            };
            let is_needed = configured.is_backend
                || (self.found.may_write && root.plan.is_some_and(is_pending));
            if is_needed && self.would_block(&inventory, &configured, root.plan, is_joined) {
                return Err(Error::Refused(
                    self.refusal(&configured, root.plan.is_some()),
                ));
            }
        }
        Ok(())
    }

    fn would_block(
        &mut self,
        inventory: &Inventory,
        configured: &Configured,
        plan: Option<&Plan>,
        is_joined: bool,
    ) -> bool {
        let (links, firewall) = (&inventory.map.links, &configured.firewall);
        let after = plan.map_or_else(|| firewall.clone(), |plan| inventory.after(firewall, plan));
        let Some(closed) = after.closed() else {
            return false;
        };
        let is_excluded = |excluded: &String| {
            [&closed.by, &firewall.resource]
                .iter()
                .any(|instance| is_within(instance.address(), excluded))
        };
        if plan.is_none() && self.options.excluded.iter().any(is_excluded) {
            return false;
        }
        let owner = inventory.object_at(closed.by.address());
        let mut listed = self.found.leased.iter().chain(&self.found.existing);
        let change = Change {
            before: inventory.before(firewall),
            list: owner
                .as_ref()
                .and_then(|owner| Some(list_of(owner.resource.kind())?.1)),
            is_on_list: listed.any(|(target, _)| configured.is(target)),
            after,
            owner,
        };
        let restricts = match plan {
            Some(plan) => change.restricts_by(plan),
            None => configured.is_stored && inventory.knows_state() && change.restricts(is_joined),
        };
        if !restricts {
            return false;
        }
        // A list that the configuration leaves alone keeps what the cloud has on it.
        let unset = change
            .owner
            .as_ref()
            .zip(change.list)
            .filter(|(owner, list)| plan.is_none() && !owner.sets(list));
        let has_ranges = unset.is_some()
            || ranges(&change.before)
                .chain(ranges(&change.after))
                .next()
                .is_some();
        let needs_ip = has_ranges && !self.options.runner.is_known();
        let ip = if needs_ip {
            self.ip().ok()
        } else {
            self.options.ip
        };
        if !change.turns_private()
            && unset
                .zip(ip)
                .is_some_and(|((owner, _), ip)| owner.has_stored(ip))
        {
            return false;
        }
        // The state has what the list takes from other resources.
        let declared = configured
            .target
            .as_ref()
            .filter(|_| plan.is_none() && !change.turns_private())
            .map(|target| inventory.declared(target));
        if declared.is_some_and(|declared| {
            !declared.unknown_in.is_empty() || ip.is_some_and(|ip| declared.allows(ip))
        }) {
            return false;
        }
        let runner = self.runner_at(ip);
        let has_access = change.is_on_list || change.before.access(links, &runner).is_allowed();
        match change.after.access(links, &runner) {
            RunnerAccess::ProbablyInside(_) => change.is_on_list && !is_private(&change.after),
            RunnerAccess::BlockedUnless(..) if configured.target.is_none() => {
                has_access && change.closes()
            }
            RunnerAccess::BlockedUnless(..) => {
                has_access && (configured.is_backend || change.is_on_list)
            }
            access => has_access && access.is_blocked(),
        }
    }

    fn refusal(&self, configured: &Configured, is_saved: bool) -> String {
        let machine = self
            .options
            .ip
            .map_or("this machine".into(), |ip| ip.to_string());
        let harm = if configured.is_backend {
            "so Terraform could not save its state or release its lock"
        } else {
            "before the changes behind that firewall are made"
        };
        let can_lease = configured.target.is_some() && !is_private(&configured.firewall);
        let remedy = match (can_lease, is_saved, self.found.may_write) {
            (true, true, _) => {
                "plan and apply from one IP address, both with `tflatch run --open auto`".into()
            }
            (true, false, false) => "run it with `tflatch run --open auto`".into(),
            (true, false, true) => configured.firewall.remedy(),
            (false, ..) => {
                "allow this machine in the configuration, or run from inside the network".to_owned()
            }
        };
        format!(
            "the apply was not started: it would block {machine} at the {} of {}, {harm}; {remedy}, or pass --force",
            configured.firewall.kind.noun(),
            configured.firewall.resource
        )
    }
}

fn is_private(firewall: &Firewall) -> bool {
    firewall.closed().is_some_and(|closed| closed.is_private)
}

fn ranges(firewall: &Firewall) -> impl Iterator<Item = &Callers> {
    let entries = firewall
        .closed()
        .into_iter()
        .flat_map(|closed| &closed.allowed);
    entries
        .map(|entry| &entry.callers)
        .filter(|callers| matches!(callers, Callers::Addresses(_)))
}
