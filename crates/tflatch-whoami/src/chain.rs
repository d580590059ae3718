//! Which credential chain a provider or backend uses, and what it selects from a block.

use tflatch_access::{AccessMap, Client, Route};
use tflatch_auth::azure::storage;
use tflatch_auth::{
    Block, Cause, GoogleSource, Machine, Selection, aws, azure, google, kubernetes, registry, vault,
};
use tflatch_catalog::{Cloud, Version};
use tflatch_config::{Provider, Tool};

use crate::report::Role;
use crate::target::{Cluster, Storage, Target};

#[derive(Clone, Copy)]
pub(crate) enum Chain {
    Aws(aws::Reader),
    Google(google::Reader),
    Azure,
    AzureBackend(azure::Reader),
    Vault,
    Kubernetes(kubernetes::Reader),
    /// HCP Terraform, or Terraform Enterprise.
    Remote,
}

impl Chain {
    /// The chain of a provider's or backend's route, if tflatch knows it.
    pub(crate) fn of(map: &AccessMap, route: &Route) -> Option<Self> {
        match route.client {
            Client::Provider(Provider {
                kind, selection, ..
            }) => Self::of_provider(kind, selection.namespace.as_deref(), selection.version()),
            Client::Backend(kind) => Self::of_backend(kind, map.root.tool),
            Client::DataPlane(_) | Client::ModuleSource(_) => None,
        }
    }

    /// The newest release of each provider whose chain tflatch knows.
    pub(crate) fn newest() -> impl Iterator<Item = (&'static str, Self)> {
        let kinds = [
            "aws",
            "google",
            "azurerm",
            "vault",
            "kubernetes",
            "helm",
            "kubectl",
        ];
        let chain = |kind| Some((kind, Self::of_provider(kind, None, Version::NEWEST)?));
        kinds.into_iter().filter_map(chain)
    }

    fn of_provider(kind: &str, publisher: Option<&str>, release: Version) -> Option<Self> {
        use kubernetes::Reader::{Helm, Kubectl, Provider};
        Some(match kind {
            "aws" => Self::Aws(aws::Reader::Provider(release)),
            "google" | "google-beta" => Self::Google(google::Reader::Provider),
            "azurerm" => Self::Azure,
            "vault" => Self::Vault,
            "kubernetes" => Self::Kubernetes(Provider(release)),
            "helm" => Self::Kubernetes(Helm(release)),
            "kubectl" if publisher == Some("alekc") => Self::Kubernetes(Kubectl(release)),
            // The original's releases end where those of alekc's fork begin.
            "kubectl" => Self::Kubernetes(Kubectl(release.min(Version::new(2, 0, 0)))),
            _ => return None,
        })
    }

    pub(crate) fn of_backend(kind: &str, tool: Option<Tool>) -> Option<Self> {
        Some(match (kind, tool) {
            ("s3", _) => Self::Aws(aws::Reader::Backend),
            ("gcs", _) => Self::Google(google::Reader::Backend),
            ("azurerm", Some(Tool::OpenTofu)) => Self::AzureBackend(azure::Reader::OpenTofuBackend),
            ("azurerm", _) => Self::AzureBackend(azure::Reader::Provider),
            ("kubernetes", _) => Self::Kubernetes(kubernetes::Reader::Backend),
            ("remote" | "cloud", _) => Self::Remote,
            _ => return None,
        })
    }

    pub(crate) fn role(self) -> Role {
        match self {
            Self::Aws(aws::Reader::Backend) => Role::Backend(Cloud::Aws),
            Self::Google(google::Reader::Backend) => Role::Backend(Cloud::Google),
            Self::AzureBackend(_) => Role::Backend(Cloud::Azure),
            Self::Aws(_) => Role::Provider(Cloud::Aws),
            Self::Google(_) => Role::Provider(Cloud::Google),
            Self::Azure => Role::Provider(Cloud::Azure),
            Self::Vault | Self::Kubernetes(_) | Self::Remote => Role::Other,
        }
    }

    /// Selects from the block and the machine alone, without following data sources.
    pub(crate) fn select(self, block: &Block, machine: &Machine) -> Selection<Target> {
        let backend = matches!(self.role(), Role::Backend(_)).then(|| block.clone());
        match self {
            Self::Aws(reader) => aws::select(block, reader, machine)
                .map(|credential| Target::Aws(credential, backend)),
            Self::Google(reader) => google::select(block, reader, machine).map(|credential| {
                let issuer = None;
                Target::Google(GoogleSource { credential, issuer }, backend)
            }),
            Self::Azure => {
                azure::select(block, azure::Reader::Provider, machine).map(Target::Azure)
            }
            Self::AzureBackend(reader) => {
                storage::select_backend(block, reader, machine).map(|access| {
                    Target::Storage(Storage {
                        access,
                        cloud: storage::cloud_of(block, machine),
                        account: block.expected("storage_account_name"),
                        service: "blob",
                        container: Some(block.expected("container_name")),
                    })
                })
            }
            Self::Vault => vault::select(block, machine).map(Target::Vault),
            Self::Kubernetes(reader) => {
                kubernetes::select(block, reader, machine).map(|connection| {
                    Target::Cluster(Box::new(Cluster {
                        connection,
                        needs: Vec::new(),
                        managed: None,
                        issuer: None,
                    }))
                })
            }
            Self::Remote => {
                let host = block
                    .get("hostname")
                    .or_else(|| machine.var("TF_CLOUD_HOSTNAME"));
                let host = host.map_or("app.terraform.io".to_owned(), |host| host.shown());
                select_host(host, Vec::new(), block, machine)
            }
        }
    }
}

/// The token for a registry's `modules`, or for a remote backend if there are none. A registry
/// with no token is still tried, because it may be public.
pub(crate) fn select_host(
    host: String,
    modules: Vec<String>,
    block: &Block,
    machine: &Machine,
) -> Selection<Target> {
    let Selection { credential, choice } = registry::select(&host, block, machine);
    let credential = match credential {
        Err(error) if error.cause() == Cause::NoCredential && !modules.is_empty() => Ok(None),
        other => other.map(Some),
    };
    Selection { credential, choice }.map(|credential| Target::Host {
        host,
        credential,
        modules,
    })
}
