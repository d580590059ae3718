//! Managed Kubernetes services.

use crate::{
    Cloud, FirewallKind, Lifetime, ProviderKind, TokenLifetime, TokenSource, program_name, rows,
};

/// A managed Kubernetes service. Its resource and its data source share a type and attributes.
#[derive(Debug)]
pub struct ClusterKind {
    /// The service's name, for a sentence.
    pub name: &'static str,
    /// The provider that manages it.
    pub provider: &'static str,
    /// Its API server's firewall, which also gives the cluster's resource type.
    pub firewall: &'static FirewallKind,
    /// The domains in which its API servers have their names.
    pub domains: &'static [&'static str],
    /// Dotted paths to the attributes that hold its API server's usual URL.
    pub host_attributes: &'static [&'static str],
    /// The type of the [`crate::TokenSource`] that usually gives a provider its token.
    pub token_source: Option<&'static str>,
    /// Says when its client certificate attribute is empty, if it has one.
    pub empty_certificate: Option<&'static str>,
    /// Whether rotating its credentials also changes its API server's IP address.
    pub rotation_changes_ip: bool,
    /// The exec plugins that get its tokens, the usual one first: a program, and the arguments
    /// that it must have.
    pub plugins: &'static [(&'static str, &'static [&'static str])],
    /// The cloud's resources that give an identity access to its API server.
    pub grants: &'static [AccessGrant],
}

/// Resource types that give an identity access to a cluster.
#[derive(Debug)]
pub struct AccessGrant {
    /// The types.
    pub resources: &'static [&'static str],
    /// Where they also grant other things: the argument with the role, and how a cluster's roles start.
    pub role: Option<(&'static str, &'static str)>,
}

impl PartialEq for ClusterKind {
    fn eq(&self, other: &Self) -> bool {
        self.firewall == other.firewall
    }
}

impl ClusterKind {
    /// Every service that tflatch knows.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        rows(|service| service.clusters).copied()
    }

    /// The service whose cluster is a resource or data source of this type.
    pub fn of(kind: &str) -> Option<&'static Self> {
        Self::all().find(|cluster| cluster.firewall.resources.contains(&kind))
    }

    /// The cloud whose credentials its provider uses.
    pub fn cloud(&self) -> Option<Cloud> {
        ProviderKind::of(self.provider).cloud
    }

    /// How long the token from its usual source lives.
    pub fn token_lifetime(&self) -> Option<Lifetime> {
        let source = TokenSource::all().find(|source| Some(source.kind) == self.token_source)?;
        match source.lifetime {
            TokenLifetime::Fixed(lifetime) => Some(lifetime),
            TokenLifetime::ByArgument(..) => None,
        }
    }

    /// The service whose tokens an exec plugin gets.
    pub fn of_plugin(command: &str, arguments: &[impl AsRef<str>]) -> Option<&'static Self> {
        let has = |word: &&str| arguments.iter().any(|given| given.as_ref() == *word);
        Self::all().find(|cluster| {
            (cluster.plugins.iter())
                .any(|(program, words)| *program == program_name(command) && words.iter().all(has))
        })
    }
}
