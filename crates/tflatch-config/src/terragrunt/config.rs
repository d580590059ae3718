//! What one Terragrunt file says, evaluated, and how an included one merges into it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::spanned::{DEPENDENCY, Spanned, deep_merge, no_span, unknown_from};
use super::template::{Piece, pieces};
use crate::UnresolvedPart;
use crate::syntax::{Block, Body, Expr, ExprKind, Name};
use crate::{Evaluator, Loader, Value};

/// A `generate` block.
pub(super) struct Generated {
    pub(super) block: Spanned,
    pub(super) contents: Vec<Piece>,
}

/// One map of inputs. A later one beats an earlier one, or is merged into it.
pub(super) struct Layer {
    pub(super) inputs: Spanned,
    pub(super) is_deep: bool,
}

#[derive(Default)]
pub(super) struct Config {
    pub(super) source: Option<Spanned>,
    pub(super) inputs: Vec<Layer>,
    pub(super) generated: BTreeMap<Name, Generated>,
    pub(super) remote_state: Option<Spanned>,
    pub(super) extra_arguments: Vec<(Name, Spanned)>,
    pub(super) included: Vec<PathBuf>,
    pub(super) unresolved_parts: Vec<UnresolvedPart>,
    /// Its locals and top-level attributes.
    pub(super) settings: BTreeMap<Name, Spanned>,
}

fn of_expr(evaluator: &Evaluator, expr: &Expr) -> Spanned {
    Spanned {
        value: evaluator.value_in_root(expr),
        span: expr.span.clone(),
    }
}

pub(super) fn of_block(evaluator: &Evaluator, block: &Block) -> Spanned {
    Spanned {
        value: evaluator.attributes(&block.body),
        span: block.header.clone(),
    }
}

impl Config {
    pub(super) fn of(evaluator: &Evaluator, loader: &Loader, body: &Body) -> Self {
        let mut config = Self::default();
        for line in &body.attributes {
            config
                .settings
                .insert(line.name.clone(), of_expr(evaluator, &line.value));
        }
        if let Some(block) = body.blocks_of("locals").next() {
            let (value, span) = (evaluator.locals(&block.header), block.header.clone());
            config
                .settings
                .insert("locals".into(), Spanned { value, span });
        }
        // `merge`'s arguments are kept apart, so that an unknown one hides only those before it.
        let maps = match body.expr("inputs") {
            Some(Expr {
                kind:
                    ExprKind::Call {
                        name,
                        arguments,
                        spread: false,
                    },
                ..
            }) if &**name == "merge" && !config.settings["inputs"].value.is_known() => {
                arguments.iter().collect()
            }
            inputs => Vec::from_iter(inputs),
        };
        config.inputs.extend(maps.into_iter().map(|map| Layer {
            inputs: of_expr(evaluator, map),
            is_deep: false,
        }));
        config.remote_state = config.settings.get("remote_state").cloned();
        if let Some(blocks) = config.settings.get("generate").cloned() {
            config.add_generated(&blocks);
        }
        for block in &body.blocks {
            config.add_block(evaluator, loader, block);
        }
        let unfinished = evaluator.ran_out_at.borrow().clone();
        config.unresolved_parts.extend(
            unfinished.map(|span| UnresolvedPart::at(&span, "evaluating it takes too many steps")),
        );
        config
    }

    fn add_block(&mut self, evaluator: &Evaluator, loader: &Loader, block: &Block) {
        match &*block.kind {
            "terraform" => {
                let source = block
                    .body
                    .expr("source")
                    .map(|source| of_expr(evaluator, source));
                self.source = source.filter(|source| !source.value.is_blank());
                let extras = block.body.blocks_of("extra_arguments");
                self.extra_arguments.extend(
                    extras.map(|extra| (extra.label(0).into(), of_block(evaluator, extra))),
                );
            }
            "remote_state" => self.remote_state = Some(of_block(evaluator, block)),
            "generate" => {
                let contents = block.body.expr("contents");
                let generated = Generated {
                    block: of_block(evaluator, block),
                    contents: contents
                        .map(|text| pieces(evaluator, loader, text))
                        .unwrap_or_default(),
                };
                self.generated.insert(block.label(0).into(), generated);
            }
            _ => {}
        }
    }

