//! Short-lived credentials that a provider is handed as fixed values.

use itertools::Itertools;
use tflatch_config::{Evaluator, Instance, Mode, Origin, Provider, Setting, Value, View};

use tflatch_catalog::{Lifetime, ProviderKind, TokenLifetime, TokenSource};

/// A provider's argument that holds a short-lived credential.
#[derive(Clone)]
pub struct Token<'a> {
    /// The argument.
    pub setting: Setting<'a>,
    /// The attribute that it comes from.
    pub origin: Origin,
    /// The data source or resource that has that attribute.
    pub source: Instance,
    /// How long it lives.
    pub lifetime: Lifetime,
}

impl<'a> Token<'a> {
    /// The short-lived credentials among a provider's arguments.
    pub(crate) fn all_in(evaluator: &'a Evaluator<'a>, provider: &'a Provider) -> Vec<Self> {
        let Some(block) = evaluator.provider(provider) else {
            return Vec::new();
        };
        // Helm 3's connection is one object, whose items are the arguments that matter.
        let connection = ProviderKind::of(&provider.kind).connection;
        let mut settings = block.settings();
        if settings.iter().any(|setting| setting.name == connection) {
            settings.retain(|setting| setting.name != connection);
            settings.splice(
                ..0,
                block.blocks(connection).iter().flat_map(View::settings),
            );
        }
        let mut tokens = Vec::new();
        for setting in &settings {
            let origins = setting.value.origins().into_iter();
            tokens.extend(origins.filter_map(|origin| Self::new(evaluator, setting, origin)));
        }
        tokens
    }

    fn new(evaluator: &'a Evaluator<'a>, setting: &Setting<'a>, origin: Origin) -> Option<Self> {
        let source = origin.instance()?;
        let resource = &evaluator.root()[source.resource()];
        let names = origin.path().iter().map(|name| &**name);
        let path = names.filter(|name| name.parse::<usize>().is_err());
        let row = TokenSource::of(resource.kind())
            .find(|row| row.holds(&path))
            .filter(|row| resource.mode != Mode::Managed || row.is_also_managed)?;
        let lifetime = match row.lifetime {
            TokenLifetime::Fixed(lifetime) => lifetime,
            TokenLifetime::ByArgument(name, lifetime) => {
                let words = evaluator.view(source).get(name)?.value.each();
                lifetime(&words.iter().map(Value::pattern).join(" "))?
            }
        };
        Some(Self {
            setting: setting.clone(),
            source: source.clone(),
            origin,
            lifetime,
        })
    }

    /// Whether a saved plan carries it, which it does not for an ephemeral resource.
    pub fn is_frozen(&self, evaluator: &Evaluator) -> bool {
        evaluator.root()[self.source.resource()].mode != Mode::Ephemeral
    }

    /// The provider's own token, if the source merely hands that back, unchecked and never renewed.
    pub fn repeats(&self, evaluator: &'a Evaluator<'a>) -> Option<Self> {
        let root = evaluator.root();
        let source = &root[self.source.resource()];
        let provider = &root[source.provider];
        let (argument, unless) = TokenSource::of(source.kind()).find_map(|row| row.repeats)?;
        if evaluator.provider(provider)?.non_empty(unless).is_some() {
            return None;
        }
        Self::all_in(evaluator, provider)
            .into_iter()
            .find(|token| token.setting.name == argument && token.source != self.source)
    }
}
