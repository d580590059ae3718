//! One entry of `resource_changes`.

use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::parsed;
use crate::Value;

pub use tflatch_logs::Action;

/// A planned action with the values before and after it.
#[derive(Deserialize)]
pub struct ResourceChange {
    /// The instance's address.
    pub address: String,
    /// Its type.
    #[serde(rename = "type", default)]
    pub kind: String,
    action_reason: Option<String>,
    change: Detail,
}

#[derive(Deserialize)]
struct Detail {
    actions: Vec<String>,
    before: Option<Box<RawValue>>,
    after: Option<Box<RawValue>>,
    after_unknown: Option<Box<RawValue>>,
    replace_paths: Option<Box<RawValue>>,
}

impl ResourceChange {
    /// What is done.
    pub fn action(&self) -> Action {
        let actions: Vec<&str> = self.change.actions.iter().map(String::as_str).collect();
        match actions[..] {
            ["create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["delete" | "forget", "create"] | ["create", "delete" | "forget"] => Action::Replace,
            ["read" | "open"]
                if self.action_reason.as_deref() != Some("read_because_check_nested") =>
            {
                Action::Defer
            }
            _ => Action::Keep,
        }
    }

    /// Whether it is a change to a managed resource, which is what makes a read wait.
    pub fn is_pending(&self) -> bool {
        !matches!(self.action(), Action::Keep | Action::Defer)
    }

    /// Whether it destroys an object, also to replace it.
    pub fn destroys(&self) -> bool {
        matches!(self.action(), Action::Replace | Action::Delete)
    }

    /// The attributes as they are now; null for something that is yet to be created.
    pub fn before(&self) -> Value {
        Value::from_json(&parsed(self.change.before.as_deref()), &Json::Null)
    }

    /// The attributes after the apply; null for something that is destroyed.
    pub fn after(&self) -> Value {
        Value::from_json(
            &parsed(self.change.after.as_deref()),
            &parsed(self.change.after_unknown.as_deref()),
        )
    }

    /// The names of the attributes that force a replacement or, failing that, that an update
    /// changes. Those that merely follow from another, such as `tags_all`, are left out.
    pub fn attributes(&self) -> Vec<String> {
        let paths = parsed(self.change.replace_paths.as_deref());
        let paths = paths.as_array().into_iter().flatten();
        let mut names: Vec<String> = paths
            .filter_map(|path| path[0].as_str().map(String::from))
            .collect();
        if names.is_empty() && self.action() == Action::Update {
            let before = self.before();
            let (known, unknown): (Vec<_>, Vec<_>) = (self.after().entries().into_iter().flatten())
                .filter(|(name, after)| {
                    before
                        .get(name)
                        .is_none_or(|before| before.equals(after) != Some(true))
                })
                .partition(|(_, after)| after.is_known());
            let changed = if known.is_empty() { unknown } else { known };
            names.extend(changed.into_iter().map(|(name, _)| name.to_string()));
        }
        names.dedup();
        let derived = |name: &String| {
            matches!(
                name.as_str(),
                "tags_all" | "effective_labels" | "terraform_labels"
            )
        };
        if !names.iter().all(derived) {
            names.retain(|name| !derived(name));
        }
        names
    }
}
