//! AKS, where the list changes only through a `PUT` of the whole cluster.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Mutex;

use serde_json::Value as Json;
use tflatch_auth::management::ProbeResult;
use tflatch_http::Request;

use super::remote::Remote;
use super::update::azure_operation;
use super::{FirewallApi, RUN_INSIDE, entries, equals, lock, text, with, without};
use crate::holders::Holders;
use crate::retry::Retry;
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{AccessStatus, Error, Result};

/// The states in which an operation has ended early, and a `PUT` would resume it.
const UNFINISHED: [&str; 2] = ["Failed", "Canceled"];

/// What the API's model marks as read-only. AKS refuses some of it, such as an identity's ids.
const READ_ONLY: [&str; 32] = [
    "eTag",
    "id",
    "name",
    "systemData",
    "type",
    "identity.principalId",
    "identity.tenantId",
    "identity.userAssignedIdentities.*.clientId",
    "identity.userAssignedIdentities.*.principalId",
    "properties.addonProfiles.*.identity",
    "properties.agentPoolProfiles.*.currentOrchestratorVersion",
    "properties.agentPoolProfiles.*.eTag",
    "properties.agentPoolProfiles.*.localDNSProfile.state",
    "properties.agentPoolProfiles.*.nodeImageVersion",
    "properties.agentPoolProfiles.*.provisioningState",
    "properties.agentPoolProfiles.*.status.provisioningError",
    "properties.azurePortalFQDN",
    "properties.currentKubernetesVersion",
    "properties.fqdn",
    "properties.ingressProfile.webAppRouting.identity",
    "properties.maxAgentPools",
    "properties.networkProfile.loadBalancerProfile.effectiveOutboundIPs",
    "properties.networkProfile.natGatewayProfile.effectiveOutboundIPs",
    "properties.oidcIssuerProfile.issuerURL",
    "properties.podIdentityProfile.userAssignedIdentities.*.provisioningInfo",
    "properties.podIdentityProfile.userAssignedIdentities.*.provisioningState",
    "properties.powerState",
    "properties.privateFQDN",
    "properties.privateLinkResources.*.privateLinkServiceID",
    "properties.provisioningState",
    "properties.resourceUID",
    "properties.status.provisioningError",
];

/// What is expected to differ after an update. An autoscaler changes a pool's count at any time.
const VOLATILE: [&str; 7] = [
    "eTag",
    "systemData",
    "properties.agentPoolProfiles.*.count",
    "properties.agentPoolProfiles.*.eTag",
    "properties.agentPoolProfiles.*.provisioningState",
    "properties.apiServerAccessProfile.authorizedIPRanges",
    "properties.provisioningState",
];

/// With the cluster as it was before the last write.
pub(super) struct Aks(pub(super) Remote, pub(super) Mutex<Option<Json>>);

impl Aks {
    fn path(&self) -> String {
        self.0.azure_path("2025-10-01")
    }
}

impl FirewallApi for Aks {
    fn read(&self) -> Result<Snapshot> {
        let resource = self.0.read(&self.path(), "properties")?;
        let profile = &resource["properties"]["apiServerAccessProfile"];
        let rules: Vec<_> = entries(&profile["authorizedIPRanges"])
            .map(Rule::bare)
            .collect();
        let exposure = if profile["enablePrivateCluster"] == true {
            Exposure::Private("the cluster is private", RUN_INSIDE)
        } else if rules.is_empty() {
            Exposure::Open
        } else {
            Exposure::AllowList
        };
        let busy = operation_on(&resource["properties"]);
        Ok(Snapshot {
            exposure,
            rules,
            busy,
            resource,
        })
    }

    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let (cluster, properties) = (&snapshot.resource, &snapshot.resource["properties"]);
        if let Some(why) = why_untouchable(properties) {
            return Err(Error::Refused(why));
        } else if let Some(why) = pools(properties).find_map(operation_on) {
            return Err(Error::not_yet(format!("on a node pool, {why}")));
        }
        let list = edit.applied_to(snapshot, |ip, _| format!("{ip}/32").into());
        let profile = with(
            &properties["apiServerAccessProfile"],
            "authorizedIPRanges",
            list,
        );
        let body = with(
            cluster,
            "properties",
            with(properties, "apiServerAccessProfile", profile),
        );
        let mut call = Request::new("PUT", self.path()).json(&without(&body, &READ_ONLY));
        if let Some(tag) = cluster["eTag"].as_str() {
            call = call.header("If-Match", tag);
        }
        let reply = self.0.send(&call)?;
        *lock(&self.1) = Some(cluster.clone());
        Ok(azure_operation(&reply))
    }

    fn after_update(&self, retry: &Retry, _: Option<&Holders>) -> Result<()> {
        let before = lock(&self.1).take();
        let after = before
            .as_ref()
            .and_then(|_| self.0.get_if_possible(&self.path()));
        if let Some((before, after)) = before.zip(after.filter(Json::is_object)) {
            let [before, after] = [before, after].map(|cluster| without(&cluster, &VOLATILE));
            let changed = differences("", &before, &after).join(", ");
            if !changed.is_empty() {
                retry.warn(&format!("more than the list changed during the update: {changed}; compare the cluster with its configuration, and see its activity log"));
            }
        }
        Ok(())
    }

    fn instead_of_a_rule(&self, snapshot: &Snapshot, _: Ipv4Addr) -> Option<AccessStatus> {
        why_untouchable(&snapshot.resource["properties"]).map(AccessStatus::Unreachable)
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        self.0
            .probe_cluster(&snapshot.resource["properties"]["fqdn"])
    }
}

