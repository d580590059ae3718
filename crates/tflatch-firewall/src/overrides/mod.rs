//! Keeps Terraform from removing a leased rule from an allow-list that it owns.
//!
//! Terraform would plan to delete the rule, and lock itself out in the middle of its own apply. An
//! override file, which lasts as long as the run, restates the user's list with the rule added.
//! Their own edits to the list still show, which `ignore_changes` would hide.

mod condition;
mod file;
mod marker;
mod splice;

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tflatch_access::AccessMap;
use tflatch_catalog::{AllowList, LeaseApi, LeaseKind, ListForm};
use tflatch_config::{Graph, ModuleStatus, Resource, Tool};
use tflatch_report::Owner;

pub(crate) use marker::{Marker, writes_list};

use self::condition::instance_condition;
use self::file::OverrideFile;
use self::splice::{Addition, restated};
use crate::inventory::{Inventory, Object};
use crate::label::Label;
use crate::{FirewallTarget, Rule};

/// A rule that Terraform must keep on a list, or put there.
pub(crate) struct Kept {
    pub(crate) list: ListOf,
    pub(crate) ip: Ipv4Addr,
    pub(crate) rule: Rule,
    /// For a firewall that is still open, the ranges that it has.
    pub(crate) base: Option<Vec<String>>,
    /// Whether it is on the list by hand, and stays only until the apply is over.
    pub(crate) is_dropped: bool,
}

/// Whose list a rule is for.
pub(crate) enum ListOf {
    Firewall(FirewallTarget),
    /// That of the instance at this address, whose firewall does not exist yet.
    New(&'static LeaseKind, String),
}

impl Kept {
    pub(crate) fn on(target: &FirewallTarget, ip: Ipv4Addr, rule: &Rule) -> Self {
        Self {
            list: ListOf::Firewall(target.clone()),
            ip,
            rule: rule.clone(),
            base: None,
            is_dropped: false,
        }
    }

    pub(crate) fn target(&self) -> Option<&FirewallTarget> {
        match &self.list {
            ListOf::Firewall(target) => Some(target),
            ListOf::New(..) => None,
        }
    }

    pub(crate) fn kind(&self) -> &'static LeaseKind {
        match &self.list {
            ListOf::Firewall(target) => target.firewall.kind(),
            ListOf::New(kind, _) => kind,
        }
    }

    /// Gives it the rule that a lease with this label would have, as the cloud would return it.
    pub(crate) fn label_with(&mut self, label: &Label) {
        if self.kind().api == LeaseApi::AzureStorage {
            // Storage refuses a /32.
            self.rule.range = self.ip.to_string();
        }
        self.rule.name = Some(label.to_string()).filter(|_| self.kind().has_labels);
    }

    fn addition(&self, resource: &Resource, list: &AllowList, condition: String) -> Addition {
        Addition {
            list: format!("{}.{}", resource.local_address(), list.path),
            condition,
            firewall: self.target().map(|target| target.firewall.clone()),
            range: self.rule.range.clone(),
            name: self.rule.name.clone().filter(|_| self.kind().has_labels),
            expiry: self.rule.expiry().map(str::to_owned),
            base: self.base.clone(),
        }
    }
}

/// What it takes to keep some leased rules through a run.
#[derive(Default)]
pub(crate) struct Overrides {
    /// The files to write.
    pub(crate) files: Vec<OverrideFile>,
    /// Each list that Terraform may write one of the rules to.
    pub(crate) markers: Vec<Marker>,
}

/// How one leased rule will appear in Terraform's plan.
pub(crate) enum RuleInPlan {
    /// An override file adds it to this resource's list.
    Added(String),
    /// This resource leaves its list alone, and takes the rule into its state.
    Drift(String),
    /// The configuration lists the same IP address, so the lease hides that it is not applied yet.
    Declared,
    /// Terraform will plan to remove it.
    Removed(Conflict),
}

/// A leased rule that no override file can protect from Terraform.
pub(crate) struct Conflict {
    pub(crate) resource: String,
    pub(crate) why: &'static str,
    /// Whether the pending change defers a read that a provider needs.
    pub(crate) defers_a_provider: bool,
}

impl Conflict {
    pub(crate) fn message(&self, ip: Ipv4Addr) -> String {
        let Self { resource, why, .. } = self;
        format!(
            "Terraform will plan to remove the leased {ip} from {resource}, which tflatch cannot prevent because {why}"
        )
    }
}

