//! Converts a configuration's partly evaluated blocks to the blocks that credential chains read.

use std::collections::BTreeSet;

use tflatch_auth::{Argument, Block, Origin, Setting, Value};
use tflatch_config::plan::Action;
use tflatch_config::{Evaluator, Instance, Mode, Plan, Provider, View};

/// The nested blocks that some chain reads.
const NESTED: [&str; 21] = [
    "assume_role",
    "assume_role_with_web_identity",
    "endpoints",
    "external_credentials",
    "kubernetes",
    "exec",
    "client_auth",
    "headers",
    "metadata",
    "auth_login",
    "auth_login_aws",
    "auth_login_azure",
    "auth_login_cert",
    "auth_login_gcp",
    "auth_login_jwt",
    "auth_login_kerberos",
    "auth_login_oci",
    "auth_login_oidc",
    "auth_login_radius",
    "auth_login_token_file",
    "auth_login_userpass",
];

/// Arguments that a data source usually fills with something short-lived.
const SHORT_LIVED: [&str; 6] = [
    "token",
    "access_token",
    "access_key",
    "secret_key",
    "client_secret",
    "credentials",
];

/// What an earlier run recorded of resources and data sources.
#[derive(Clone, Copy, Default)]
pub enum Known<'a> {
    /// Nothing.
    #[default]
    Nothing,
    /// State. The next plan reads data sources again, so a token in it is not the one that is used.
    State(&'a Plan),
    /// A saved plan, whose apply uses the very values in it.
    Plan(&'a Plan),
}

impl<'a> Known<'a> {
    /// The saved plan if there is one, and otherwise the state.
    pub fn new(plan: Option<&'a Plan>, state: Option<&'a Plan>) -> Self {
        plan.map(Self::Plan)
            .or(state.map(Self::State))
            .unwrap_or_default()
    }
}

/// A provider's or backend's block.
#[derive(Default)]
pub(crate) struct Arguments {
    pub(crate) block: Block,
    /// The reasons why the block may be incomplete.
    pub(crate) undetermined: Vec<String>,
}

/// Reads each block twice: `plain` says where a value comes from, and `informed` what it is.
pub(crate) struct Blocks<'a> {
    pub(crate) plain: &'a Evaluator<'a>,
    pub(crate) informed: &'a Evaluator<'a>,
    pub(crate) known: Known<'a>,
}

/// One block, as each of the two evaluators sees it.
type Views<'a> = (Option<View<'a>>, Option<View<'a>>);

impl<'a> Blocks<'a> {
    pub(crate) fn of_provider(&self, provider: &'a Provider) -> Arguments {
        self.arguments((
            self.plain.provider(provider),
            self.informed.provider(provider),
        ))
    }

    pub(crate) fn of_backend(&self) -> Arguments {
        self.arguments((None, self.informed.backend()))
    }

    fn arguments(&self, views: Views<'a>) -> Arguments {
        let mut undetermined = Vec::new();
        let block = self.block(views, &mut undetermined);
        Arguments {
            block,
            undetermined,
        }
    }

    pub(crate) fn of_instance(&self, instance: &Instance) -> Block {
        let resource = &self.plain.root()[instance.resource()];
        let same = self
            .informed
            .instances(resource)
            .into_iter()
            .find(|same| same.address() == instance.address());
        let plain = Some(self.plain.view(instance));
        match same {
            Some(same) => self.block((plain, Some(self.informed.view(&same))), &mut Vec::new()),
            None => Self {
                informed: self.plain,
                ..*self
            }
            .block((plain, None), &mut Vec::new()),
        }
    }

    /// The `config` of the `terraform_remote_state` instance at this address.
    pub(crate) fn of_remote_state(&self, address: &str) -> Option<Block> {
        let resource = self.plain.root().resource_at(address)?;
        let [plain, informed] = [self.plain, self.informed].map(|evaluator| {
            let instances = evaluator.instances(resource);
            let same = instances.iter().find(|same| same.address() == address)?;
            Some(evaluator.view(same))
        });
        self.arguments((plain, informed))
            .block
            .block("config")
            .cloned()
    }

