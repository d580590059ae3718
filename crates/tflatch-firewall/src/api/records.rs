//! Where each cloud keeps the records of who holds an unlabelled rule. The resource's own tags will
//! not do: Terraform manages those, and would plan to remove them.

use std::sync::OnceLock;

use roxmltree::Document;
use serde_json::json;
use tflatch_auth::management::Api;
use tflatch_catalog::LeaseApi;
use tflatch_http::Request;

use super::remote::{Remote, escaped, path_of};
use super::{entries, equals, text};
use crate::holders::RecordStore;
use crate::{Error, Result};

const API_VERSION: &str = "2025-04-01";
/// A resource group keeps at most 800 deployments.
const MOST_PAGES: usize = 100;

/// None for a firewall whose rules have labels.
pub(crate) fn record_store(remote: &Remote) -> Option<Box<dyn RecordStore>> {
    let kind = remote.firewall.kind();
    match kind.api {
        _ if kind.has_labels => None,
        LeaseApi::Eks => Some(Box::new(ClusterGroupTags {
            eks: remote.clone(),
            ec2: Remote {
                api: Api::Ec2,
                ..remote.clone()
            },
            group: OnceLock::new(),
        })),
        _ => Some(Box::new(Deployments(remote.clone()))),
    }
}

/// Empty deployments in the resource's group. They are history and not resources, and the built-in
/// roles that can edit a storage account or a key vault can also write them.
struct Deployments(Remote);

impl Deployments {
    /// The id of the firewall's resource group, with which its own id starts.
    fn group(&self) -> String {
        let parts: Vec<_> = self.0.firewall.id().split('/').take(5).collect();
        parts.join("/")
    }

    fn path(&self, name: &str) -> String {
        let group = escaped(&self.group());
        format!(
            "{group}/providers/Microsoft.Resources/deployments/{name}?api-version={API_VERSION}"
        )
    }

    /// Under a lock on the whole group, a deployment can be made but never deleted.
    fn is_locked(&self) -> bool {
        self.0.management_lock(&self.group()).is_some()
    }
}

impl RecordStore for Deployments {
    fn list(&self) -> Result<Vec<String>> {
        let (mut names, mut path) = (Vec::new(), self.path(""));
        for _ in 0..MOST_PAGES {
            let page = self.0.get(&path)?.json_or_null();
            if !page["value"].is_array() {
                return Err(Error::Failed("the reply is no list of deployments".into()));
            }
            let present = entries(&page["value"])
                .filter(|one| !equals(&one["properties"]["provisioningState"], "Deleting"));
            names.extend(present.map(|one| text(&one["name"]).to_owned()));
            match page["nextLink"].as_str().and_then(path_of) {
                Some(next) => path = next,
                None => break,
            }
        }
        Ok(names)
    }

    fn put(&self, name: &str) -> Result<()> {
        if self.is_locked() {
            return Err(Error::Failed(
                "a lock on the resource group would keep it for good".into(),
            ));
        }
        // In the other mode, `Complete`, an empty template would delete the group's resources.
        let body = json!({ "properties": { "mode": "Incremental", "template": {
            "$schema": "https://schema.management.azure.com/schemas/2019-04-01/deploymentTemplate.json#",
            "contentVersion": "1.0.0.0",
            "resources": [],
        } } });
        self.0
            .send(&Request::new("PUT", self.path(name)).json(&body))
            .map(drop)
    }

    fn delete(&self, name: &str) -> Result<()> {
        self.0
            .send(&Request::new("DELETE", self.path(name)))
            .map(drop)
    }
}

/// Tags on the security group that EKS itself makes for a cluster.
struct ClusterGroupTags {
    eks: Remote,
    ec2: Remote,
    group: OnceLock<String>,
}

impl ClusterGroupTags {
    fn group(&self) -> Result<&str> {
        if let Some(group) = self.group.get() {
            return Ok(group);
        }
        let path = format!("/clusters/{}", escaped(self.eks.firewall.id()));
        let reply = self.eks.read(&path, "cluster")?;
        match text(&reply["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"]) {
            "" => Err(Error::Failed(
                "the cluster has no security group of its own".into(),
            )),
            group => Ok(self.group.get_or_init(|| group.to_owned())),
        }
    }
}

impl RecordStore for ClusterGroupTags {
    /// A resource has at most 50 tags, so there is one page.
    fn list(&self) -> Result<Vec<String>> {
        let filter = [
            ("Filter.1.Name", "resource-id"),
            ("Filter.1.Value.1", self.group()?),
        ];
        let xml = self.ec2.ask_ec2("DescribeTags", &filter)?;
        let document = Document::parse(&xml)
            .map_err(|_| Error::Failed("the reply is no list of tags".into()))?;
        let keys = document
            .descendants()
            .filter(|node| node.has_tag_name("key"));
        Ok(keys
            .filter_map(|key| Some(key.text()?.to_owned()))
            .collect())
    }

    fn put(&self, name: &str) -> Result<()> {
        let tag = [
            ("ResourceId.1", self.group()?),
            ("Tag.1.Key", name),
            ("Tag.1.Value", ""),
        ];
        self.ec2.ask_ec2("CreateTags", &tag).map(drop)
    }

    fn delete(&self, name: &str) -> Result<()> {
        let tag = [("ResourceId.1", self.group()?), ("Tag.1.Key", name)];
        self.ec2.ask_ec2("DeleteTags", &tag).map(drop)
    }
}
