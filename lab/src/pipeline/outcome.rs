//! What must hold of an environment once its jobs have ended.

use std::net::Ipv4Addr;

use serde_json::Value;

use super::Environment;
use crate::support::files_below;
use crate::{FirewallWrite, Outcome};

impl Environment<'_> {
    /// Asserts that the state is whole and unlocked, that no job left a file, and that the lists
    /// are as declared: as in `lists` for the accounts that it names, and else the office alone.
    #[track_caller]
    pub fn is_left_with(&self, lists: &[(&str, &[&str])]) {
        let mut faults = self.wrong_lists(lists);
        faults.extend(self.unsaved());
        if self.lock().is_some() {
            faults.push("the state is still locked".to_owned());
        }
        for file in files_below(&self.folder()) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name == "errored.tfstate"
                || name.contains("override.tf")
                || name.ends_with(".lock.info")
            {
                faults.push(format!("{} was left", file.display()));
            }
        }
        assert!(
            faults.is_empty(),
            "in {}:\n  {}",
            self.name,
            faults.join("\n  ")
        );
    }

    /// Asserts that a run passed and [left these lists](Self::is_left_with).
    #[track_caller]
    pub fn is_left_by(&self, run: &Outcome, lists: &[(&str, &[&str])]) {
        self.is_left_with(lists);
        run.passes();
    }

    /// Asserts that a run was refused before Terraform changed the state from `before`.
    #[track_caller]
    pub fn has_refused(&self, run: &Outcome, before: &Value) {
        run.exits(125);
        assert!(self.state() == *before, "the state changed in\n{run}");
        self.is_left_with(&[]);
    }

    /// Asserts that the state has a `terraform_data` of that name, which shows that it was saved.
    #[track_caller]
    pub fn has_saved(&self, name: &str) {
        let saved = self.instances("terraform_data", Some(name));
        assert!(!saved.is_empty(), "the state lacks terraform_data.{name}");
    }

    /// The id of the state's lock in Azure.
    pub fn lock(&self) -> Option<String> {
        self.lab.azure().blob(&self.blob())?.lease
    }

    /// Whether an account's list has that address.
    pub fn lists(&self, account: &str, address: Ipv4Addr) -> bool {
        let list = self
            .lab
            .azure()
            .ip_rules(&format!("{}{account}", self.name));
        list.is_some_and(|list| list.contains(&address.to_string()))
    }

    /// Every write to its accounts so far.
    pub fn writes(&self) -> Vec<FirewallWrite> {
        self.lab.azure().firewall_writes(&self.scope())
    }

    fn wrong_lists(&self, lists: &[(&str, &[&str])]) -> Vec<String> {
        let office = Self::OFFICE.to_string();
        let resources = self.lab.azure().resources(&self.scope());
        let mut accounts: Vec<_> = resources
            .iter()
            .filter(|resource| resource["type"] == "Microsoft.Storage/storageAccounts")
            .filter_map(|account| account["name"].as_str()?.strip_prefix(&self.name))
            .chain(lists.iter().map(|(account, _)| *account))
            .collect();
        accounts.sort_unstable();
        accounts.dedup();
        let wrong = |account: &str| {
            let given = lists.iter().find(|(name, _)| *name == account);
            let mut declared = given.map_or(vec![office.as_str()], |(_, list)| list.to_vec());
            declared.sort_unstable();
            match self
                .lab
                .azure()
                .ip_rules(&format!("{}{account}", self.name))
            {
                Some(found) if found == declared => None,
                Some(found) => Some(format!("{account} lists {found:?}, not {declared:?}")),
                None => Some(format!("{account} does not exist")),
            }
        };
        accounts.into_iter().filter_map(wrong).collect()
    }

    /// The accounts and shares that the state lacks, or has as they were before.
    fn unsaved(&self) -> Vec<String> {
        let accounts = self.instances("azurerm_storage_account", None);
        let shares = self.instances("azurerm_storage_share", None);
        let mut faults = Vec::new();
        for resource in self.lab.azure().resources(&self.scope()) {
            let (id, properties) = (
                resource["id"].as_str().unwrap_or_default(),
                &resource["properties"],
            );
            let is_saved = if resource["type"] == "Microsoft.Storage/storageAccounts" {
                match accounts.iter().find(|saved| saved["id"] == id) {
                    Some(saved) => {
                        saved["network_rules"][0]["default_action"]
                            == properties["networkAcls"]["defaultAction"]
                    }
                    // The backend's account need not be managed.
                    None => id == self.id("state"),
                }
            } else if id.contains("/shares/") {
                shares.iter().any(|saved| {
                    let account = saved["storage_account_name"].as_str().unwrap_or_default();
                    id.contains(&format!("/{account}/"))
                        && saved["quota"] == properties["shareQuota"]
                })
            } else {
                true
            };
            if !is_saved {
                faults.push(format!("the state does not have {id} as it is"));
            }
        }
        faults
    }

    fn instances(&self, kind: &str, name: Option<&str>) -> Vec<Value> {
        let state = self.state();
        let resources = state["resources"].as_array().into_iter().flatten();
        resources
            .filter(|resource| {
                resource["type"] == kind && name.is_none_or(|name| resource["name"] == name)
            })
            .flat_map(|resource| resource["instances"].as_array().into_iter().flatten())
            .map(|instance| instance["attributes"].clone())
            .collect()
    }
}