    /// `generate = { name = { … } }`, which is how blocks are taken from another file.
    fn add_generated(&mut self, blocks: &Spanned) {
        if blocks.value.length().is_none() && !blocks.value.is_null() {
            self.unresolved_parts.push(blocks.unknown("`generate`"));
        }
        for (name, value) in blocks.value.entries().unwrap_or_default() {
            let block = Spanned {
                value,
                span: blocks.span.clone(),
            };
            let contents = block
                .get("contents")
                .map(Piece::computed)
                .into_iter()
                .collect();
            self.generated.insert(name, Generated { block, contents });
        }
    }

    pub(super) fn inherit(&mut self, mut parent: Self, is_deep: bool) {
        self.source = self.source.take().or(parent.source);
        for layer in &mut self.inputs {
            layer.is_deep |= is_deep;
        }
        self.inputs.splice(..0, parent.inputs);
        for (name, generated) in parent.generated {
            self.generated.entry(name).or_insert(generated);
        }
        self.remote_state = self.remote_state.take().or(parent.remote_state);
        let is_replaced = |name: &Name| self.extra_arguments.iter().any(|(own, _)| own == name);
        parent
            .extra_arguments
            .retain(|(name, _)| !is_replaced(name));
        self.extra_arguments.splice(..0, parent.extra_arguments);
        parent.settings.remove("locals");
        for (name, setting) in parent.settings {
            self.settings.entry(name).or_insert(setting);
        }
        self.unresolved_parts.extend(parent.unresolved_parts);
    }

    /// The value that the inputs give one name.
    pub(super) fn input(&self, name: &str) -> Option<Spanned> {
        self.inputs
            .iter()
            .fold(None, |earlier: Option<Spanned>, layer| {
                let Some(value) = layer.inputs.value.get(name) else {
                    return earlier;
                };
                let inherited = earlier.filter(|_| layer.is_deep);
                Some(Spanned {
                    value: inherited
                        .map(|earlier| deep_merge(&earlier.value, &value))
                        .unwrap_or(value),
                    span: layer.inputs.span.clone(),
                })
            })
    }

    /// What another file sees of this one.
    pub(super) fn exposed(&self) -> Value {
        if let Some(unresolved) = self.unresolved_parts.first() {
            return unknown_from(
                "a Terragrunt file that is not read in full",
                &unresolved.span,
            );
        }
        let maps = self
            .inputs
            .iter()
            .map(|layer| &layer.inputs.value)
            .filter(|map| !map.is_null());
        let inputs = match maps.clone().map(Value::entries).collect::<Option<Vec<_>>>() {
            Some(entries) => {
                let names = entries.into_iter().flatten().map(|(name, _)| name);
                Value::map(names.filter_map(|name| Some((name.clone(), self.input(&name)?.value))))
            }
            None => Value::computed(maps),
        };
        let generated =
            (self.generated.iter()).map(|(name, one)| (name.clone(), one.block.value.clone()));
        let source = self
            .source
            .iter()
            .map(|source| ("source".into(), source.value.clone()));
        let blocks = [
            ("inputs", inputs),
            ("generate", Value::map(generated)),
            ("terraform", Value::map(source)),
            ("dependency", unknown_from(DEPENDENCY, &no_span())),
        ];
        let remote_state = self
            .remote_state
            .iter()
            .map(|state| ("remote_state", state.value.clone()));
        let blocks = blocks
            .into_iter()
            .chain(remote_state)
            .map(|(name, value)| (name.into(), value));
        let settings = self
            .settings
            .iter()
            .map(|(name, one)| (name.clone(), one.value.clone()));
        Value::map(settings.chain(blocks))
    }

    pub(super) fn environment_changes(&self) -> Vec<UnresolvedPart> {
        let role = self
            .settings
            .get("iam_role")
            .filter(|role| !role.value.is_blank());
        let role =
            role.map(|role| UnresolvedPart::at(&role.span, "Terragrunt first assumes `iam_role`"));
        let variables = self
            .extra_arguments
            .iter()
            .filter_map(|(_, extra)| extra.get("env_vars"));
        let variables =
            variables.map(|set| UnresolvedPart::at(&set.span, "Terragrunt first sets `env_vars`"));
        role.into_iter().chain(variables).collect()
    }
}
