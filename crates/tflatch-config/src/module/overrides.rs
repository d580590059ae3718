//! How a block in an override file changes its namesake.

use std::sync::Arc;

use crate::syntax::{Block, Body};

/// An argument replaces its namesake, and a nested block replaces all blocks of its kind. Only
/// `lifecycle` is merged argument by argument.
pub(super) fn merge(base: &mut Body, changes: &Body) {
    let is_lifecycle = |block: &Block| &*block.kind == "lifecycle";
    // JSON writes a nested block as an argument, so either form replaces both.
    let replaced = |name: &str| {
        let mut blocks = changes.blocks.iter();
        changes.attribute(name).is_some() || blocks.any(|block| block.makes() == name)
    };
    base.attributes
        .retain(|attribute| !replaced(&attribute.name));
    base.blocks
        .retain(|block| is_lifecycle(block) || !replaced(block.makes()));
    base.attributes.extend(changes.attributes.iter().cloned());
    for block in &changes.blocks {
        match base.blocks.iter_mut().find(|base| is_lifecycle(base)) {
            Some(base) if is_lifecycle(block) => merge(&mut Arc::make_mut(base).body, &block.body),
            _ => base.blocks.push(Arc::clone(block)),
        }
    }
}
