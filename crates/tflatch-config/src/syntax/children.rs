//! One step down the tree of an expression.

use super::{Expr, ExprKind, Step};

impl Expr {
    /// The expressions directly within this one.
    pub fn children(&self) -> Vec<&Self> {
        fn keys(steps: &[Step]) -> impl Iterator<Item = &Expr> {
            steps.iter().filter_map(|step| match step {
                Step::Index(key) => Some(key),
                _ => None,
            })
        }
        match &self.kind {
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Text(_)
            | ExprKind::Supplied(_) => Vec::new(),
            ExprKind::Template(parts)
            | ExprKind::Tuple(parts)
            | ExprKind::Call {
                arguments: parts, ..
            } => parts.iter().collect(),
            ExprKind::Object(items) => items.iter().flat_map(|(key, value)| [key, value]).collect(),
            ExprKind::Reference(_, steps) => keys(steps).collect(),
            ExprKind::Traversal(base, steps) => {
                std::iter::once(&**base).chain(keys(steps)).collect()
            }
            ExprKind::Unary(_, operand) => vec![operand],
            ExprKind::Binary(_, operands) => operands.iter().collect(),
            ExprKind::Conditional(parts) => parts.iter().collect(),
            ExprKind::For(walk) => {
                let always = [&walk.collection, &walk.value].into_iter();
                always.chain(&walk.key).chain(&walk.filter).collect()
            }
        }
    }

    /// The same, to be changed.
    pub(crate) fn children_mut(&mut self) -> Vec<&mut Self> {
        fn keys(steps: &mut [Step]) -> impl Iterator<Item = &mut Expr> {
            steps.iter_mut().filter_map(|step| match step {
                Step::Index(key) => Some(key),
                _ => None,
            })
        }
        match &mut self.kind {
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::Text(_)
            | ExprKind::Supplied(_) => Vec::new(),
            ExprKind::Template(parts)
            | ExprKind::Tuple(parts)
            | ExprKind::Call {
                arguments: parts, ..
            } => parts.iter_mut().collect(),
            ExprKind::Object(items) => items
                .iter_mut()
                .flat_map(|(key, value)| [key, value])
                .collect(),
            ExprKind::Reference(_, steps) => keys(steps).collect(),
            ExprKind::Traversal(base, steps) => {
                std::iter::once(&mut **base).chain(keys(steps)).collect()
            }
            ExprKind::Unary(_, operand) => vec![operand],
            ExprKind::Binary(_, operands) => operands.iter_mut().collect(),
            ExprKind::Conditional(parts) => parts.iter_mut().collect(),
            ExprKind::For(walk) => {
                let always = [&mut walk.collection, &mut walk.value].into_iter();
                always
                    .chain(&mut walk.key)
                    .chain(&mut walk.filter)
                    .collect()
            }
        }
    }
}
