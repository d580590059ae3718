//! Keeps Terraform from fighting a leased rule on a list that it owns.
//!
//! Terraform would plan to delete the rule, and shut the door in the middle of its own apply. An
//! override file, which lasts as long as the run, restates the user's list with the rule added.
//! Their own edits to the list still show, which `ignore_changes` would hide.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tflatch_config::{Graph, Insight, Resource, Tool};
use tflatch_lease::{Kind, Rule, Site};
use tflatch_report::Owner;

use super::lists::{Form, List};
use super::object::Object;
use super::splice::{quoted, restated};
use super::{Gates, Mark, Override};

/// What it takes to keep some leased rules through a run.
#[derive(Default)]
pub struct Carry {
    /// The files to write.
    pub files: Vec<Override>,
    /// How it goes for each rule on a list that the root owns.
    pub rules: Vec<(Site, Carried)>,
}

/// What becomes of one leased rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Carried {
    /// An override file adds it to this resource's list.
    Added(String),
    /// This resource leaves its list alone, and takes the rule into its state.
    Absorbed(String),
    /// The configuration lists the same address, so the lease hides that it is not applied yet.
    Declared,
    /// Terraform will plan to remove it.
    Fought {
        /// The resource that owns the list.
        owner: String,
        /// Why no override can help.
        why: &'static str,
        /// Whether that pending change puts off a read which a provider needs.
        defers_a_provider: bool,
    },
}

impl Gates<'_> {
    /// Works out the override files for a lease's rules. Nothing is written.
    pub fn carry(&self, lease: &str, address: Ipv4Addr, rules: &[(Site, Rule)]) -> Carry {
        let mut carry = Carry::default();
        for (site, rule) in rules {
            if self.declared(site).lists(address) {
                carry.rules.push((site.clone(), Carried::Declared));
                continue;
            }
            let mut holders = self.holders(site);
            holders
                .retain(|(list, object, _)| list.form != Form::Resources && object.view.is_some());
            for (list, object, _) in &holders {
                let has_twin = holders.iter().any(|(other_list, other, is_sure)| {
                    *is_sure
                        && other_list.resource == list.resource
                        && other.address != object.address
                });
                let (resource, condition) =
                    (object.resource, self.way_into(site, list, object, has_twin));
                let file = carry.file_in(folder_of(resource));
                file.mark(&Mark::new(
                    site,
                    address,
                    rule,
                    lease,
                    resource.to_string(),
                    list.path,
                ));
                let carried = match condition {
                    Ok(None) => Carried::Absorbed(object.address.clone()),
                    Ok(Some(condition)) => {
                        file.add(resource, list, condition, &site.gate, rule);
                        Carried::Added(object.address.clone())
                    }
                    Err(why) => self.fought(object, why),
                };
                carry.note(site, carried);
            }
        }
        // A sketch of a module has no folder.
        carry.files.retain(|file| file.folder.is_absolute());
        carry
    }

    /// The condition under which to add a rule to a list, or None if Terraform leaves it alone.
    fn way_into(
        &self,
        site: &Site,
        list: &List,
        object: &Object,
        has_twin: bool,
    ) -> Result<Option<String>, &'static str> {
        let is_stated = restated(&object.resource.block, list, &[]).is_some();
        if !is_stated && !self.may_fight(list, object) {
            return Ok(None);
        } else if has_twin {
            return Err("two resources have its name");
        }
        let condition = self.condition(site, list, object)?;
        is_stated
            .then_some(Some(condition))
            .ok_or("its rules are not written as blocks")
    }

    /// Whether a list that has no place for a rule is written all the same.
    fn may_fight(&self, list: &List, object: &Object) -> bool {
        let top = list.path.split('.').next().unwrap_or_default();
        let is_sketch = self.map.root[object.resource.call].insight != Insight::Read;
        let is_set = object
            .view
            .as_ref()
            .is_some_and(|view| !view.settings_at(list.path).is_empty());
        is_set
            && (is_sketch
                || is_json(object.resource)
                || object.resource.block.body.attribute(top).is_some())
    }

    /// An expression that is true for this instance alone. A module's folder may serve other
    /// calls and other roots, whose gates must not get the rule.
    fn condition(&self, site: &Site, list: &List, object: &Object) -> Result<String, &'static str> {
        let (root, resource) = (self.map.root, object.resource);
        if root[resource.call].insight != Insight::Read {
            return Err("its module has not been fetched");
        } else if is_json(resource) {
            return Err("it is written in JSON");
        } else if resource.block.span.owner() == Owner::Template {
            return Err("Terragrunt generates it");
        }
        let mut keys = list.keys.to_vec();
        keys.extend((list.keys == ["storage_account_id"]).then_some("storage_account_name"));
        let tests: Vec<_> = keys
            .iter()
            .filter_map(|&key| Some((key, test_of(site, object, key)?)))
            .collect();
        let is_named = tests
            .iter()
            .any(|(key, _)| *key == "name" || key.starts_with("storage_account"));
        let shares_block = |other: &&Resource| Arc::ptr_eq(&other.block, &resource.block);
        let instances: Vec<_> = root
            .resources()
            .iter()
            .filter(shares_block)
            .flat_map(|other| self.objects_of(other))
            .collect();
        let is_alike = |other: &&Object| {
            other.view.is_some()
                && tests
                    .iter()
                    .all(|(key, _)| other.written(key) == object.written(key))
        };
        let is_known = tests.iter().all(|(key, _)| object.written(key).is_some());
        if instances.iter().filter(is_alike).count() > 1 && (is_known || !is_named) {
            return Err("nothing in its block tells it from the block's other instances");
        }
        let tests: Vec<_> = tests.into_iter().map(|(_, test)| test).collect();
        Ok(if tests.is_empty() {
            "true".into()
        } else {
            tests.join(" && ")
        })
    }

    fn fought(&self, object: &Object, why: &'static str) -> Carried {
        let (root, evaluator) = (self.map.root, self.map.evaluator);
        let owner = tflatch_config::Changer::Resource(object.resource.id);
        let graph = Graph::new(root);
        let defers_a_provider = self
            .map
            .provider_routes()
            .filter(|(route, _)| !route.is_idle())
            .any(|(route, provider)| {
                let settings = route
                    .endpoint
                    .iter()
                    .chain(&route.trust)
                    .chain(&route.credentials);
                let mut triggers = settings
                    .flat_map(|setting| setting.value.origins())
                    .flat_map(|origin| {
                        evaluator.triggers(&origin, root.tool.unwrap_or(Tool::Terraform))
                    });
                graph.behind_provider(provider.id).contains(&owner) && triggers.next().is_some()
            });
        Carried::Fought {
            owner: object.address.clone(),
            why,
            defers_a_provider,
        }
    }
}

