//! Plan JSON as `terraform show -json` and `tofu show -json` print it, and state files.
//!
//! A plan holds secrets in clear, so nothing here prints a value. Values stay as unparsed JSON
//! until they are asked for, which keeps a large plan's cost near its size.

mod change;
mod read;
mod state;

use std::collections::HashMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::value::RawValue;

pub use change::{Action, ResourceChange};
pub use read::{MAX_PLAN_BYTES, PlanError, is_saved_plan};

use crate::{Inputs, Value, without_keys};

/// Positions in a list, by address without instance keys.
type Index = HashMap<String, Vec<usize>>;

/// What a real plan found and decided. A plan that ended in an error can be used too.
#[derive(Default)]
pub struct Plan {
    /// When it was made.
    pub timestamp: Option<Timestamp>,
    /// Whether it ended in an error, and so lacks the resources that failed.
    pub errored: bool,
    variables: Vec<(String, Box<RawValue>)>,
    changes: Vec<ResourceChange>,
    /// What was in state, refreshed, and the data sources that were read.
    prior: Vec<Stored>,
    deposed: Vec<Stored>,
    changes_index: Index,
    prior_index: Index,
}

/// One resource instance as state has it.
#[derive(Clone, serde::Deserialize)]
pub struct Stored {
    /// Its address.
    pub address: String,
    /// Its type.
    #[serde(rename = "type", default)]
    pub kind: String,
    /// The resources that it depended on when it was last applied.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// Its provider configuration, as a state file writes it. Plan JSON does not say.
    #[serde(skip)]
    pub provider: String,
    values: Option<Box<RawValue>>,
}

impl Stored {
    /// Its attributes.
    pub fn values(&self) -> Value {
        Value::from_json(&parsed(self.values.as_deref()), &serde_json::Value::Null)
    }

    /// Its attributes as JSON text, which may hold secrets.
    pub fn json(&self) -> &str {
        self.values.as_deref().map_or("null", RawValue::get)
    }

    /// Gives it other attributes.
    pub fn set_values(&mut self, values: &serde_json::Value) {
        self.values = serde_json::value::to_raw_value(values).ok();
    }

    /// Whether it is a data source.
    pub fn is_data(&self) -> bool {
        self.address.contains(&format!("data.{}.", self.kind))
    }
}

impl Plan {
    /// Gives the root variables the values that the plan was made with.
    pub fn set_variables(&self, inputs: &mut Inputs) {
        for (name, value) in &self.variables {
            inputs.add_json(name, value.get());
        }
    }

    /// Every planned action, also those that do nothing.
    pub fn changes(&self) -> &[ResourceChange] {
        &self.changes
    }

    /// Everything in the state that the plan started from.
    pub fn prior(&self) -> &[Stored] {
        &self.prior
    }

    /// The objects of a state file that were replaced and are yet to be destroyed.
    pub fn deposed(&self) -> &[Stored] {
        &self.deposed
    }

    /// The actions on all instances of the resource at an address.
    pub fn changes_of(&self, address: &str) -> impl Iterator<Item = &ResourceChange> + use<'_> {
        let positions = self.changes_index.get(&without_keys(address));
        positions.into_iter().flatten().map(|&at| &self.changes[at])
    }

    /// All stored instances of the resource at an address.
    pub fn prior_of(&self, address: &str) -> impl Iterator<Item = &Stored> + use<'_> {
        let positions = self.prior_index.get(&without_keys(address));
        positions.into_iter().flatten().map(|&at| &self.prior[at])
    }

    /// The action on one instance. An address whose keys are not known matches the first.
    pub fn change(&self, address: &str) -> Option<&ResourceChange> {
        find_instance(self.changes_of(address), address, |change| &change.address)
    }

    /// One stored instance. An address whose keys are not known matches the first.
    pub fn stored(&self, address: &str) -> Option<&Stored> {
        find_instance(self.prior_of(address), address, |stored| &stored.address)
    }

    /// The address, without instance keys, of every resource that the plan mentions.
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        let all = self.changes_index.keys().chain(self.prior_index.keys());
        all.unique().map(String::as_str)
    }

    /// The state alone, with some objects changed.
    pub fn state_with(&self, edit: impl FnMut(&mut Stored)) -> Self {
        let mut prior = self.prior.clone();
        prior.iter_mut().for_each(edit);
        Self {
            prior,
            ..Self::default()
        }
        .indexed()
    }

    fn indexed(mut self) -> Self {
        self.changes_index = index(self.changes.iter().map(|change| &change.address));
        self.prior_index = index(self.prior.iter().map(|stored| &stored.address));
        self
    }
}

fn index<'a>(addresses: impl Iterator<Item = &'a String>) -> Index {
    addresses
        .map(|address| without_keys(address))
        .zip(0..)
        .into_group_map()
}

fn find_instance<'a, T>(
    candidates: impl Iterator<Item = &'a T>,
    wanted: &str,
    address: fn(&T) -> &String,
) -> Option<&'a T> {
    let candidates: Vec<&T> = candidates.collect();
    let exact = candidates
        .iter()
        .find(|candidate| address(candidate) == wanted);
    let has_fewer_keys =
        |candidate: &&&T| address(candidate).matches('[').count() > wanted.matches('[').count();
    exact
        .or_else(|| candidates.iter().find(has_fewer_keys))
        .copied()
}

fn parsed(raw: Option<&RawValue>) -> serde_json::Value {
    raw.and_then(|raw| serde_json::from_str(raw.get()).ok())
        .unwrap_or_default()
}
