//! Warnings that take two routes to see.

use super::client::Kind;
use super::target::Target;
use super::{Route, SignIn};
use crate::Source;

/// The suffix of the route for the half of the provider that serves `kubernetes_manifest`.
pub(super) const MANIFEST_HALF: &str = " (kubernetes_manifest)";

/// Identities can be compared only within one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cloud {
    Aws,
    Google,
    Azure,
    Vault,
}

impl Cloud {
    pub(super) fn of(kind: &Kind) -> Option<Self> {
        match kind {
            Kind::Aws(_) => Some(Self::Aws),
            Kind::Google(_) => Some(Self::Google),
            Kind::Azure | Kind::AzureBackend(_) => Some(Self::Azure),
            _ => None,
        }
    }
}

impl SignIn {
    /// Whom a server would see, unless that is not known well enough to compare.
    fn acts_as(&self) -> Option<String> {
        let by_origin = || {
            let winner = self.credential.as_ref().filter(|winner| {
                matches!(winner.source, Source::Environment | Source::ProviderBlock)
            })?;
            Some(format!("the owner of {}", winner.origin)).filter(|_| self.supplied_by.is_none())
        };
        self.roles
            .last()
            .or(self.identity.as_ref())
            .cloned()
            .or_else(by_origin)
            .filter(|name| !name.contains('<'))
    }
}

/// Warns of a backend or plugin that is none of its cloud's providers. Providers may differ among
/// themselves, as that is what aliases are for.
pub(super) fn identities(routes: &mut [Route]) {
    let is_provider = |route: &Route| route.client.contains("provider.");
    let providers: Vec<_> = routes
        .iter()
        .filter(|route| is_provider(route))
        .map(|route| {
            (
                route.sign_in.cloud,
                route.client.clone(),
                route.sign_in.acts_as(),
            )
        })
        .collect();
    for route in routes {
        let (what, sign_in) = match route
            .plugin
            .as_ref()
            .and_then(|plugin| plugin.sign_in.as_ref())
        {
            Some(plugin) => ("the plugin", plugin),
            None if is_provider(route) => continue,
            None => ("the backend", &route.sign_in),
        };
        let Some(own) = sign_in.acts_as() else {
            continue;
        };
        let peers = providers
            .iter()
            .filter(|(cloud, ..)| cloud.is_some() && *cloud == sign_in.cloud);
        let differing: Option<Vec<_>> = peers
            .map(|(_, client, name)| {
                Some(format!(
                    "{client} as {}",
                    name.as_ref().filter(|name| **name != own)?
                ))
            })
            .collect();
        if let Some(differing) = differing.filter(|differing| !differing.is_empty()) {
            route.warn(
                "different-identity",
                format!(
                    "{what} acts as {own}, but {}",
                    tflatch_report::list(differing)
                ),
            );
        }
    }
}

/// Keeps the manifest half's route only where it comes out differently from the rest of its provider.
pub(super) fn halves_of_the_kubernetes_provider(
    routes: &mut Vec<Route>,
    targets: &mut Vec<Option<Target>>,
) {
    for at in (1..routes.len()).rev() {
        let (whole, half) = (&routes[at - 1], &routes[at]);
        if !half.client.ends_with(MANIFEST_HALF) {
            continue;
        }
        let origin = |route: &Route| {
            route
                .sign_in
                .credential
                .as_ref()
                .map(|winner| winner.origin.clone())
        };
        if (origin(whole), &whole.endpoint, &whole.error)
            == (origin(half), &half.endpoint, &half.error)
        {
            routes.remove(at);
            if let (Some(Target::Cluster(half)), Some(Target::Cluster(whole))) =
                (targets.remove(at), &mut targets[at - 1])
            {
                whole.needs.extend(half.needs);
            }
        } else {
            routes[at].warn("two-identities", "kubernetes_manifest reads this block by its own rules, and comes out differently from the other resources");
        }
    }
}
