//! Keys, and what each may do.

mod policy;

use std::fmt;

use tflatch_catalog::registry::Code;

pub(crate) use policy::{Action, Policy, Resource};

use crate::clock::{now, shown_time};
use crate::failure::{Because, Result};
use crate::secret;

pub(crate) const ID_PREFIX: &str = "key-";

#[derive(Clone, Default)]
pub(crate) struct Key {
    /// Not a secret, and not a UUID, so that nothing mistakes it for one of Terralist's keys.
    pub(crate) id: String,
    /// Empty until the key is stored.
    pub(crate) hash: String,
    pub(crate) name: String,
    /// A label, which is the object that `api-keys` policies are about.
    pub(crate) scope: String,
    pub(crate) created_by: String,
    pub(crate) expires: Option<i64>,
    pub(crate) namespace: Option<Home>,
    pub(crate) policies: Vec<Policy>,
}

/// The namespace that a key is confined to.
#[derive(Clone)]
pub(crate) struct Home {
    pub(crate) id: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn named(name: &str) -> Self {
        Self {
            id: format!("{ID_PREFIX}{}", secret::random(8)),
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// It may publish, read and remove in a namespace, and cannot change who else may.
    pub(crate) fn confined_to(self, id: &str, name: &str) -> Self {
        Self {
            policies: Policy::of_namespace(name),
            namespace: Some(Home {
                id: id.to_owned(),
                name: name.to_owned(),
            }),
            ..self
        }
    }

    /// The namespace of a path that names none.
    pub(crate) fn home(&self) -> Result<&str> {
        let homeless = || format!("the path names no namespace, and {self} belongs to none");
        let home = self.namespace.as_ref().map(|home| &*home.name);
        home.ok_or_else(|| Code::NamespaceRequired.because(homeless()))
    }

    pub(crate) fn check_current(&self) -> Result<()> {
        match self.expires {
            Some(end) if end <= now() => {
                Err(Code::KeyExpired.because(format!("{self} expired at {}", shown_time(end))))
            }
            _ => Ok(()),
        }
    }

    /// One policy must allow it, and none deny it.
    pub(crate) fn may(&self, action: Action, resource: Resource, object: &str) -> bool {
        let policies = self.policies.iter();
        let mut effects = policies
            .filter(|policy| policy.is_about(action, resource, object))
            .map(Policy::allows);
        effects.next() == Some(true) && effects.all(|allows| allows)
    }

    pub(crate) fn require(&self, action: Action, resource: Resource, object: &str) -> Result<()> {
        if self.may(action, resource, object) {
            return Ok(());
        }
        let message = format!("{self} may not {action} {resource} `{object}`");
        Err(Code::KeyNotAllowed.because(message))
    }

    /// For actions that would bypass a denial, such as renaming the namespace that it names.
    pub(crate) fn require_no_denial(&self, deed: &str) -> Result<()> {
        match self.policies.iter().find(|policy| !policy.allows()) {
            Some(denial) => Err(Code::KeyNotAllowed
                .because(format!(
                    "{self} may not {deed}, which could get round its `{denial}`"
                ))
                .with_fix("use a key that has no denials")),
            None => Ok(()),
        }
    }

    /// Limits a key that this one creates to this one's permissions, denials and expiry.
    pub(crate) fn delegate(&self, mut child: Key) -> Result<Key> {
        if child.namespace.is_some() {
            // Such a key has no policies of its own to carry a denial in.
            self.require_no_denial("make a namespace's key")?;
        }
        let (allowed, denied): (Vec<_>, Vec<_>) = self.policies.iter().partition(|it| it.allows());
        for wanted in child.policies.iter().filter(|policy| policy.allows()) {
            if !allowed.iter().any(|held| held.covers(wanted)) {
                return Err(Code::KeyNotAllowed
                    .because(format!(
                        "{self} may not make a key with `{wanted}`, which it lacks itself"
                    ))
                    .with_fix("narrow the new key's policies, or use the first key"));
            }
        }
        child.policies.extend(denied.into_iter().cloned());
        child.expires = child.expires.into_iter().chain(self.expires).min();
        child.created_by.clone_from(&self.name);
        Ok(child)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "key `{}`", self.name)?;
        (self.namespace.as_ref()).map_or(Ok(()), |home| write!(f, " of namespace {}", home.name))
    }
}
