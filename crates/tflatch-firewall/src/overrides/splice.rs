//! Restates the part of a resource block that holds its list, with leased rules added.
//!
//! An override replaces a nested block whole, so each is copied. The user's expressions are copied
//! as they are written, and never evaluated here.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use tflatch_catalog::{AllowList, LeaseKind, LeasedRule, ListForm};
use tflatch_config::syntax::Block;

use crate::FirewallRef;

/// A rule to add, for the instance for which `condition` holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Addition {
    /// The resource and the path of its list.
    pub(super) list: String,
    pub(super) condition: String,
    #[serde(rename = "gate")]
    pub(super) firewall: Option<FirewallRef>,
    pub(super) range: String,
    pub(super) name: Option<String>,
    pub(super) expiry: Option<String>,
    /// The ranges to add it to where the configuration omits a list that the provider then leaves
    /// alone. None if the rule is on the cloud's list already.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) base: Option<Vec<String>>,
}

/// The override for a resource, unless Terraform leaves this list alone.
pub(super) fn restated(
    resource: &Block,
    kind: &LeaseKind,
    list: &AllowList,
    additions: &[Addition],
) -> Option<String> {
    let mut path: Vec<_> = list.path.split('.').collect();
    if matches!(list.form, ListForm::Blocks(_)) {
        path.pop();
    }
    let body = Splice {
        kind,
        list,
        additions,
    }
    .part(resource, &path)?;
    Some(format!("\n{}", enclosed(resource, &body)))
}

struct Splice<'a> {
    kind: &'a LeaseKind,
    list: &'a AllowList,
    additions: &'a [Addition],
}

impl Splice<'_> {
    /// The argument or the blocks that the path starts with, restated.
    fn part(&self, block: &Block, path: &[&str]) -> Option<String> {
        let (&name, rest) = path.split_first()?;
        let named: Vec<_> = block
            .body
            .blocks
            .iter()
            .filter(|inner| inner.makes() == name)
            .collect();
        if !rest.is_empty() {
            let restated: Vec<_> = named.iter().map(|inner| self.whole(inner, rest)).collect();
            let or_copy = |(text, inner): (&Option<String>, &&std::sync::Arc<Block>)| {
                text.clone().unwrap_or_else(|| copy(inner))
            };
            return restated
                .iter()
                .any(Option::is_some)
                .then(|| restated.iter().zip(&named).map(or_copy).collect());
        }
        match (self.list.form, block.body.expr(name)) {
            (ListForm::Argument, Some(value)) => Some(self.argument(name, value.span.text())),
            (ListForm::Argument, None)
                if !self.list.is_computed && !self.kind.is_open_while_empty =>
            {
                Some(self.argument(name, "[]"))
            }
            (ListForm::Argument, None) if self.started().is_some() => {
                Some(self.argument(name, "null"))
            }
            (ListForm::Blocks(_), None) if self.list.is_computed && named.is_empty() => None,
            (ListForm::Blocks(body), None) => {
                let added = self
                    .additions
                    .iter()
                    .map(|addition| addition.block(name, body));
                Some(
                    named
                        .into_iter()
                        .map(|inner| copy(inner))
                        .chain(added)
                        .collect(),
                )
            }
            _ => None,
        }
    }

    /// A nested block with all that it holds.
    fn whole(&self, block: &Block, path: &[&str]) -> Option<String> {
        let (part, name) = match block
            .body
            .blocks_of("content")
            .next()
            .filter(|_| &*block.kind == "dynamic")
        {
            Some(content) => (self.whole(content, path)?, "content"),
            None => (self.part(block, path)?, *path.first()?),
        };
        let arguments = block
            .body
            .attributes
            .iter()
            .filter(|argument| &*argument.name != name);
        let arguments = arguments.map(|argument| format!("{}\n", argument.span.text()));
        let blocks = block
            .body
            .blocks
            .iter()
            .filter(|inner| inner.makes() != name)
            .map(|inner| copy(inner));
        Some(enclosed(
            block,
            &arguments.chain(blocks).chain([part]).collect::<String>(),
        ))
    }

    /// The list of an instance whose configuration omits it, for the additions that have a base.
    fn started(&self) -> Option<String> {
        let lists = self.additions.iter().filter_map(|addition| {
            let ranges = addition.base.as_ref()?.iter().chain([&addition.range]);
            let ranges: Vec<_> = ranges.map(|range| quoted(range)).collect();
            Some(format!(
                "({}) ? [{}] : [],\n",
                addition.plain_condition(),
                ranges.join(", ")
            ))
        });
        let lists: String = lists.collect();
        (!lists.is_empty() && !self.kind.is_open_while_empty).then(|| {
            format!("[for tflatch_started in [flatten([\n{lists}])] : length(tflatch_started) == 0 ? null : tflatch_started][0]")
        })
    }

    fn argument(&self, name: &str, written: &str) -> String {
        let started = self.started();
        // Adding to an empty list would block everyone else from such a cluster.
        let (if_null, guard) = match (self.kind.is_open_while_empty, self.list.is_computed) {
            (true, _) => ("null", " && try(length(tflatch_listed), 0) > 0"),
            (false, true) => (started.as_deref().unwrap_or("null"), ""),
            (false, false) => ("flatten(tflatch_leased)", ""),
        };
        let leased = self
            .additions
            .iter()
            .fold(String::new(), |mut text, addition| {
                let _ = writeln!(
                    text,
                    "({}{guard}) ? [{}] : [],",
                    addition.plain_condition(),
                    quoted(&addition.range)
                );
                text
            });
        format!(
            "{name} = [for tflatch_listed in [(\n{written}\n)] : [for tflatch_leased in [[\n{leased}]] :\n\
             tflatch_listed == null ? {if_null} : flatten([tflatch_listed, tflatch_leased])][0]][0]\n"
        )
    }
}

impl Addition {
    /// A sensitive name would make the whole list sensitive, which hides the user's edits to it.
    fn plain_condition(&self) -> String {
        format!(
            "[for tflatch_is_it in [(\n{}\n)] : try(nonsensitive(tflatch_is_it), tflatch_is_it)][0]",
            self.condition
        )
    }

    fn block(&self, name: &str, body: fn(&LeasedRule) -> String) -> String {
        let content = body(&LeasedRule {
            range: quoted(&self.range),
            label: quoted(self.name.as_deref().unwrap_or_default()),
            expiry: self.expiry.as_deref().map_or("null".into(), quoted),
            port: self
                .firewall
                .as_ref()
                .and_then(FirewallRef::port)
                .unwrap_or_default(),
        });
        format!(
            "dynamic \"{name}\" {{\nfor_each = ({}) ? [1] : []\ncontent {{\n{content}\n}}\n}}\n",
            self.plain_condition()
        )
    }
}

fn copy(block: &Block) -> String {
    format!("{}\n", block.span.text())
}

fn enclosed(block: &Block, body: &str) -> String {
    let labels: Vec<_> = block.labels.iter().map(|label| quoted(label)).collect();
    format!("{} {} {{\n{body}}}\n", block.kind, labels.join(" "))
}

/// An HCL string that is only text, whatever a cloud put in it.
pub(super) fn quoted(text: &str) -> String {
    let printable: String = text.chars().filter(|c| !c.is_control()).collect();
    tflatch_config::hcl_string(&printable)
}
