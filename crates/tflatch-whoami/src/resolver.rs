//! Selects a route's credential, following the data sources that its arguments come from.

use tflatch_access::{AccessMap, Client, Links, Route};
use tflatch_auth::{Block, Issuer, Machine, Selection, Setting, vault};
use tflatch_catalog::ClusterKind;
use tflatch_catalog::services::{aws_eks, google_gke};
use tflatch_config::{Evaluator, Instance, Mode, Origin, Resource};

use crate::backend::BackendSettings;
use crate::blocks::{Arguments, Blocks, Known};
use crate::chain::Chain;
use crate::target::{ManagedCluster, Target};

/// Terraform refuses providers that supply each other's tokens in a cycle, but tflatch may meet them.
const MAX_DEPTH: usize = 4;

pub(crate) struct Resolver<'a> {
    pub(crate) map: &'a AccessMap<'a>,
    pub(crate) machine: &'a Machine,
    known: Known<'a>,
    /// An evaluator that has the values in `known`.
    informed: Option<Evaluator<'a>>,
}

impl<'a> Resolver<'a> {
    pub(crate) fn new(map: &'a AccessMap<'a>, known: Known<'a>, machine: &'a Machine) -> Self {
        let informed = match known {
            Known::State(values) | Known::Plan(values) => {
                Some(Evaluator::new(map.root).with_plan(values))
            }
            Known::Nothing => None,
        };
        Self {
            map,
            machine,
            known,
            informed,
        }
    }

    /// The evaluator that has the values of the state or the plan, if there is either.
    pub(crate) fn informed(&self) -> Option<&Evaluator<'a>> {
        self.informed.as_ref()
    }

    pub(crate) fn blocks(&self) -> Blocks<'_> {
        Blocks {
            plain: self.map.evaluator,
            informed: self.informed.as_ref().unwrap_or(self.map.evaluator),
            known: self.known,
        }
    }

    /// The block that a route takes its credential from.
    pub(crate) fn arguments(&self, route: &Route) -> Arguments {
        let (root, blocks) = (self.map.root, self.blocks());
        match &route.client {
            Client::Provider(provider) => blocks.of_provider(provider),
            Client::DataPlane(user) => blocks.of_provider(&root[root[user.resource()].provider]),
            Client::Backend(kind) => {
                let written = blocks.of_backend();
                let settings = BackendSettings::new(kind, Some(written.block), self.machine);
                let block = settings.current().unwrap_or_default();
                Arguments { block, ..written }
            }
            Client::ModuleSource(_) => Arguments::default(),
        }
    }

    pub(crate) fn select(&self, route: &Route, chain: Chain, block: &Block) -> Selection<Target> {
        self.select_at(route, chain, block, 0)
    }

    fn select_at(
        &self,
        route: &Route,
        chain: Chain,
        block: &Block,
        depth: usize,
    ) -> Selection<Target> {
        let mut selection = chain.select(block, self.machine);
        match &mut selection.credential {
            Ok(Target::Google(google, _)) => {
                google.issuer = self.issuer(route, depth).map(Box::new);
            }
            Ok(Target::Cluster(cluster)) => {
                let token = cluster.connection.user.token.as_ref();
                if token.is_some_and(Setting::is_pending) {
                    cluster.issuer = self.issuer(route, depth);
                }
                cluster.managed = self.managed_cluster(route);
            }
            _ => {}
        }
        selection
    }

    /// How to obtain the token that the route's data source would read.
    fn issuer(&self, route: &Route, depth: usize) -> Option<Issuer> {
        let source = token_source(route).filter(|_| depth < MAX_DEPTH)?;
        let resource = &self.map.root[source.resource()];
        if self.is_saved(resource) {
            return None;
        }
        let kind = resource.kind();
        let argument = |name| self.blocks().of_instance(&source).get(name);
        match self.provider_of(resource, depth + 1)?.0 {
            Target::Aws(credential, _) if aws_eks::CLUSTER.token_source == Some(kind) => {
                Some(Issuer::Eks {
                    credential: Box::new(credential),
                    cluster: argument("name")?,
                })
            }
            Target::Google(google, _) if google_gke::CLUSTER.token_source == Some(kind) => {
                Some(Issuer::Google(google))
            }
            Target::Vault(credential) if kind == "vault_generic_secret" => {
                let path = argument("path")?.text()?.to_owned();
                vault::is_gcp_token_path(&path).then_some(Issuer::Vault { credential, path })
            }
            _ => None,
        }
    }

    /// The cluster whose standard endpoint and whose CA the route takes. If the route uses a private
    /// endpoint or a tunnel, the cloud's API does not report what the provider connects to.
    fn managed_cluster(&self, route: &Route) -> Option<ManagedCluster> {
        let host = only_origin(route.endpoint.as_ref()?)?;
        let instance = host.instance()?;
        let resource = &self.map.root[instance.resource()];
        let kind = ClusterKind::of(resource.kind())?;
        let path: Vec<&str> = host.path().iter().map(|name| &**name).collect();
        let has_its_ca = route
            .trust
            .iter()
            .all(|ca| Links::mentions(&ca.value, instance));
        if !(kind.host_attributes.contains(&path.join(".").as_str()) && has_its_ca) {
            return None;
        }
        let (target, provider) = self.provider_of(resource, 0)?;
        Some(ManagedCluster {
            address: instance.address().to_owned(),
            client: target.into_cloud_client(Block::default(), self.machine)?,
            provider,
            as_admin: host.attribute() == "kube_admin_config",
            arguments: self.blocks().of_instance(instance),
            is_saved: self.is_saved(resource),
        })
    }

    /// The credential and the block of the cloud or Vault provider that reads a resource.
    fn provider_of(&self, resource: &Resource, depth: usize) -> Option<(Target, Block)> {
        let route = self.map.provider_route(resource.provider)?;
        let chain = Chain::of(self.map, route).filter(|_| !route.kind.is_cluster())?;
        let block = self.arguments(route).block;
        let target = self
            .select_at(route, chain, &block, depth)
            .credential
            .ok()?;
        Some((target, block))
    }

    /// Whether a saved plan holds its values, so that the apply will not read them again.
    fn is_saved(&self, resource: &Resource) -> bool {
        matches!(self.known, Known::Plan(_)) && resource.mode != Mode::Ephemeral
    }
}

/// The resource or data source that a route's token comes from.
pub(crate) fn token_source(route: &Route) -> Option<Instance> {
    let token = route
        .argument("token")
        .or_else(|| route.argument("access_token"))?;
    only_origin(&token)?.instance().cloned()
}

/// The one attribute that a setting is certain to come from.
fn only_origin(setting: &tflatch_config::Setting) -> Option<Origin> {
    let [origin] = <[_; 1]>::try_from(setting.value.origins()).ok()?;
    (!origin.conditional).then_some(origin)
}
