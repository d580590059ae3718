//! Whether an IP address that the configuration does not seem to declare is sure not to be.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use ipnet::IpNet;
use tflatch_catalog::ListForm;
use tflatch_config::{Evaluator, ModuleStatus, Origin, UnknownReason, Value};
use tflatch_report::{decode, list, slashed};

use super::{Declared, Inventory, entries};
use crate::{FirewallTarget, parse_range};

/// How far below the root module variable files are looked for, as in `envs/prod/eu.tfvars`.
const MAX_DEPTH: usize = 3;
const GIVE_VARIABLES: &str = "give the variables of the run with --var-file or --var";

impl Inventory<'_> {
    /// Why a range that `declared` lacks may be declared all the same, and what would settle it.
    pub(crate) fn may_declare(
        &self,
        target: &FirewallTarget,
        declared: &Declared,
        range: IpNet,
    ) -> Option<String> {
        if !declared.unknown_in.is_empty() {
            return Some(format!(
                "{} lists IP addresses that cannot be determined here; {GIVE_VARIABLES}",
                list(&declared.unknown_in)
            ));
        }
        self.unread_part(target)
            .or_else(|| self.other_owner(target))
            .or_else(|| self.other_variables(target, range))
    }

    fn unread_part(&self, target: &FirewallTarget) -> Option<String> {
        let (root, kind) = (self.map.root, target.firewall.kind());
        if let Some(skipped) = root.skipped.first() {
            return Some(format!(
                "{} was not read; see `tflatch check`",
                slashed(&skipped.file)
            ));
        }
        if !root.unresolved_parts.is_empty() {
            return Some("the Terragrunt unit is not read in full; see `tflatch check`".into());
        }
        // Where rules can be resources of their own, any module may hold some.
        let is_anywhere = kind.lists.iter().any(|list| list.resource != kind.resource);
        let owners = self.list_owners(target);
        let call = root.calls().iter().find(|call| {
            let has_owner = owners
                .iter()
                .any(|(_, owner, _)| owner.resource.call == call.id);
            call.status != ModuleStatus::Read && (is_anywhere || has_owner || owners.is_empty())
        })?;
        Some(format!(
            "{} is not fetched; run `terraform get`",
            call.address
        ))
    }

    fn other_owner(&self, target: &FirewallTarget) -> Option<String> {
        let owners = self.list_owners(target);
        let is_one_rule = |form| matches!(form, ListForm::Resources);
        let has_rules = owners.iter().any(|(list, ..)| is_one_rule(list.form));
        let mut has_list = false;
        for (list, owner, _) in owners.iter().filter(|(list, ..)| !is_one_rule(list.form)) {
            let names = owner.text("name").zip(owner.written("name"));
            if let Some((applied, written)) = names.filter(|(a, b)| !a.eq_ignore_ascii_case(b)) {
                return Some(format!(
                    "{} is {applied} in the state and {written} with these variables; {GIVE_VARIABLES}",
                    owner.address
                ));
            }
            let (blocks, _) = list.path.rsplit_once('.').unwrap_or_default();
            let is_written = owner
                .view
                .as_ref()
                .is_some_and(|view| !view.blocks_at(blocks).is_empty());
            has_list |= is_written || has_rules || !list.is_computed;
        }
        (!has_list).then(|| "this configuration does not manage the allow-list; give --dir the root module that does".into())
    }

    /// A variable that was not given may have another value in real runs. The state shows what the
    /// last one declared, but also what it found on the firewall, so it can only rule a range out.
    fn other_variables(&self, target: &FirewallTarget, range: IpNet) -> Option<String> {
        let variables = self.variables_that_may_list(target, range)?;
        let is_it = |entry: &Value| entry.text().and_then(parse_range) == Some(range);
        let is_stored = self.list_owners(target).iter().any(|(list, owner, _)| {
            let stored = owner.view.as_ref().zip(owner.stored.clone());
            stored.is_some_and(|(view, stored)| {
                entries(list, &view.with_values(stored), &target.firewall)
                    .iter()
                    .any(is_it)
            })
        });
        let sign =
            match file_that_lists(&Path::new(".").join(&self.map.root.path), range, MAX_DEPTH) {
                Some(file) => format!(
                    "{} has it",
                    slashed(file.strip_prefix(".").unwrap_or(&file))
                ),
                None if is_stored => "the state has it".into(),
                None if self.state.is_none() => {
                    "there is no state here to show what was applied".into()
                }
                None => return None,
            };
        Some(format!(
            "the list depends on {variables}, and {sign}; {GIVE_VARIABLES}"
        ))
    }

    fn variables_that_may_list(&self, target: &FirewallTarget, range: IpNet) -> Option<String> {
        let evaluator = Evaluator::new(self.map.root).without_defaults();
        let strict = Self {
            informed: self.state.into_iter().fold(evaluator, Evaluator::with_plan),
            imports: self.imports.clone(),
            ..*self
        };
        let (owners, kind) = (self.list_owners(target), target.firewall.kind());
        let mut open = Vec::new();
        for (list, object, _) in strict.list_owners(target) {
            // Another resource of the protected type is another firewall, whatever its variables.
            let is_relevant = list.resource != kind.resource
                || owners
                    .iter()
                    .any(|(_, owner, _)| owner.resource.id == object.resource.id);
            if let Some(view) = object.view.filter(|_| is_relevant) {
                open.extend(entries(list, &view, &target.firewall));
            }
        }
        open.retain(|entry| {
            entry
                .text()
                .is_none_or(|text| parse_range(text) == Some(range))
        });
        let unset = |origin: Origin| match origin.unknown_reason()? {
            UnknownReason::Unset(name) => Some(format!("var.{name}")),
            _ => None,
        };
        let names: BTreeSet<_> = open
            .iter()
            .flat_map(Value::origins)
            .filter_map(unset)
            .collect();
        (!open.is_empty()).then(|| {
            if names.is_empty() {
                "a variable".into()
            } else {
                list(names)
            }
        })
    }
}

/// A variables file at or below a folder in which the range is written.
fn file_that_lists(folder: &Path, range: IpNet, depth: usize) -> Option<PathBuf> {
    let has_range = |path: &Path| {
        let bytes = fs::read(path).unwrap_or_default();
        let is_between = |letter: char| !letter.is_ascii_hexdigit() && !".:/".contains(letter);
        decode(&bytes)
            .split(is_between)
            .any(|word| parse_range(word) == Some(range))
    };
    folder.read_dir().ok()?.flatten().find_map(|entry| {
        let (path, name) = (entry.path(), entry.file_name());
        let name = name.to_string_lossy();
        if path.is_dir() {
            file_that_lists(
                &path,
                range,
                depth.checked_sub(1).filter(|_| !name.starts_with('.'))?,
            )
        } else {
            (name.contains(".tfvars") && has_range(&path)).then_some(path)
        }
    })
}
