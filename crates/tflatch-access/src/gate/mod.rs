//! A gate on one resource: whether it is closed, and whether the runner has a way in.

mod admission;
mod allowance;
mod aws;
mod inside;
pub(crate) mod perimeter;
mod read;

use tflatch_config::{Instance, View};
use tflatch_report::Span;

pub use admission::{Admission, Runner};
pub use allowance::{Allowance, LetsIn};

use crate::Links;
use crate::catalogue::GateKind;

/// One gate on one resource instance.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Its row in the catalogue.
    pub kind: &'static GateKind,
    /// What it guards.
    pub guarded: Instance,
    /// What it does to a caller.
    pub barrier: Barrier,
}

/// What a gate does to a caller.
#[derive(Clone, Debug)]
pub enum Barrier {
    /// It lets everyone in.
    Open,
    /// It refuses some.
    Closed(Closed),
    /// The setting at this place decides, and for this reason its value cannot be told.
    Undetermined(Span, String),
}

/// How a gate is closed.
#[derive(Clone, Debug)]
pub struct Closed {
    /// The resource whose setting closes it: the guarded one, or one that holds its rules.
    pub by: Instance,
    /// That setting, in the user's own files.
    pub place: Span,
    /// Its name, where one argument does it.
    pub setting: Option<String>,
    /// Where its value is written, if that is somewhere else.
    pub written_at: Option<Span>,
    /// Whether there is no public endpoint at all, so that no listed address helps.
    pub is_private: bool,
    /// What is still let in.
    pub allowances: Vec<Allowance>,
}

/// Gives the arguments of an instance: those that are written, or those that a plan has.
pub(crate) type Values<'a, 'f> = &'f dyn Fn(&Instance) -> Option<View<'a>>;

impl Gate {
    /// Reads a gate as the configuration sets it.
    pub(crate) fn read(links: &Links, kind: &'static GateKind, guarded: Instance) -> Self {
        let evaluator = links.evaluator;
        let barrier = read::barrier(links, kind, &guarded, &|instance| {
            Some(evaluator.view(instance))
        });
        Self {
            kind,
            guarded,
            barrier,
        }
    }

    /// The same gate with other values for its resources, such as a plan's.
    pub fn with_values<'a>(&self, links: &Links<'a>, values: Values<'a, '_>) -> Self {
        let barrier = read::barrier(links, self.kind, &self.guarded, values);
        Self {
            barrier,
            ..self.clone()
        }
    }

    /// How it is closed, if it is known to be.
    pub fn closed(&self) -> Option<&Closed> {
        match &self.barrier {
            Barrier::Closed(closed) => Some(closed),
            _ => None,
        }
    }
}
