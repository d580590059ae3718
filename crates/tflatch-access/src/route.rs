//! One route: a client, where it goes, as whom, and through what.

use std::fmt;

use tflatch_config::{Call, Evaluator, Instance, Origin, Provider, Resource, Setting, View};
use tflatch_report::Span;

use crate::catalogue::{ClusterKind, ProviderKind};
use crate::{Exec, Token};

/// Something that makes requests.
#[derive(Clone, Debug)]
pub enum Client<'a> {
    /// A provider configuration.
    Provider(&'a Provider),
    /// The backend of this type.
    Backend(&'a str),
    /// `init`, fetching a module.
    ModuleSource(&'a Call),
    /// A resource that calls another resource's own endpoint.
    DataPlane(Instance),
}

impl fmt::Display for Client<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Provider(provider) => provider.fmt(f),
            Self::Backend(kind) => write!(f, "backend.{kind}"),
            Self::ModuleSource(call) => call.address.fmt(f),
            Self::DataPlane(instance) => instance.fmt(f),
        }
    }
}

/// The way from a client to something that can refuse it.
#[derive(Clone)]
pub struct Route<'a> {
    /// Who makes the requests.
    pub client: Client<'a>,
    /// Where to point at it in the user's own files.
    pub place: Span,
    /// The catalogue's row for the provider or backend.
    pub kind: &'static ProviderKind,
    /// The block that holds the connection's arguments; for helm, the `kubernetes` block.
    pub connection: Option<View<'a>>,
    /// Where requests go, if an argument says.
    pub endpoint: Option<Setting<'a>>,
    /// The CA that vouches for the endpoint.
    pub trust: Option<Setting<'a>>,
    /// The arguments that say who it is, the strongest first.
    pub credentials: Vec<Setting<'a>>,
    /// Those of its arguments that hold a short-lived credential.
    pub tokens: Vec<Token<'a>>,
    /// Its exec plugin.
    pub exec: Option<Exec<'a>>,
    /// The positions in [`crate::AccessMap::gates`] of the gates that it passes.
    pub gates: Vec<usize>,
    /// A condition without which it does not pass those gates at all.
    pub proviso: Option<String>,
    /// The resources that make requests over it.
    pub users: Vec<&'a Resource>,
    /// The modules that are not fetched and may make requests over it too.
    pub unread_users: Vec<&'a Call>,
}

impl<'a> Route<'a> {
    pub(crate) fn new(
        client: Client<'a>,
        place: Span,
        kind: &str,
        block: Option<View<'a>>,
    ) -> Self {
        let kind = ProviderKind::of(kind);
        let connection =
            block.and_then(|block| block.blocks_at(kind.connection).into_iter().next());
        let filled = |paths: &[&str]| -> Vec<Setting<'a>> {
            let settings = connection
                .iter()
                .flat_map(|view| paths.iter().flat_map(|path| view.settings_at(path)));
            settings
                .filter(|setting| !setting.value.is_blank())
                .collect()
        };
        Self {
            client,
            place,
            kind,
            endpoint: filled(kind.endpoint).into_iter().next(),
            trust: filled(&["cluster_ca_certificate"]).pop(),
            credentials: filled(kind.credentials),
            tokens: Vec::new(),
            exec: connection
                .as_ref()
                .filter(|_| kind.is_cluster)
                .and_then(Exec::read),
            connection,
            gates: Vec::new(),
            proviso: None,
            users: Vec::new(),
            unread_users: Vec::new(),
        }
    }

    /// The provider configuration, if that is the client.
    pub fn provider(&self) -> Option<&'a Provider> {
        match self.client {
            Client::Provider(provider) => Some(provider),
            _ => None,
        }
    }

    /// One argument of the connection, unless it is absent or empty.
    pub fn argument(&self, name: &str) -> Option<Setting<'a>> {
        self.connection.as_ref()?.filled(name)
    }

    /// The argument that names a kubeconfig file.
    pub fn kubeconfig(&self) -> Option<Setting<'a>> {
        self.argument("config_path")
            .or_else(|| self.argument("config_paths"))
    }

    /// Whether it reads `KUBECONFIG` or `~/.kube/config` unasked, as kubectl does, and kubernetes
    /// and helm did before release 2.
    pub fn loads_default_kubeconfig(&self) -> bool {
        let by_default = self
            .provider()
            .is_some_and(|provider| match &*provider.kind {
                "kubectl" => self.exec.is_none(),
                _ => provider.selection.version().major() < 2,
            });
        by_default
            && self
                .argument("load_config_file")
                .is_none_or(|flag| flag.value.bool() == Some(true))
    }

    /// Whether nothing makes requests over it.
    pub fn is_idle(&self) -> bool {
        self.provider().is_some() && self.users.is_empty() && self.unread_users.is_empty()
    }

    /// The cluster resource or data source that its host or CA is taken from.
    pub fn cluster_source(
        &self,
        evaluator: &Evaluator,
    ) -> Option<(Setting<'a>, Origin, &'static ClusterKind)> {
        self.endpoint.iter().chain(&self.trust).find_map(|setting| {
            setting
                .value
                .origins()
                .into_iter()
                .filter(|origin| !origin.conditional)
                .find_map(|origin| {
                    let kind = ClusterKind::of(&evaluator.root()[origin.instance()?.resource()])?;
                    Some((setting.clone(), origin, kind))
                })
        })
    }
}
