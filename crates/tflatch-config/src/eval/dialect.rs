//! Evaluates another program's files, which are in the same language with other names in it.

use tflatch_report::Span;

use super::names::Named;
use super::{Env, Evaluator, FUEL, Outcome, ScopeId};
use crate::Value;
use crate::syntax::{Body, Expr};

/// Names and functions that come before Terraform's. `None` leaves one to Terraform.
pub(crate) trait Dialect {
    fn name(&self, name: &str, span: &Span) -> Option<Value>;
    fn call(&self, name: &str, arguments: &[Value], span: &Span) -> Option<Outcome>;
}

impl<'a> Evaluator<'a> {
    /// One root may need many such files, so each gets a part of a root's budget.
    pub(crate) fn with_dialect(mut self, dialect: &'a dyn Dialect) -> Self {
        self.dialect = Some(dialect);
        self.fuel.set(FUEL / 10);
        self
    }

    pub(crate) fn value_in_root(&self, expr: &Expr) -> Value {
        self.value(&Env::of(ScopeId(0)), expr)
    }

    /// The attributes of a file or a block, as an object.
    pub(crate) fn attributes(&self, body: &Body) -> Value {
        let lines = body.attributes.iter();
        Value::map(lines.map(|line| (line.name.clone(), self.value_in_root(&line.value))))
    }

    /// All of the root module's locals.
    pub(crate) fn locals(&self, span: &Span) -> Value {
        Value::map(self.root.module().locals.keys().map(|name| {
            (
                name.clone(),
                self.named(ScopeId(0), &Named::Local(name.clone()), span),
            )
        }))
    }
}
