//! The resource instance that an unknown value is an attribute of.

use std::rc::Rc;

use derive_more::{Debug, Display};

use super::{UnknownReason, Value};
use crate::ResourceId;
use crate::syntax::Name;

/// Whether something that `count` or `for_each` governs is there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It is.
    Certain,
    /// It is, unless a collection of unknown size turns out to be empty.
    Likely,
    /// An undetermined condition decides.
    Undetermined(UnknownReason),
}

impl Presence {
    /// The presence of something that needs both this and `other`.
    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Undetermined(_), _) | (_, Self::Certain) => self.clone(),
            _ => other.clone(),
        }
    }

    /// Why it is undetermined, if it is.
    pub fn unknown_reason(&self) -> Option<&UnknownReason> {
        match self {
            Self::Undetermined(reason) => Some(reason),
            _ => None,
        }
    }
}

/// One instance of a resource, or one that stands for all when their number is unknown. It
/// displays as its address.
#[derive(Clone, Debug, Display)]
#[display("{}", _0.address)]
#[debug("{self}")]
pub struct Instance(Rc<InstanceData>);

struct InstanceData {
    resource: ResourceId,
    env: Env,
    address: String,
    presence: Presence,
}

impl Instance {
    pub(crate) fn new(resource: ResourceId, env: Env, address: String, presence: Presence) -> Self {
        Self(Rc::new(InstanceData {
            resource,
            env,
            address,
            presence,
        }))
    }

    /// The resource that it is an instance of.
    pub fn resource(&self) -> ResourceId {
        self.0.resource
    }

    /// Its address, with the keys that are known.
    pub fn address(&self) -> &str {
        &self.0.address
    }

    /// Whether it is there.
    pub fn presence(&self) -> Presence {
        self.0.presence.clone()
    }

    pub(crate) fn env(&self) -> Env {
        self.0.env.clone()
    }
}

impl PartialEq for Instance {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// One instance of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ScopeId(pub(crate) usize);

/// A module instance, and the names that `for`, `for_each`, `count` and `dynamic` have bound.
#[derive(Clone)]
pub(crate) struct Env {
    pub(crate) scope: ScopeId,
    bindings: Option<Rc<Binding>>,
}

struct Binding {
    name: Name,
    value: Value,
    outer: Option<Rc<Binding>>,
}

impl Env {
    pub(crate) fn of(scope: ScopeId) -> Self {
        Self {
            scope,
            bindings: None,
        }
    }

    pub(crate) fn bind(&self, name: &str, value: Value) -> Self {
        let binding = Binding {
            name: name.into(),
            value,
            outer: self.bindings.clone(),
        };
        Self {
            scope: self.scope,
            bindings: Some(Rc::new(binding)),
        }
    }

    pub(crate) fn bound(&self, name: &str) -> Option<&Value> {
        std::iter::successors(self.bindings.as_deref(), |binding| binding.outer.as_deref())
            .find(|binding| &*binding.name == name)
            .map(|binding| &binding.value)
    }
}
