//! Terralist's policies: a resource, an action, a pattern of objects, and an effect.

use derive_more::Display;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::failure::{Result, invalid};

const RESOURCES: [&str; 6] = [
    "modules",
    "providers",
    "authorities",
    "api-keys",
    "settings",
    "*",
];
const ACTIONS: [&str; 5] = ["get", "create", "update", "delete", "*"];
const LONGEST_PATTERN: usize = 256;

#[derive(Clone, Copy, Display)]
#[display(rename_all = "kebab-case")]
pub(crate) enum Resource {
    Modules,
    Providers,
    Authorities,
    ApiKeys,
}

#[derive(Clone, Copy, Display)]
#[display(rename_all = "kebab-case")]
pub(crate) enum Action {
    Get,
    Create,
    Update,
    Delete,
}

#[derive(Clone, Default, Serialize, Deserialize, Display)]
#[serde(default)]
#[display("{effect} {action} {resource} {object}")]
pub(crate) struct Policy {
    resource: String,
    action: String,
    object: String,
    effect: String,
}

impl Policy {
    fn allowing(resource: &str, action: &str, object: &str) -> Self {
        Self {
            resource: resource.to_owned(),
            action: action.to_owned(),
            object: object.to_owned(),
            effect: "allow".to_owned(),
        }
    }

    pub(crate) fn everything() -> Self {
        Self::allowing("*", "*", "*")
    }

    pub(super) fn of_namespace(name: &str) -> Vec<Self> {
        let within = format!("{name}/*");
        vec![
            Self::allowing("modules", "*", &within),
            Self::allowing("providers", "*", &within),
            Self::allowing("authorities", "get", name),
        ]
    }

    /// A policy that can match nothing is refused, as a denial would fail in silence.
    pub(crate) fn check(&self) -> Result<()> {
        let one_of = |field: &str, value: &str, known: &[&str]| {
            let fix = format!("use one of {}", known.join(", "));
            let unknown = || invalid(format!("a policy's {field} cannot be `{value}`"), fix);
            known.contains(&value).then_some(()).ok_or_else(unknown)
        };
        one_of("resource", &self.resource, &RESOURCES)?;
        one_of("action", &self.action, &ACTIONS)?;
        one_of("effect", &self.effect, &["allow", "deny"])?;
        let object = &self.object;
        if object.is_empty() || object.len() > LONGEST_PATTERN || object.contains(['?', '[', '{']) {
            let message = format!("a policy's object cannot be `{object}`");
            return Err(invalid(message, "use names and `*`, as in `acme/*`"));
        }
        let form = match &*self.resource {
            "modules" => "NAMESPACE/NAME/SYSTEM",
            "providers" => "NAMESPACE/NAME",
            "authorities" => "NAMESPACE",
            _ => return Ok(()),
        };
        let (given, wanted) = (object.matches('/').count(), form.matches('/').count());
        if given > wanted || given < wanted && !object.contains('*') {
            let message = format!("`{self}` would match nothing");
            return Err(invalid(
                message,
                format!("write its object as {form}, with `*` for any text"),
            ));
        }
        Ok(())
    }

    pub(super) fn allows(&self) -> bool {
        self.effect == "allow"
    }

    pub(super) fn is_about(&self, action: Action, resource: Resource, object: &str) -> bool {
        matches(&self.resource, &resource.to_string())
            && matches(&self.action, &action.to_string())
            && matches(&self.object, object)
    }

    /// Whether this is about everything that `other` is. Only a `*` matches the other's `*`.
    pub(super) fn covers(&self, other: &Self) -> bool {
        matches(&self.resource, &other.resource)
            && matches(&self.action, &other.action)
            && matches(&self.object, &other.object)
    }
}

/// Ignores case. A `*` stands for any text, slashes included.
fn matches(pattern: &str, text: &str) -> bool {
    pattern == "*" || WildMatch::new_case_insensitive(pattern).matches(text)
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_crosses_slashes_and_nothing_else_is_special() {
        for (pattern, text) in [
            ("*", ""),
            ("acme/*", "ACME/vpc/aws"),
            ("*/v*/aws", "a/vpc/aws"),
        ] {
            assert!(matches(pattern, text), "{pattern} {text}");
        }
        for (pattern, text) in [
            ("acme/*", "acme2/x"),
            ("a*a", "a"),
            ("*ab", "b"),
            ("acme", "acme/x"),
            ("acme/v*", "acme/*"),
        ] {
            assert!(!matches(pattern, text), "{pattern} {text}");
        }
    }
}