impl Carry {
    fn file_in(&mut self, folder: PathBuf) -> &mut Override {
        let index = self
            .files
            .iter()
            .position(|file| file.folder == folder)
            .unwrap_or_else(|| {
                self.files.push(Override::new(folder));
                self.files.len() - 1
            });
        &mut self.files[index]
    }

    /// A resource with two places for its list is mentioned once, by the one that it uses.
    fn note(&mut self, site: &Site, carried: Carried) {
        let is_absorbed = |carried: &Carried| matches!(carried, Carried::Absorbed(_));
        self.rules
            .retain(|(other, earlier)| !(other.is(site) && is_absorbed(earlier)));
        if !is_absorbed(&carried) || !self.rules.iter().any(|(other, _)| other.is(site)) {
            self.rules.push((site.clone(), carried));
        }
    }
}

/// An expression that is true where one argument has this instance's value.
fn test_of(site: &Site, object: &Object, key: &str) -> Option<String> {
    let written = object.resource.block.body.expr(key)?.span.text();
    let value = match key {
        "storage_account_id" => site.gate.id().to_owned(),
        "name" | "storage_account_name" if site.gate.kind() != Kind::SecurityGroup => {
            site.gate.name().to_owned()
        }
        _ => object.text(key)?,
    };
    // A null argument falls back on the provider's, and then tells nothing.
    let setting = object.view.as_ref()?.get(key)?;
    let value = quoted(&value.to_lowercase());
    (!setting.value.is_null()).then(|| format!("try(lower(\n{written}\n), \"\") == {value}"))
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

/// Empty for a block that is in no file.
fn folder_of(resource: &Resource) -> PathBuf {
    let span = &resource.block.span;
    let file = Path::new(".").join(&span.source().path);
    let folder = file
        .parent()
        .filter(|_| matches!(span.owner(), Owner::User | Owner::Fetched));
    folder
        .and_then(|folder| folder.canonicalize().ok())
        .unwrap_or_default()
}
