//! Clients that authenticate as one route does.

use std::time::Duration;

use tflatch_access::{AccessMap, RouteId};
use tflatch_auth::kubernetes::Api;
use tflatch_auth::management::{CloudClient, Credential};
use tflatch_auth::{Block, Machine, Selection, Session, Source, azure};
use tflatch_catalog::Cloud;
use tflatch_config::Tool;

use crate::Error;
use crate::blocks::Known;
use crate::chain::Chain;
use crate::report::Role;
use crate::resolver::Resolver;
use crate::target::Target;

/// The time for a cloud to report its cluster's endpoint.
const CLOUD_LIMIT: Duration = Duration::from_mins(1);

/// A client for a cloud's management API, with the credential of a provider or backend.
pub fn cloud_client(
    map: &AccessMap,
    route: RouteId,
    known: Known,
    machine: &Machine,
) -> Result<CloudClient, Error> {
    let (route, resolver) = (&map[route], Resolver::new(map, known, machine));
    let no_cloud = || Error::NoCloud(route.client.to_string());
    let block = resolver.arguments(route).block;
    let selection = match Chain::of(map, route).ok_or_else(no_cloud)? {
        // A storage key can read the state, but only an Entra token can manage its account.
        Chain::AzureBackend(reader) => azure::select(&block, reader, machine).map(Target::Azure),
        chain => resolver.select(route, chain, &block),
    };
    let client = selection.credential?.into_cloud_client(block, machine);
    client.ok_or_else(no_cloud)
}

/// The same for the settings of an `azurerm` backend or remote state.
pub fn azure_state_client(
    map: &AccessMap,
    settings: Block,
    machine: &Machine,
) -> Result<CloudClient, Error> {
    let reader = match map.root.tool {
        Some(Tool::OpenTofu) => azure::Reader::OpenTofuBackend,
        _ => azure::Reader::Provider,
    };
    let credential = azure::select(&settings, reader, machine).credential?;
    Ok(CloudClient::new(
        Credential::Azure(credential),
        settings,
        machine,
    ))
}

/// The `config` of the `terraform_remote_state` instance at this address, if there is one.
pub fn remote_state_settings(
    map: &AccessMap,
    address: &str,
    known: Known,
    machine: &Machine,
) -> Option<Block> {
    Resolver::new(map, known, machine)
        .blocks()
        .of_remote_state(address)
}

/// A client with the credential that the cloud's provider selects for an empty block.
pub fn default_cloud_client(cloud: Cloud, machine: &Machine) -> Result<CloudClient, Error> {
    let no_cloud = || Error::NoCloud(format!("{cloud:?}"));
    let (_, chain) = Chain::newest()
        .find(|(_, chain)| matches!(chain.role(), Role::Provider(own) if own == cloud))
        .ok_or_else(no_cloud)?;
    let target = chain.select(&Block::default(), machine).credential?;
    (target.into_cloud_client(Block::default(), machine)).ok_or_else(no_cloud)
}

/// A client for the cluster of a `kubernetes`, `helm` or `kubectl` provider. If the provider reads
/// its endpoint from a managed cluster, the cloud is asked for the current one.
pub fn cluster_api(
    map: &AccessMap,
    route: RouteId,
    known: Known,
    machine: &Machine,
) -> Result<Api, Error> {
    let selection = select_cluster(map, route, known, machine).ok_or(Error::NoCluster)?;
    let is_empty = has_warning(&selection, "no-cluster");
    match selection.credential? {
        Target::Cluster(mut cluster) if !is_empty => {
            if let Some(managed) = &cluster.managed {
                let session = Session::new(machine.clone(), CLOUD_LIMIT);
                managed.update(&mut cluster.connection, &session)?;
            }
            Ok(Api::new(cluster.connection, cluster.issuer, machine)?)
        }
        _ => Err(Error::NoCluster),
    }
}

/// Whether a route takes its cluster or its credential from the pod that `machine` is.
pub fn uses_pod_identity(map: &AccessMap, route: RouteId, machine: &Machine) -> bool {
    select_cluster(map, route, Known::Nothing, machine).is_some_and(|selection| {
        let winner = selection.choice.winner.as_ref();
        winner.is_some_and(|winner| winner.source == Source::InCluster)
            || has_warning(&selection, "pod-cluster")
    })
}

fn select_cluster(
    map: &AccessMap,
    route: RouteId,
    known: Known,
    machine: &Machine,
) -> Option<Selection<Target>> {
    let (route, resolver) = (&map[route], Resolver::new(map, known, machine));
    let chain = Chain::of(map, route).filter(|chain| matches!(chain, Chain::Kubernetes(_)))?;
    Some(resolver.select(route, chain, &resolver.arguments(route).block))
}

fn has_warning(selection: &Selection<Target>, id: &str) -> bool {
    selection
        .choice
        .warnings
        .iter()
        .any(|warning| warning.id == id)
}
