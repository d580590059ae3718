//! What an expression names, whether or not evaluating it would get there.

use super::{Block, Body, Expr, ExprKind, Step};
use crate::Mode;

/// Something in the same module that a reference names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target<'a> {
    /// `var.NAME`.
    Variable(&'a str),
    /// `local.NAME`.
    Local(&'a str),
    /// `module.NAME`, with the output if one is named.
    Call(&'a str, Option<&'a str>),
    /// A mode, a type and a name.
    Resource(Mode, &'a str, &'a str),
}

impl<'a> Target<'a> {
    /// Splits a reference into what it names and the steps after that. The steps of a module
    /// call still hold its output, because an instance key may come first.
    pub(crate) fn split(root: &'a str, steps: &'a [Step]) -> Option<(Self, &'a [Step])> {
        let (first, rest) = steps.split_first()?;
        let first = first.name().or_else(|| match first {
            Step::Index(key) => key.literal(),
            _ => None,
        })?;
        let resource = |mode| {
            let (name, rest) = rest.split_first()?;
            Some((Self::Resource(mode, first, name.name()?), rest))
        };
        match root {
            "var" => Some((Self::Variable(first), rest)),
            "local" => Some((Self::Local(first), rest)),
            "module" => {
                let output = rest.iter().take(2).find_map(Step::name);
                Some((Self::Call(first, output), rest))
            }
            "data" => resource(Mode::Data),
            "ephemeral" => resource(Mode::Ephemeral),
            "resource" => resource(Mode::Managed),
            "each" | "count" | "self" | "path" | "terraform" | "tofu" => None,
            kind => Some((Self::Resource(Mode::Managed, kind, first), rest)),
        }
    }
}

/// One mention of a [`Target`].
#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    /// What it names.
    pub target: Target<'a>,
    /// The steps after the name.
    pub steps: &'a [Step],
    /// The whole reference.
    pub expr: &'a Expr,
}

impl Expr {
    /// Every reference in this expression. The names that `for` binds look like resources here,
    /// and drop out when no such resource is found.
    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut found = Vec::new();
        let mut pending = vec![self];
        while let Some(expr) = pending.pop() {
            if let ExprKind::Reference(root, steps) = &expr.kind
                && let Some((target, steps)) = Target::split(root, steps)
            {
                found.push(Reference {
                    target,
                    steps,
                    expr,
                });
            }
            pending.extend(expr.children().into_iter().rev());
        }
        found
    }
}

impl Block {
    /// Every reference in the block's arguments and nested blocks, but for `depends_on`.
    pub fn references(&self) -> Vec<Reference<'_>> {
        fn gather<'a>(body: &'a Body, skip: &[&str], found: &mut Vec<Reference<'a>>) {
            for attribute in body.attributes.iter().filter(|a| !skip.contains(&&*a.name)) {
                found.extend(attribute.value.references());
            }
            for block in &body.blocks {
                gather(&block.body, &["ignore_changes"], found);
            }
        }
        let mut found = Vec::new();
        gather(
            &self.body,
            &["depends_on", "provider", "providers"],
            &mut found,
        );
        found
    }

    /// The references that `depends_on` lists.
    pub fn depends_on(&self) -> Vec<Reference<'_>> {
        self.body
            .expr("depends_on")
            .map(Expr::references)
            .unwrap_or_default()
    }
}
