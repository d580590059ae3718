//! What a resource's `ignore_changes` covers.

use super::Resource;
use crate::syntax::{Expr, ExprKind};
use crate::without_keys;

impl Resource {
    /// Whether it covers the argument or block at a dotted path.
    pub fn ignores(&self, path: &str) -> bool {
        let covers = |ignored: &String| {
            ignored == "all" || format!("{path}.").starts_with(&format!("{ignored}."))
        };
        self.ignored_paths().iter().any(covers)
    }

    /// The paths in `ignore_changes`, without their indexes.
    pub fn ignored_paths(&self) -> Vec<String> {
        let mut lifecycles = self.block.body.blocks_of("lifecycle");
        let Some(list) = lifecycles.find_map(|block| block.body.expr("ignore_changes")) else {
            return Vec::new();
        };
        let path = |entry: &Expr| {
            let text = without_keys(entry.span.text().trim_matches('"'));
            let names = text.split('.').filter(|name| name.parse::<u32>().is_err());
            names.collect::<Vec<_>>().join(".")
        };
        match &list.kind {
            ExprKind::Tuple(entries) => entries.iter().map(path).collect(),
            _ => vec![path(list)],
        }
    }
}
