//! The comments in an override file that show, in a saved plan, which lease it was made under.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::net::Ipv4Addr;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tflatch_config::plan::{Action, ResourceChange};
use tflatch_config::{MAX_FILE_BYTES, Plan, without_keys};

use crate::{FirewallTarget, Rule, override_name};

const PREFIX: &str = "# lease: ";

/// A leased rule that Terraform may write to a list, from a plan or from the state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Marker {
    version: u32,
    /// None for a firewall that did not exist yet.
    #[serde(rename = "site")]
    pub(crate) target: Option<FirewallTarget>,
    #[serde(rename = "address")]
    pub(crate) ip: Ipv4Addr,
    /// The holders in its label.
    pub(crate) holders: Vec<String>,
    /// The resource that owns the list, or nothing if this root module does not.
    pub(crate) owner: String,
    /// That resource's argument or block which holds the list.
    part: String,
    /// Whether the apply writes the list, where its output is not what tells.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) is_written: Option<bool>,
    /// Whether the rule was added by hand, and Terraform would have removed it but for tflatch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_dropped: bool,
}

impl Marker {
    /// `owner` is the address of an instance, and `path` leads to its list.
    pub(crate) fn new(
        target: Option<&FirewallTarget>,
        ip: Ipv4Addr,
        rule: &Rule,
        owner: &str,
        path: &str,
    ) -> Self {
        let mut target = target.cloned();
        if let Some(target) = &mut target {
            target.credential.root = None;
        }
        let label = rule.label().unwrap_or_default();
        Self {
            version: 1,
            target,
            ip,
            holders: label.holders().map(str::to_owned).collect(),
            owner: owner.to_owned(),
            part: path.split('.').next().unwrap_or_default().to_owned(),
            is_written: None,
            is_dropped: false,
        }
    }

    /// Whether the list is this instance's. An owner with no keys stands for all its instances.
    pub(crate) fn is_in(&self, address: &str) -> bool {
        self.owner == address || self.owner == without_keys(address)
    }

    pub(super) fn line(&self) -> String {
        format!(
            "{PREFIX}{}\n",
            serde_json::to_string(self).unwrap_or_default()
        )
    }

    /// The markers in a saved plan's copy of the configuration. An encrypted plan shows none.
    pub(crate) fn all_in(plan: &Path) -> io::Result<Vec<Self>> {
        let Ok(mut archive) = zip::ZipArchive::new(File::open(plan)?) else {
            return Ok(Vec::new());
        };
        let mut markers = Vec::new();
        for index in 0..archive.len() {
            let file = archive.by_index(index)?;
            if file.name().is_ok_and(|name| {
                name.rsplit('/')
                    .next()
                    .and_then(override_name::lease_of)
                    .is_some()
            }) {
                for line in BufReader::new(file.take(MAX_FILE_BYTES)).lines() {
                    markers.extend(
                        line?
                            .strip_prefix(PREFIX)
                            .and_then(|json| serde_json::from_str::<Self>(json).ok()),
                    );
                }
            }
        }
        Ok(markers)
    }

    /// Whether the plan writes the list, and with it this rule.
    pub(crate) fn is_written_by(&self, plan: &Plan) -> bool {
        let mut changes = plan.changes_of(&self.owner);
        changes.any(|change| self.is_in(&change.address) && writes_list(change, &self.part))
    }
}

/// Whether a change sends the cloud the whole list at `path`, as the plan has it.
pub(crate) fn writes_list(change: &ResourceChange, path: &str) -> bool {
    let part = path.split('.').next().unwrap_or_default();
    let [before, after] = [change.before(), change.after()].map(|side| side.get(part));
    // Such a resource has nothing but the list, and writes it with any change.
    let is_all_list = part == "ip_rules";
    let is_same = before
        .zip(after)
        .is_some_and(|(before, after)| before.to_json() == after.to_json());
    change.is_pending() && (is_all_list || !is_same || change.action() != Action::Update)
}
