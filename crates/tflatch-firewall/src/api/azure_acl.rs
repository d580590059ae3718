//! Storage accounts and key vaults, which share `networkAcls`. Neither has an `ETag`.

use serde_json::{Value as Json, json};
use tflatch_auth::management::{Api, CloudClient, ProbeResult};
use tflatch_catalog::LeaseApi;
use tflatch_http::Request;

use super::remote::{Remote, path_of};
use super::{FirewallApi, USE_A_TUNNEL, entries, equals, with};
use crate::Result;
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};

const STORAGE_API_VERSION: &str = "2025-08-01";
const VAULT_API_VERSION: &str = "2026-02-01";

pub(super) struct AzureAcl(pub(super) Remote);

impl AzureAcl {
    fn is_vault(&self) -> bool {
        self.0.firewall.kind().api == LeaseApi::AzureKeyVault
    }

    fn path(&self) -> String {
        let version = if self.is_vault() {
            VAULT_API_VERSION
        } else {
            STORAGE_API_VERSION
        };
        self.0.azure_path(version)
    }
}

impl FirewallApi for AzureAcl {
    fn read(&self) -> Result<Snapshot> {
        let resource = self.0.read(&self.path(), "properties")?;
        let properties = &resource["properties"];
        let (acls, access) = (
            &properties["networkAcls"],
            &properties["publicNetworkAccess"],
        );
        let private = |why| Exposure::Private(why, USE_A_TUNNEL);
        let exposure = if equals(access, "Disabled") {
            private("public network access is off")
        } else if equals(access, "SecuredByPerimeter") {
            private("a network security perimeter decides who has access")
        } else if equals(&acls["defaultAction"], "Deny") {
            Exposure::AllowList
        } else {
            Exposure::Open
        };
        let rule = |entry: &Json| Rule::new(&entry["value"], &Json::Null, entry);
        let rules = entries(&acls["ipRules"]).map(rule).collect();
        Ok(Snapshot {
            exposure,
            rules,
            busy: None,
            resource,
        })
    }

    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let list = edit.applied_to(snapshot, |ip, _| {
            if self.is_vault() {
                json!({ "value": format!("{ip}/32") })
            } else {
                // Storage refuses a /32.
                json!({ "value": ip.to_string(), "action": "Allow" })
            }
        });
        let acls = with(
            &snapshot.resource["properties"]["networkAcls"],
            "ipRules",
            list,
        );
        let call = Request::new("PATCH", self.path())
            .json(&json!({ "properties": { "networkAcls": acls } }));
        self.0.send(&call).map(|_| None)
    }

    fn accepts_stale_writes(&self) -> bool {
        true
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        let properties = &snapshot.resource["properties"];
        let services = &properties["primaryEndpoints"];
        let urls = [
            &properties["vaultUri"],
            &services["blob"],
            &services["file"],
        ];
        match urls
            .into_iter()
            .find_map(Json::as_str)
            .map(|url| url.trim_end_matches('/'))
        {
            Some(url) if self.is_vault() => self.0.client.probe_key_vault(url),
            Some(url) => self.0.client.probe_storage(url),
            None => ProbeResult::Inconclusive("the resource names no endpoint".into()),
        }
    }

    fn why_still_blocked(&self, snapshot: &Snapshot) -> Option<String> {
        let region = snapshot.resource["location"]
            .as_str()
            .unwrap_or("not named");
        (!self.is_vault()).then(|| format!(
            "IP rules have no effect on a caller in the account's own Azure region ({region}), where a hosted runner may be; in that case use `tflatch run --tunnel`"
        ))
    }
}

/// The id of the storage account or key vault that has this name.
pub(crate) fn find_by_name(
    client: &CloudClient,
    api: LeaseApi,
    subscription: &str,
    name: &str,
) -> Option<String> {
    let (kind, version) = match api {
        LeaseApi::AzureKeyVault => ("Microsoft.KeyVault/vaults", VAULT_API_VERSION),
        _ => ("Microsoft.Storage/storageAccounts", STORAGE_API_VERSION),
    };
    let mut path = format!("/subscriptions/{subscription}/providers/{kind}?api-version={version}");
    // A subscription holds at most 500 accounts in each region.
    for _ in 0..100 {
        let reply = client.call(Api::ResourceManager, &Request::get(path));
        let page = reply.ok()?.json_or_null();
        if let Some(account) =
            entries(&page["value"]).find(|account| equals(&account["name"], name))
        {
            return account["id"].as_str().map(str::to_owned);
        }
        path = path_of(page["nextLink"].as_str()?)?;
    }
    None
}
