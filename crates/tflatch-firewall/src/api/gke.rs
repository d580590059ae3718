//! GKE's authorized networks, in today's field or the one that it replaced.

use std::net::Ipv4Addr;

use serde_json::{Value as Json, json};
use tflatch_auth::Cause;
use tflatch_auth::management::ProbeResult;
use tflatch_http::Request;

use super::remote::{Remote, escaped};
use super::{FirewallApi, busy_in, entries, text, with, without};
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{AccessStatus, Error, Result};

const USE_DNS: &str = "use the cluster's DNS endpoint, or run from inside its network";

const READ_ONLY: [&str; 3] = [
    "dnsEndpointConfig.endpoint",
    "ipEndpointsConfig.privateEndpoint",
    "ipEndpointsConfig.publicEndpoint",
];

pub(super) struct Gke(pub(super) Remote);

impl Gke {
    fn path(&self, collection: &str, name: &str) -> String {
        let mut parts = self.0.firewall.id().split('/');
        let [project, location] = [(); 2].map(|()| parts.next().unwrap_or_default());
        escaped(&format!(
            "/projects/{project}/locations/{location}/{collection}/{name}"
        ))
    }

    fn update(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let cluster = &snapshot.resource;
        let list = edit.applied_to(snapshot, |ip, label| {
            json!({ "cidrBlock": format!("{ip}/32"), "displayName": label.to_string() })
        });
        let networks = with(networks(cluster), "cidrBlocks", list);
        let mut update = match endpoints(cluster) {
            Json::Null => json!({ "desiredMasterAuthorizedNetworksConfig": networks }),
            // As the provider does, with the DNS endpoint's settings, which might otherwise be reset.
            endpoints => {
                let by_ip = with(endpoints, "authorizedNetworksConfig", networks);
                let all = with(
                    &cluster["controlPlaneEndpointsConfig"],
                    "ipEndpointsConfig",
                    by_ip,
                );
                json!({ "desiredControlPlaneEndpointsConfig": without(&all, &READ_ONLY) })
            }
        };
        if let Some(tag) = cluster["etag"].as_str() {
            update["etag"] = tag.into();
        }
        let call = Request::new("PUT", self.path("clusters", self.0.firewall.name()))
            .json(&json!({ "update": update }));
        let started = self.0.send(&call)?.json_or_null();
        Ok(Some(self.path("operations", text(&started["name"]))))
    }
}

fn endpoints(cluster: &Json) -> &Json {
    &cluster["controlPlaneEndpointsConfig"]["ipEndpointsConfig"]
}

fn networks(cluster: &Json) -> &Json {
    match &endpoints(cluster)["authorizedNetworksConfig"] {
        Json::Null => &cluster["masterAuthorizedNetworksConfig"],
        current => current,
    }
}

fn has_no_public_endpoint(cluster: &Json) -> bool {
    endpoints(cluster)["enablePublicEndpoint"] == false
        || cluster["privateClusterConfig"]["enablePrivateEndpoint"] == true
}

impl FirewallApi for Gke {
    fn read(&self) -> Result<Snapshot> {
        let path = self.path("clusters", self.0.firewall.name());
        let resource = self.0.read(&path, "name")?;
        let (endpoints, networks) = (endpoints(&resource), networks(&resource));
        let governs_private_endpoint =
            networks["enabled"] == true && networks["privateEndpointEnforcementEnabled"] == true;
        let exposure = if endpoints["enabled"] == false
            || (has_no_public_endpoint(&resource) && !governs_private_endpoint)
        {
            Exposure::Private("the public endpoint is off", USE_DNS)
        } else if networks["enabled"] == true {
            Exposure::AllowList
        } else {
            Exposure::Open
        };
        let rule = |entry: &Json| Rule::new(&entry["cidrBlock"], &entry["displayName"], entry);
        let rules = entries(&networks["cidrBlocks"]).map(rule).collect();
        let busy = busy_in(
            &resource["status"],
            &["PROVISIONING", "RECONCILING", "STOPPING"],
        );
        Ok(Snapshot {
            exposure,
            rules,
            busy,
            resource,
        })
    }

    /// GKE states no limit for a rule's name. If it refuses a shared one, the newest holder alone is named.
    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        match (self.update(snapshot, edit), &edit.add) {
            (Err(Error::Cloud(error)), Some((ip, label)))
                if error.cause() == Cause::Settings && label.holders().count() > 1 =>
            {
                let newest = label
                    .clone()
                    .keeping(|holder| label.holders().next() == Some(holder));
                self.update(
                    snapshot,
                    &Edit {
                        remove: edit.remove.clone(),
                        add: Some((*ip, newest)),
                    },
                )
            }
            (outcome, _) => outcome,
        }
    }

    /// The private endpoint never sees a public IP address.
    fn instead_of_a_rule(&self, snapshot: &Snapshot, ip: Ipv4Addr) -> Option<AccessStatus> {
        let is_internal = ip.is_private() || matches!(ip.octets(), [100, 64..128, ..]);
        (has_no_public_endpoint(&snapshot.resource) && !is_internal).then(|| match self.probe(snapshot) {
            ProbeResult::Allowed => AccessStatus::NeedsNoRule("the public endpoint is off, and this machine can connect without a lease".into()),
            _ => AccessStatus::Unreachable(format!(
                "a lease for {ip} cannot help, because the public endpoint is off; {USE_DNS} and give this machine's private IP address with --ip"
            )),
        })
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        self.0.probe_cluster(&snapshot.resource["endpoint"])
    }
}