    /// Adds to `undetermined` the reasons why the block may be incomplete.
    fn block(&self, (plain, informed): Views<'a>, undetermined: &mut Vec<String>) -> Block {
        let Some(view) = informed.as_ref().or(plain.as_ref()) else {
            return Block::default();
        };
        let names: BTreeSet<_> = view
            .settings()
            .into_iter()
            .map(|setting| setting.name)
            .collect();
        let mut block = Block::default();
        for name in names.iter().filter(|name| !NESTED.contains(&name.as_str())) {
            let Some(setting) = view.get(name) else {
                continue;
            };
            let before = plain
                .as_ref()
                .and_then(|plain| plain.get(name))
                .map(|setting| setting.value);
            let origin = Origin::named(name).at(setting.place.to_string());
            let argument = match before {
                Some(before) if self.is_read_again(name, &before) => Argument::One(Setting {
                    origin,
                    value: Value::Computed(sources(&before)),
                }),
                Some(before)
                    if self.is_deferred(&before)
                        && setting.value.elements().is_none()
                        && setting.value.entries().is_none() =>
                {
                    undetermined.push(format!("the plan leaves {origin} unknown until apply; this is what the provider saw while planning"));
                    Argument::One(Setting {
                        origin,
                        value: Value::Deferred(sources(&before)),
                    })
                }
                _ => self.argument(origin, &setting.value),
            };
            block = block.with(name, argument);
        }
        for kind in NESTED {
            let mut plain = plain.iter().flat_map(|plain| plain.blocks(kind));
            for nested in view.blocks(kind) {
                if let Some(reason) = nested.presence.unknown_reason() {
                    undetermined.push(format!(
                        "{kind} ({}) may be absent, or may hold other values: {reason}",
                        nested.place()
                    ));
                }
                block =
                    block.with_block(kind, self.block((plain.next(), Some(nested)), undetermined));
            }
        }
        block
    }

    fn argument(&self, origin: Origin, value: &tflatch_config::Value) -> Argument {
        if let Some(elements) = value.elements() {
            return Argument::List(
                elements
                    .iter()
                    .map(|element| self.setting(origin.clone(), element))
                    .collect(),
            );
        }
        let Some(entries) = value.entries() else {
            return Argument::One(self.setting(origin, value));
        };
        let entries = entries.iter().filter(|(_, value)| !value.is_null());
        Argument::Blocks(vec![entries.fold(Block::default(), |map, (key, value)| {
            map.with(
                key,
                self.argument(
                    Origin {
                        name: format!("{}.{key}", origin.name),
                        ..origin.clone()
                    },
                    value,
                ),
            )
        })])
    }

    fn setting(&self, origin: Origin, value: &tflatch_config::Value) -> Setting {
        let resolved = self.informed.resolve_argument(value);
        let value = match (resolved.scalar(), resolved.unknown_reason()) {
            (Some(text), _) => Value::Known(text.as_ref().into()),
            (None, Some(reason)) => Value::Undetermined(reason.to_string()),
            (None, None) => Value::Computed(sources(value)),
        };
        Setting { origin, value }
    }

    fn is_read_again(&self, name: &str, value: &tflatch_config::Value) -> bool {
        let is_read =
            |instance: &Instance| self.plain.root()[instance.resource()].mode != Mode::Managed;
        matches!(self.known, Known::State(_))
            && SHORT_LIVED.contains(&name)
            && value
                .origins()
                .iter()
                .any(|origin| origin.instance().is_some_and(is_read))
    }

    fn is_deferred(&self, value: &tflatch_config::Value) -> bool {
        let Known::Plan(plan) = self.known else {
            return false;
        };
        let is_deferred = |instance: &Instance| {
            plan.change(instance.address())
                .is_some_and(|change| change.action() == Action::Defer)
        };
        value
            .origins()
            .iter()
            .any(|origin| !origin.conditional && origin.instance().is_some_and(is_deferred))
    }
}

fn sources(value: &tflatch_config::Value) -> String {
    let names: Vec<_> = value.origins().iter().map(ToString::to_string).collect();
    if names.is_empty() {
        "a resource".to_owned()
    } else {
        tflatch_report::list(names)
    }
}
