//! Builds the access map of one root.

use std::collections::HashMap;

use tflatch_config::syntax::Expr;
use tflatch_config::{
    Call, Evaluator, Insight, Instance, Mode, Presence, Provider, ProviderId, Resource, Root,
    Setting, Value, View,
};

use crate::catalogue::gates::PERIMETER;
use crate::catalogue::{
    ClusterUse, GATES, GateKind, ProviderKind, cluster_use, is_offline, matches,
};
use crate::gate::perimeter::{Standing, standing};
use crate::{Client, Gate, Links, Route, Token};

/// Every route of one root, and the gates on them.
pub struct AccessMap<'a> {
    /// The root.
    pub root: &'a Root,
    /// Its evaluator.
    pub evaluator: &'a Evaluator<'a>,
    /// The links between its resources.
    pub links: Links<'a>,
    /// Every gate that it manages, open or closed, used or not.
    pub gates: Vec<Gate>,
    /// The backend, then providers, then data planes, then module sources.
    pub routes: Vec<Route<'a>>,
    gate_positions: HashMap<(&'static str, String), usize>,
    /// For each gate, the positions of the routes that pass it.
    passing: Vec<Vec<usize>>,
}

impl<'a> AccessMap<'a> {
    /// Maps the root that `evaluator` evaluates.
    pub fn new(evaluator: &'a Evaluator<'a>) -> Self {
        let links = Links::new(evaluator);
        let mut gates = Vec::new();
        for &kind in GATES {
            let guarded = kind
                .guards
                .iter()
                .flat_map(|guarded| links.managed(guarded));
            gates.extend(guarded.map(|guarded| Gate::read(&links, kind, guarded)));
        }
        let positions = gates
            .iter()
            .enumerate()
            .map(|(position, gate)| ((gate.kind.id, gate.guarded.address().into()), position));
        let mut map = Self {
            root: evaluator.root(),
            evaluator,
            gate_positions: positions.collect(),
            passing: vec![Vec::new(); gates.len()],
            links,
            gates,
            routes: Vec::new(),
        };
        let routes = map
            .backend()
            .into_iter()
            .chain(map.providers())
            .chain(map.data_planes())
            .chain(map.module_sources());
        map.routes = routes.collect();
        for (position, route) in map.routes.iter().enumerate() {
            route
                .gates
                .iter()
                .for_each(|&gate| map.passing[gate].push(position));
        }
        map
    }

    /// The routes of the kubernetes, helm and kubectl providers, each with its provider.
    pub fn cluster_routes(&self) -> impl Iterator<Item = (&Route<'a>, &'a Provider)> {
        self.provider_routes()
            .filter(|(route, _)| route.kind.is_cluster)
    }

    /// The routes of all providers, each with its provider.
    pub fn provider_routes(&self) -> impl Iterator<Item = (&Route<'a>, &'a Provider)> {
        self.routes
            .iter()
            .filter_map(|route| Some((route, route.provider()?)))
    }

