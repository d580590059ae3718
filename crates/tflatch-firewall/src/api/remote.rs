//! Calls to the API that manages one firewall.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};
use serde_json::Value as Json;
use tflatch_auth::Response;
use tflatch_auth::management::{Api, CloudClient, ProbeResult};
use tflatch_catalog::LeaseApi;
use tflatch_http::Request;

use super::{entries, refusal, text};
use crate::{Error, FirewallRef, Result};

/// A firewall, and the client that calls its API.
#[derive(Clone)]
pub(crate) struct Remote {
    pub(super) firewall: FirewallRef,
    pub(super) api: Api,
    pub(super) client: Arc<CloudClient>,
}

impl Remote {
    pub(crate) fn new(firewall: &FirewallRef, client: Arc<CloudClient>) -> Self {
        let api = match firewall.kind().api {
            LeaseApi::AzureSql
            | LeaseApi::AzurePostgresql
            | LeaseApi::AzureStorage
            | LeaseApi::AzureKeyVault
            | LeaseApi::Aks => Api::ResourceManager,
            LeaseApi::Eks => Api::Eks,
            LeaseApi::Gke => Api::Gke,
            LeaseApi::CloudSql => Api::CloudSql,
            LeaseApi::SecurityGroup => Api::Ec2,
        };
        Self {
            firewall: firewall.clone(),
            api,
            client,
        }
    }

    /// Sends a call once. Only a success is a reply.
    pub(super) fn send(&self, call: &Request) -> Result<Response> {
        let reply = self.client.call(self.api, call).map_err(Error::from_call)?;
        refusal::error_in(&reply).map_or(Ok(reply), Err)
    }

    /// Reads what a lease can do without, so that no failure holds it up for long.
    pub(super) fn get_if_possible(&self, path: &str) -> Option<Json> {
        for pause in [0, 100, 400] {
            thread::sleep(Duration::from_millis(pause));
            match self.get(path) {
                Err(Error::Busy { .. }) => {}
                reply => return Some(reply.ok()?.json_or_null()),
            }
        }
        None
    }

    pub(super) fn get(&self, path: &str) -> Result<Response> {
        self.send(&Request::get(path))
    }

    /// Reads a resource that has `field`. Anything else must not be taken for a firewall with no rules.
    pub(super) fn read(&self, path: &str, field: &str) -> Result<Json> {
        let resource = self.get(path)?.json_or_null();
        if resource[field].is_null() {
            return Err(Error::busy(format!("the reply has no `{field}`")));
        }
        Ok(resource)
    }

    /// Sends an action of EC2's query API, and returns the reply's XML.
    pub(super) fn ask_ec2(&self, action: &str, fields: &[(&str, &str)]) -> Result<String> {
        let form = [&[("Action", action), ("Version", "2016-11-15")], fields].concat();
        Ok(self.send(&Request::post("/").form(&form))?.body.to_string())
    }

    /// The name of a management lock on an Azure resource or group, or on a scope above it.
    pub(super) fn management_lock(&self, id: &str) -> Option<String> {
        const LOCKS: &str = "/providers/Microsoft.Authorization/locks";
        let path = format!("{}{LOCKS}?api-version=2020-05-01", escaped(id));
        let locks = self.get_if_possible(&path)?;
        let locked = format!("{id}/").to_lowercase();
        let covers = |lock: &&Json| {
            let own = text(&lock["id"]).to_lowercase();
            own.split_once(&LOCKS.to_lowercase())
                .is_some_and(|(scope, _)| locked.starts_with(&format!("{scope}/")))
        };
        Some(text(&entries(&locks["value"]).find(covers)?["name"]).to_owned())
    }

    pub(super) fn azure_path(&self, api_version: &str) -> String {
        format!("{}?api-version={api_version}", escaped(self.firewall.id()))
    }

    pub(super) fn probe_cluster(&self, endpoint: &Json) -> ProbeResult {
        match text(endpoint).trim_start_matches("https://") {
            "" => ProbeResult::Inconclusive("the cluster has no public endpoint".into()),
            host => self.client.probe_cluster(&format!("https://{host}")),
        }
    }
}

/// The path and query of a link in a reply. Only those are followed, so no other host gets the token.
pub(super) fn path_of(url: &str) -> Option<String> {
    Some(format!("/{}", url.splitn(4, '/').nth(3)?))
}

/// A resource group's name may hold letters of any script.
pub(super) fn escaped(id: &str) -> String {
    percent_encoding::utf8_percent_encode(id, percent_encoding::CONTROLS).to_string()
}

/// A name that a cloud gave, as one part of a URL.
pub(super) fn segment(name: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    percent_encoding::utf8_percent_encode(name, RESERVED).to_string()
}
