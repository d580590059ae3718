//! What a provider needs besides its settings. Terraform orders these only in an apply, and a
//! provider already connects during the plan.

use std::collections::BTreeSet;

use tflatch_access::Route;
use tflatch_catalog::services::{aws_eks, kubernetes};
use tflatch_catalog::{AccessGrant, ClusterKind};
use tflatch_config::syntax::Target;
use tflatch_config::{CallId, Dependency, Mode, Resource, ResourceId, Root, View};

use super::resource;
use crate::inventory::Inventory;

/// The cloud's resources that may give a provider access to its cluster.
pub(super) fn grants(
    inventory: &Inventory,
    route: &Route,
    settings: &[Dependency],
) -> BTreeSet<ResourceId> {
    let (map, root) = (inventory.map, inventory.root);
    if !route.kind.is_cluster() {
        return BTreeSet::new();
    }
    let kind_of = |id: ResourceId| ClusterKind::of(root[id].kind());
    let named = map.managed_cluster(route).map(|cluster| cluster.resource());
    let managed = settings.iter().filter_map(|&block| resource(block));
    let own: Vec<_> = (managed.chain(named))
        .filter(|&id| kind_of(id).is_some())
        .collect();
    let read = route.cluster_source(map.evaluator).map(|(_, _, kind)| kind);
    let kinds = own.iter().filter_map(|&id| kind_of(id)).chain(read);

    let is_for_cluster = |grant: &AccessGrant, candidate: &Resource| {
        let mut clusters = inventory.reach.included_by([candidate.id]);
        clusters.retain(|&id| root[id].mode == Mode::Managed && kind_of(id).is_some());
        let is_on_own = own.iter().any(|id| clusters.contains(id));
        let has_role = |(argument, start)| {
            views(inventory, candidate).any(|view| match view.text(argument) {
                Some(role) => role.starts_with::<&str>(start),
                None => is_on_own,
            })
        };
        (is_on_own || clusters.is_empty()) && grant.role.is_none_or(has_role)
    };
    let mut found = BTreeSet::new();
    for grant in kinds.flat_map(|kind| kind.grants) {
        let candidates = (grant.resources.iter()).flat_map(|kind| map.links.declared(kind));
        let grants = candidates.filter(|candidate| is_for_cluster(grant, candidate));
        found.extend(grants.map(|grant| grant.id));
    }
    found
}

/// The managed resources that a provider's resources, and the modules around them, name in
/// `depends_on`.
pub(super) fn depended_on(root: &Root, route: &Route) -> BTreeSet<ResourceId> {
    let calls: BTreeSet<CallId> = (route.users.iter())
        .flat_map(|user| root.call_chain(user.call).map(|call| call.id))
        .collect();
    let calls =
        (calls.into_iter()).filter_map(|call| root[call].parent.zip(root[call].block.as_ref()));
    let mut found = BTreeSet::new();
    for (call, block) in (route.users.iter().map(|user| (user.call, &user.block))).chain(calls) {
        for reference in block.depends_on() {
            match reference.target {
                Target::Resource(mode, kind, name) => {
                    found.extend(root.resource(call, mode, kind, name).map(|named| named.id));
                }
                Target::Call(name, _) => {
                    let callee = root[call].children.get(name);
                    let within = root.resources().iter().filter(|one| {
                        root.call_chain(one.call)
                            .any(|around| Some(&around.id) == callee)
                    });
                    found.extend(within.map(|one| one.id));
                }
                _ => {}
            }
        }
    }
    found.retain(|&id| root[id].mode == Mode::Managed);
    found
}

/// What has to be applied inside a cluster first: the charts that a manifest depends on, which may
/// define its kind, and `aws-auth` if another identity than its writer's connects.
pub(super) fn in_cluster(inventory: &Inventory) -> BTreeSet<ResourceId> {
    let (map, root) = (inventory.map, inventory.root);
    let manifests = map.links.declared(kubernetes::MANIFEST).iter();
    let before = inventory.reach.included_by(manifests.map(|one| one.id));
    let charts = (before.into_iter()).filter(|&id| root[id].manages(kubernetes::HELM_RELEASE));

    let is_auth_map = |candidate: &Resource| {
        let mut names =
            views(inventory, candidate).flat_map(|view| view.settings_at("metadata.name"));
        names.any(|name| name.value.text() == Some(aws_eks::AUTH_MAP))
    };
    let admits_another = |candidate: &Resource| {
        let writer = map.provider_route(candidate.provider).map(identity);
        let mut used = map.cluster_routes().filter(|(route, _)| !route.is_idle());
        used.any(|(route, _)| Some(identity(route)) != writer)
    };
    let auth_maps = (aws_eks::AUTH_MAP_RESOURCES.iter())
        .flat_map(|kind| map.links.declared(kind))
        .filter(|candidate| is_auth_map(candidate) && admits_another(candidate));
    charts.chain(auth_maps.map(|one| one.id)).collect()
}

/// Equal for two providers that get their credentials in the same way.
fn identity<'r>(route: &'r Route) -> (Vec<&'r str>, Vec<ResourceId>) {
    let origins = (route.credentials.iter()).flat_map(|setting| setting.value.origins());
    let sources = origins.filter_map(|origin| Some(origin.instance()?.resource()));
    let flags = aws_eks::PLUGIN_IDENTITY.iter();
    let values = flags.filter_map(|(_, flags, _)| route.exec.as_ref()?.flag(flags));
    (values.collect(), sources.collect())
}

fn views<'a>(inventory: &Inventory<'a>, resource: &Resource) -> impl Iterator<Item = View<'a>> {
    let evaluator = inventory.map.evaluator;
    let instances = evaluator.instances(resource).into_iter();
    instances.map(move |instance| evaluator.view(&instance))
}