    /// The routes that a resource's requests take: its provider's, and any to a data plane.
    pub fn routes_of(&self, resource: &Resource) -> impl Iterator<Item = &Route<'a>> {
        self.routes
            .iter()
            .filter(|route| route.users.iter().any(|user| user.id == resource.id))
    }

    /// Each gate, with the routes that pass it.
    pub fn passages(&self) -> impl Iterator<Item = (&Gate, Vec<&Route<'a>>)> {
        let routes = |positions: &Vec<usize>| {
            positions
                .iter()
                .map(|&position| &self.routes[position])
                .collect()
        };
        self.gates.iter().zip(self.passing.iter().map(routes))
    }

    /// The cluster that this root manages and a route's host or CA comes from, directly or through
    /// a data source.
    pub fn managed_cluster(&self, route: &Route<'a>) -> Option<Instance> {
        let (setting, _, cluster) = route.cluster_source(self.evaluator)?;
        let kind = GATES
            .iter()
            .find(|kind| kind.guards.contains(&cluster.resource))?;
        self.links.targets(&setting.value, kind).into_iter().next()
    }

    /// The kinds of gate that this root has any of.
    fn kinds(&self) -> impl Iterator<Item = &'static GateKind> {
        GATES.iter().copied().filter(|kind| {
            kind.guards
                .iter()
                .any(|guarded| !self.links.declared(guarded).is_empty())
        })
    }

    fn gates_at(&self, endpoint: &Setting, kind: &'static GateKind) -> Vec<usize> {
        if endpoint
            .value
            .origins()
            .iter()
            .any(|origin| kind.side_doors.contains(&origin.attribute()))
        {
            return Vec::new();
        }
        let targets = self.links.targets(&endpoint.value, kind).into_iter();
        targets
            .filter_map(|target| {
                self.gate_positions
                    .get(&(kind.id, target.address().into()))
                    .copied()
            })
            .collect()
    }

    fn pass_gates(&self, route: &mut Route, is_on_its_way: impl Fn(&GateKind) -> bool) {
        let kinds = self.kinds().filter(|kind| is_on_its_way(kind));
        route.gates = kinds
            .flat_map(|kind| {
                route
                    .endpoint
                    .iter()
                    .flat_map(move |endpoint| self.gates_at(endpoint, kind))
            })
            .collect();
    }

    fn backend(&self) -> Option<Route<'a>> {
        let (kind, block) = self.root.backend()?;
        let mut route = Route::new(
            Client::Backend(kind),
            block.header.clone(),
            kind,
            self.evaluator.backend(),
        );
        self.pass_gates(&mut route, |gate| gate.backend == Some(kind));
        if let Some(name) = route.endpoint.as_ref().filter(|_| kind == "gcs") {
            let around = self.perimeter_of_bucket(&name.value);
            (route.gates, route.proviso) = around
                .map(|around| (around.gates, around.proviso))
                .unwrap_or_default();
        }
        Some(route)
    }

    /// The route to a bucket that this root manages inside a service perimeter.
    fn perimeter_of_bucket(&self, name: &Value) -> Option<Route<'a>> {
        let is_named = |bucket: &Instance| {
            let own = self.evaluator.view(bucket).get("name");
            own.is_some_and(|own| own.value.same_as(name))
        };
        let buckets = self.links.managed("google_storage_bucket");
        let bucket = buckets.into_iter().find(is_named)?;
        let mut routes = self.inside_perimeters().into_iter();
        routes.find(|route| matches!(&route.client, Client::DataPlane(inner) if *inner == bucket))
    }

    fn providers(&self) -> Vec<Route<'a>> {
        let mut users: HashMap<ProviderId, Vec<&Resource>> = HashMap::new();
        for resource in self
            .root
            .resources()
            .iter()
            .filter(|resource| !is_offline(resource))
        {
            users.entry(resource.provider).or_default().push(resource);
        }
        let unread: Vec<&Call> = self
            .root
            .calls()
            .iter()
            .filter(|call| call.insight == Insight::Unread && self.evaluator.is_called(call.id))
            .collect();

        let route = |provider: &'a Provider| {
            let mut users = users.remove(&provider.id).unwrap_or_default();
            users.retain(|user| !self.evaluator.instances(user).is_empty());
            let block = self.evaluator.provider(provider);
            let place = block
                .as_ref()
                .map(View::place)
                .or_else(|| Some(users.first()?.place.clone()))?;
            let mut route = Route::new(Client::Provider(provider), place, &provider.kind, block);
            route.tokens = Token::all_in(self.evaluator, provider);
            route.users = users;
            route.unread_users = unread
                .iter()
                .copied()
                .filter(|call| self.may_use(call, provider))
                .collect();
            self.pass_gates(&mut route, |gate| gate.providers.contains(&&*provider.kind));
            Some(route)
        };
        self.root
            .providers()
            .iter()
            .filter(|provider| &*provider.kind != "terraform")
            .filter_map(route)
            .collect()
    }

    /// A module that cannot be seen inherits default configurations, and gets the aliases passed.
    fn may_use(&self, call: &Call, provider: &Provider) -> bool {
        if ProviderKind::of(&provider.kind).is_cluster && cluster_use(call) == ClusterUse::Never {
            return false;
        }
        let is_below = self
            .root
            .lineage(call.id)
            .any(|outer| outer.id == provider.call);
        let mut passed = self
            .root
            .lineage(call.id)
            .filter_map(|call| call.block.as_ref()?.body.expr("providers"))
            .flat_map(Expr::items);
        is_below
            && provider
                .alias
                .as_deref()
                .is_none_or(|alias| passed.any(|(_, outer)| outer.words().get(1) == Some(&alias)))
    }

    fn data_planes(&self) -> Vec<Route<'a>> {
        let mut routes = Vec::new();
        for kind in self.kinds() {
            for resource in self.root.resources() {
                let user = kind
                    .users
                    .iter()
                    .find(|user| matches(user.kind, resource.kind()));
                // Reading a bucket's name back makes a request that no policy refuses.
                let Some(user) = user.filter(|_| {
                    !(resource.mode == Mode::Data && kind.guards.contains(&resource.kind()))
                }) else {
                    continue;
                };
                for instance in self.evaluator.instances(resource) {
                    let view = self.evaluator.view(&instance);
                    let mut arguments = user.through.iter().flat_map(|path| view.settings_at(path));
                    let found = arguments.find_map(|argument| {
                        Some((self.gates_at(&argument, kind), argument))
                            .filter(|(gates, _)| !gates.is_empty())
                    });
                    routes.extend(found.map(|(gates, argument)| Route {
                        endpoint: Some(argument),
                        gates,
                        ..self.data_plane(instance)
                    }));
                }
            }
        }
        routes.extend(self.inside_perimeters());
        routes
    }

    fn data_plane(&self, instance: Instance) -> Route<'a> {
        let resource = self.links.resource(&instance);
        Route {
            users: vec![resource],
            proviso: (instance.presence() == Presence::Likely)
                .then(|| format!("{resource} has any instance")),
            ..Route::new(
                Client::DataPlane(instance),
                resource.place.clone(),
                "",
                None,
            )
        }
    }

    fn inside_perimeters(&self) -> Vec<Route<'a>> {
        let mut routes = Vec::new();
        for (position, gate) in self
            .gates
            .iter()
            .enumerate()
            .filter(|(_, gate)| *gate.kind == PERIMETER)
        {
            for instance in self
                .root
                .resources()
                .iter()
                .flat_map(|resource| self.evaluator.instances(resource))
            {
                let proviso = match standing(&self.links, &gate.guarded, &instance) {
                    Standing::Outside => continue,
                    Standing::Inside => None,
                    Standing::InsideIfListed => Some("the perimeter lists their project".into()),
                };
                routes.push(Route {
                    gates: vec![position],
                    proviso,
                    ..self.data_plane(instance)
                });
            }
        }
        routes
    }

    fn module_sources(&self) -> Vec<Route<'a>> {
        let route = |call: &'a Call| {
            let place = self.root.place(call.id, &call.remote_source()?.span);
            Some(Route::new(Client::ModuleSource(call), place, "", None))
        };
        self.root.calls().iter().filter_map(route).collect()
    }
}
