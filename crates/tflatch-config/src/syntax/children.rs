//! One step down the tree of an expression.

use super::{Expr, ExprKind, Step};

/// The children of an expression, borrowed in the way that `$iter` and `mut` say.
macro_rules! children {
    ($expr:ident, $iter:ident $(, $mut:tt)?) => {
        match &$($mut)? $expr.kind {
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Text(_)
            | ExprKind::Supplied(_) => Vec::new(),
            ExprKind::Template(parts)
            | ExprKind::Tuple(parts)
            | ExprKind::Call {
                arguments: parts, ..
            } => parts.$iter().collect(),
            ExprKind::Object(items) => items.$iter().flat_map(|(key, value)| [key, value]).collect(),
            ExprKind::Reference(_, steps) => keys!(steps.$iter()).collect(),
            ExprKind::Traversal(base, steps) => {
                std::iter::once(&$($mut)? **base).chain(keys!(steps.$iter())).collect()
            }
            ExprKind::Unary(_, operand) => vec![operand],
            ExprKind::Binary(_, operands) => operands.$iter().collect(),
            ExprKind::Conditional(parts) => parts.$iter().collect(),
            ExprKind::For(walk) => {
                let always = [&$($mut)? walk.collection, &$($mut)? walk.value].into_iter();
                always.chain(walk.key.$iter()).chain(walk.filter.$iter()).collect()
            }
        }
    };
}

macro_rules! keys {
    ($steps:expr) => {
        $steps.filter_map(|step| match step {
            Step::Index(key) => Some(key),
            _ => None,
        })
    };
}

impl Expr {
    /// The expressions directly within this one.
    pub fn children(&self) -> Vec<&Self> {
        children!(self, iter)
    }

    /// The same, to be changed.
    pub(crate) fn children_mut(&mut self) -> Vec<&mut Self> {
        children!(self, iter_mut, mut)
    }
}
