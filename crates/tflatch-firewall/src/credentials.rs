//! Chooses the credential that manages a firewall: the one that its provider would use.

use tflatch_access::{AccessMap, RouteId};
use tflatch_auth::management::CloudClient;
use tflatch_auth::{Block, Machine};
use tflatch_catalog::ProviderKind;
use tflatch_config::Plan;
use tflatch_project::{State, local_state};
use tflatch_whoami::{
    BackendSettings, Known, azure_state_client, default_cloud_client, remote_state_settings,
};

use crate::connection::Connection;
use crate::record::CredentialSource;
use crate::{Action, Error, FirewallTarget, Result, RootContext};

/// The client whose credential is that of the backend.
pub(crate) const BACKEND: &str = "backend.azurerm";

/// Makes the connection to a firewall. Tests put firewalls in memory here.
pub(crate) type Connector<'a> =
    &'a dyn Fn(&FirewallTarget, Option<&RootContext>) -> Result<Connection>;

/// Connects to the real cloud. Once the target's root module is gone, the environment decides.
pub(crate) fn connect(target: &FirewallTarget, root: Option<&RootContext>) -> Result<Connection> {
    let client = root.map_or_else(|| from_environment(target), |root| client_in(root, target));
    Ok(Connection::new(target.clone(), client?))
}

fn client_in(root: &RootContext, target: &FirewallTarget) -> Result<CloudClient> {
    let (source, provider) = (&target.credential, target.firewall.kind().provider);
    match client_of(root, source, target.firewall.name()) {
        Some(client) => client,
        None if source.client == format!("provider.{provider}") => from_environment(target),
        None => Err(Error::Failed(format!(
            "{} is not in the configuration; run this with the configuration that opened the lease",
            source.client
        ))),
    }
}

/// The client of a provider, the backend or a remote state, if the root has it. `name` is that of
/// the resource to be managed, which tells apart the two backends of a migration.
pub(crate) fn client_of(
    root: &RootContext,
    source: &CredentialSource,
    name: &str,
) -> Option<Result<CloudClient>> {
    let (map, machine) = (root.map(), machine_of(root.map()));
    let settings = if source.client == BACKEND {
        let is_other = |settings: &Block| !keeps_state_in(settings, name);
        backend_settings(root).into_iter().min_by_key(is_other)?
    } else if source.client.contains("data.terraform_remote_state.") {
        let state = root.state_at_hand().and_then(State::objects);
        remote_state_settings(map, &source.client, Known::new(root.plan, state), &machine)?
    } else {
        // A target that was read from a file has only the client's address.
        let route = source
            .route
            .or_else(|| Some(map.route_named(&source.client)?.id))?;
        return Some(cloud_client(map, route, root.plan));
    };
    Some(azure_state_client(map, settings, &machine).map_err(Error::from))
}

/// The settings of each `azurerm` backend that the call uses.
pub(crate) fn backend_settings(root: &RootContext) -> Vec<Block> {
    let (call, machine) = (root.call, machine_of(root.map()));
    let settings = BackendSettings::of(root.map(), "azurerm", &machine);
    let for_init = settings.for_init(call.init, &call.backend_config, &machine);
    // `lease open` is told what a later `init` will be given.
    let names_account = |settings: &Block| settings.get("storage_account_name").is_some();
    let is_told = !call.backend_config.is_empty() && for_init.iter().any(names_account);
    if call.action == Action::Init || is_told {
        return for_init;
    }
    // Terraform itself runs no `init` first, where a script or a later step may.
    let recorded = settings.recorded().filter(|_| call.tool.is_some());
    Vec::from_iter(
        settings
            .current()
            .map(|current| recorded.unwrap_or(current)),
    )
}

/// Whether a backend's settings name this storage account.
pub(crate) fn keeps_state_in(settings: &Block, account: &str) -> bool {
    let name = settings.get("storage_account_name");
    name.is_some_and(|name| {
        name.text()
            .is_some_and(|name| name.eq_ignore_ascii_case(account))
    })
}

/// The credential of a provider.
pub(crate) fn cloud_client(
    map: &AccessMap,
    route: RouteId,
    plan: Option<&Plan>,
) -> Result<CloudClient> {
    let state = local_state(map.root).and_then(Result::ok);
    let known = Known::new(plan, state.as_ref());
    Ok(tflatch_whoami::cloud_client(
        map,
        route,
        known,
        &machine_of(map),
    )?)
}

fn machine_of(map: &AccessMap) -> Machine {
    Machine::current().in_directory(&map.root.path)
}

/// The credential of a provider with an empty block.
fn from_environment(target: &FirewallTarget) -> Result<CloudClient> {
    let provider = target.firewall.kind().provider;
    let no_cloud = || tflatch_whoami::Error::NoCloud(format!("provider.{provider}"));
    let cloud = ProviderKind::of(provider).cloud.ok_or_else(no_cloud)?;
    Ok(default_cloud_client(cloud, &Machine::current())?)
}
