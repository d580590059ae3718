//! The objects that `import` blocks name, which exist although the state lacks them.

use super::{Env, Evaluator, ScopeId};
use crate::address::hcl_string;
use crate::syntax::{Expr, ExprKind, Step};

/// One object to import.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Import {
    /// The instance that it becomes, with the keys that are known.
    pub address: String,
    /// Its id, if that is known.
    pub id: Option<String>,
}

impl<'a> Evaluator<'a> {
    /// What the root module's `import` blocks name, with `for_each` expanded.
    pub fn imports(&'a self) -> Vec<Import> {
        let mut imports = Vec::new();
        for block in &self.root.module().imports {
            for repeat in self.expand(&Env::of(ScopeId(0)), block).repeats {
                let id = block.body.expr("id").and_then(|id| {
                    let id = self.resolve_argument(&self.value(&repeat.env, id));
                    Some(id.scalar()?.into_owned())
                });
                let to = block.body.expr("to");
                let address = to.and_then(|to| self.address_in(&repeat.env, to));
                imports.extend(address.map(|address| Import { address, id }));
            }
        }
        imports
    }

    fn address_in(&self, env: &Env, to: &Expr) -> Option<String> {
        let ExprKind::Reference(first, steps) = &to.kind else {
            // JSON writes the address as a string.
            return to.literal().map(str::to_owned);
        };
        let step = |step: &Step| match step {
            Step::Index(key) => {
                let key = self.value(env, key);
                let shown = key.text().map(hcl_string);
                Some(format!("[{}]", shown.or(key.scalar().map(String::from))?))
            }
            other => Some(format!(".{}", other.name()?)),
        };
        Some(first.to_string() + &steps.iter().filter_map(step).collect::<String>())
    }
}