impl Overrides {
    /// Keeps one rule more, and says what becomes of it on each list that the root owns. Nothing is
    /// written.
    pub(crate) fn keep(&mut self, inventory: &Inventory, kept: &Kept) -> Vec<RuleInPlan> {
        let (target, ip) = (kept.target(), kept.ip);
        let mut owners = match &kept.list {
            ListOf::Firewall(target) if inventory.declared(target).lists(ip) => {
                return vec![RuleInPlan::Declared];
            }
            ListOf::Firewall(target) => inventory.list_owners(target),
            ListOf::New(kind, address) => inventory.lists_at(kind, address),
        };
        owners.retain(|(list, object, _)| {
            !matches!(list.form, ListForm::Resources) && object.view.is_some()
        });
        let mut outcomes = Vec::new();
        for (list, object, _) in &owners {
            let has_twin = owners.iter().any(|(other_list, other, is_sure)| {
                *is_sure && other_list.resource == list.resource && other.address != object.address
            });
            let (resource, address) = (object.resource, object.address.clone());
            // Without a name, the rule goes to each new instance of the block, in any module call.
            let is_nameless = target.is_none() && object.text("name").is_none();
            let all = inventory.map.root.resources().iter();
            let sharing =
                all.filter(|other| is_nameless && Arc::ptr_eq(&other.block, &resource.block));
            let receivers = sharing.map(ToString::to_string).chain([address.clone()]);
            let markers: Vec<_> = receivers
                .map(|owner| {
                    let mut marker = Marker::new(target, ip, &kept.rule, &owner, list.path);
                    marker.is_dropped = kept.is_dropped;
                    marker
                })
                .collect();
            let mut file = self.file_in(folder_of(resource));
            if let Some(file) = &mut file {
                file.add_markers(&markers);
            }
            outcomes.push(
                match condition_to_add(inventory, kept, list, object, has_twin) {
                    Ok(None) => RuleInPlan::Drift(address),
                    Ok(Some(condition)) => {
                        let addition = kept.addition(resource, list, condition);
                        if let Some(file) = file {
                            file.add(resource, list, kept.kind(), addition);
                        }
                        RuleInPlan::Added(address)
                    }
                    Err(why) => RuleInPlan::Removed(Conflict {
                        resource: address,
                        why,
                        defers_a_provider: defers_a_provider(inventory.map, resource),
                    }),
                },
            );
            self.markers.extend(markers);
        }
        // A firewall with two places for its list is mentioned once, by the one that it uses.
        let is_drift = |outcome: &RuleInPlan| matches!(outcome, RuleInPlan::Drift(_));
        if outcomes.iter().all(is_drift) {
            outcomes.truncate(1);
        } else {
            outcomes.retain(|outcome| !is_drift(outcome));
        }
        outcomes
    }

    /// Puts a marker in the root module's own folder, and so in any plan that is saved.
    pub(crate) fn mark_root(&mut self, inventory: &Inventory, marker: Marker) {
        let folder = Path::new(".").join(&inventory.map.root.path).canonicalize();
        if let Some(file) = self.file_in(folder.ok()) {
            file.add_markers(std::slice::from_ref(&marker));
        }
        self.markers.push(marker);
    }

    /// The stub of a module has no folder.
    fn file_in(&mut self, folder: Option<PathBuf>) -> Option<&mut OverrideFile> {
        let folder = folder?;
        let found = self.files.iter().position(|file| file.folder == folder);
        let index = found.unwrap_or_else(|| {
            self.files.push(OverrideFile::new(folder));
            self.files.len() - 1
        });
        self.files.get_mut(index)
    }
}

/// The condition under which to add a rule to a list, or None if Terraform leaves the list alone.
/// An error says why no override can add it.
fn condition_to_add(
    inventory: &Inventory,
    kept: &Kept,
    list: &AllowList,
    object: &Object,
    has_twin: bool,
) -> Result<Option<String>, &'static str> {
    let resource = object.resource;
    let is_stub = inventory.map.root[resource.call].status != ModuleStatus::Read;
    let trial = [kept.addition(resource, list, "true".into())];
    let can_restate = restated(&resource.block, kept.kind(), list, &trial).is_some();
    let top = list.path.split('.').next().unwrap_or_default();
    let is_set = object
        .view
        .as_ref()
        .is_some_and(|view| !view.settings_at(list.path).is_empty());
    let is_set_otherwise =
        is_set && (is_stub || is_json(resource) || resource.block.body.attribute(top).is_some());
    if object.ignores(list.path) {
        return match kept.base {
            Some(_) => Err("`ignore_changes` covers the list"),
            None => Ok(None),
        };
    } else if !can_restate && !is_set_otherwise {
        return Ok(None);
    } else if has_twin {
        return Err("two resources have its name");
    } else if is_stub {
        return Err("its module has not been fetched");
    } else if is_json(resource) {
        return Err("it is written in JSON");
    } else if resource.block.span.owner() == Owner::Template {
        return Err("Terragrunt generates it");
    }
    let condition = instance_condition(inventory, kept.target(), list, object)?;
    can_restate
        .then_some(Some(condition))
        .ok_or("its rules are not written as blocks")
}

/// Whether a pending change to a resource defers a read that some provider needs.
fn defers_a_provider(map: &AccessMap, resource: &Resource) -> bool {
    let (graph, tool) = (
        Graph::new(map.root),
        map.root.tool.unwrap_or(Tool::Terraform),
    );
    let changed = tflatch_config::Dependency::Resource(resource.id);
    let mut used = map.provider_routes().filter(|(route, _)| !route.is_idle());
    used.any(|(route, provider)| {
        let settings = route
            .endpoint
            .iter()
            .chain(&route.trust)
            .chain(&route.credentials);
        let mut triggers = settings
            .flat_map(|setting| setting.value.origins())
            .flat_map(|origin| map.evaluator.triggers(&origin, tool));
        graph.provider_dependencies(provider.id).contains(&changed) && triggers.next().is_some()
    })
}

fn is_json(resource: &Resource) -> bool {
    resource
        .block
        .span
        .source()
        .path
        .extension()
        .is_some_and(|end| end == "json")
}

/// None for a block that is in no file.
fn folder_of(resource: &Resource) -> Option<PathBuf> {
    let span = &resource.block.span;
    let file = Path::new(".").join(&span.source().path);
    let folder = file
        .parent()
        .filter(|_| matches!(span.owner(), Owner::User | Owner::Fetched));
    folder?.canonicalize().ok()
}
