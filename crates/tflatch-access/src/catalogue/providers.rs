//! Where providers and backends take their endpoint and credential from.

use tflatch_config::{Resource, Version};

use super::matches;

/// The arguments that make up the route of one provider or backend.
#[derive(Debug)]
pub struct ProviderKind {
    /// The provider's or backend's type.
    pub kind: &'static str,
    /// The nested block that holds the connection, or `""`.
    pub connection: &'static str,
    /// Arguments that say where requests go.
    pub endpoint: &'static [&'static str],
    /// Arguments that say who makes them, as dotted paths, the strongest first.
    pub credentials: &'static [&'static str],
    /// Whether it talks to a Kubernetes API server.
    pub is_cluster: bool,
    /// The first release whose client refuses the `v1alpha1` exec protocol.
    pub drops_v1alpha1: Version,
}

const OTHER: ProviderKind = ProviderKind {
    kind: "",
    connection: "",
    endpoint: &["host", "hostname", "endpoint", "address", "url"],
    credentials: &["token", "password", "api_key"],
    is_cluster: false,
    drops_v1alpha1: Version::NEWEST,
};

const CLUSTER: ProviderKind = ProviderKind {
    endpoint: &["host"],
    credentials: &["client_certificate", "token", "password"],
    is_cluster: true,
    ..OTHER
};

const AWS_CREDENTIALS: &[&str] = &[
    "access_key",
    "secret_key",
    "token",
    "assume_role_with_web_identity.role_arn",
    "profile",
    "assume_role.role_arn",
    "role_arn",
];
const GOOGLE_CREDENTIALS: &[&str] = &["access_token", "credentials", "impersonate_service_account"];
const AZURE_CREDENTIALS: &[&str] = &[
    "access_key",
    "sas_token",
    "client_certificate",
    "client_certificate_path",
    "client_secret",
    "oidc_token",
    "client_id",
];

static PROVIDERS: &[ProviderKind] = &[
    ProviderKind {
        kind: "kubernetes",
        drops_v1alpha1: Version::new(2, 17, 0),
        ..CLUSTER
    },
    ProviderKind {
        kind: "helm",
        connection: "kubernetes",
        drops_v1alpha1: Version::new(2, 6, 0),
        ..CLUSTER
    },
    ProviderKind {
        kind: "kubectl",
        drops_v1alpha1: Version::new(1, 15, 0),
        ..CLUSTER
    },
    ProviderKind {
        kind: "aws",
        credentials: AWS_CREDENTIALS,
        ..OTHER
    },
    ProviderKind {
        kind: "google*",
        credentials: GOOGLE_CREDENTIALS,
        ..OTHER
    },
    ProviderKind {
        kind: "azurerm",
        endpoint: &["storage_account_name"],
        credentials: AZURE_CREDENTIALS,
        ..OTHER
    },
    ProviderKind {
        kind: "vault",
        credentials: &["auth_login.path", "auth_login_jwt.role", "token"],
        ..OTHER
    },
    ProviderKind {
        kind: "s3",
        endpoint: &["bucket"],
        credentials: AWS_CREDENTIALS,
        ..OTHER
    },
    ProviderKind {
        kind: "gcs",
        endpoint: &["bucket"],
        credentials: GOOGLE_CREDENTIALS,
        ..OTHER
    },
];

impl ProviderKind {
    /// The row for a type. One that is not listed gets the argument names that most use.
    pub fn of(kind: &str) -> &'static Self {
        PROVIDERS
            .iter()
            .find(|row| matches(row.kind, kind))
            .unwrap_or(&OTHER)
    }
}

/// Whether a resource makes no request, although its provider could.
pub fn is_offline(resource: &Resource) -> bool {
    const OFFLINE: [&str; 6] = [
        "helm_template",
        "kubectl_file_documents",
        "kubectl_path_documents",
        "kubectl_filename_list",
        "kubectl_kustomize_documents",
        "aws_iam_policy_document",
    ];
    OFFLINE.contains(&resource.kind())
}

/// A cloud with a managed Kubernetes service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cloud {
    /// Amazon, with EKS.
    Aws,
    /// Google, with GKE.
    Google,
    /// Microsoft, with AKS.
    Azure,
}

/// A managed Kubernetes service. Its resource and its data source share a type and attributes.
#[derive(Debug)]
pub struct ClusterKind {
    /// Whose it is.
    pub cloud: Cloud,
    /// The type of the resource and the data source.
    pub resource: &'static str,
}

/// The services whose clusters the rules know.
pub static CLUSTERS: &[ClusterKind] = &[
    ClusterKind {
        cloud: Cloud::Aws,
        resource: "aws_eks_cluster",
    },
    ClusterKind {
        cloud: Cloud::Google,
        resource: "google_container_cluster",
    },
    ClusterKind {
        cloud: Cloud::Azure,
        resource: "azurerm_kubernetes_cluster",
    },
];

impl ClusterKind {
    /// The row for a cluster's resource or data source.
    pub fn of(resource: &Resource) -> Option<&'static Self> {
        CLUSTERS.iter().find(|row| row.resource == resource.kind())
    }
}