fn pools(cluster: &Json) -> impl Iterator<Item = &Json> {
    entries(&cluster["agentPoolProfiles"])
}

/// The operation under way on a cluster or a pool. Each kind of operation has a state of its own.
fn operation_on(part: &Json) -> Option<String> {
    let state = &part["provisioningState"];
    let mut at_rest = ["", "Succeeded", "Stopped"].iter().chain(&UNFINISHED);
    (!at_rest.any(|word| equals(state, word)))
        .then(|| format!("an update is under way ({})", text(state)))
}

/// Why the cluster must not be written: a `PUT` moves it and each of its pools to their goal state.
fn why_untouchable(cluster: &Json) -> Option<String> {
    if operation_on(cluster).is_some() {
        return None;
    }
    if equals(&cluster["powerState"]["code"], "Stopped")
        || equals(&cluster["provisioningState"], "Stopped")
    {
        return Some(
            "the cluster is stopped, so its list cannot be edited; start it with `az aks start`"
                .into(),
        );
    }
    let of_pool = |pool: &Json| {
        let fact = unfinished(pool, "orchestratorVersion", "currentOrchestratorVersion")?;
        Some(format!("node pool {} {fact}", text(&pool["name"])))
    };
    let fact = unfinished(cluster, "kubernetesVersion", "currentKubernetesVersion")
        .map(|fact| format!("the cluster {fact}"))
        .or_else(|| pools(cluster).find_map(of_pool))?;
    Some(format!(
        "{fact}, and any edit of the list could resume that operation and drain nodes; finish it first, as `az aks update` does"
    ))
}

/// How a cluster or a pool at rest falls short of its goal.
fn unfinished(part: &Json, goal: &str, current: &str) -> Option<String> {
    let (state, goal, current) = (
        &part["provisioningState"],
        text(&part[goal]),
        text(&part[current]),
    );
    if UNFINISHED.iter().any(|word| equals(state, word)) {
        return Some(format!(
            "is in the state {} after its last operation",
            text(state)
        ));
    }
    // A goal of 1.32 is met by any 1.32.x.
    let is_met = goal.is_empty()
        || current.is_empty()
        || format!("{current}.").starts_with(&format!("{goal}."));
    (!is_met && operation_on(part).is_none())
        .then(|| format!("runs {current} after an unfinished upgrade to {goal}"))
}

/// The paths at which two documents differ. Their values may be secret.
fn differences(path: &str, before: &Json, after: &Json) -> Vec<String> {
    match (before, after) {
        _ if before == after => Vec::new(),
        (Json::Object(old), Json::Object(new)) => {
            let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            let within =
                |name: &String| differences(&format!("{path}.{name}"), &before[name], &after[name]);
            names.into_iter().flat_map(within).collect()
        }
        (Json::Array(old), Json::Array(new)) if old.len() == new.len() => (0..old.len())
            .flat_map(|n| differences(&format!("{path}[{n}]"), &old[n], &new[n]))
            .collect(),
        _ => vec![path.trim_start_matches('.').to_owned()],
    }
}
