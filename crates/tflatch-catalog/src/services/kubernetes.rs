//! The providers that talk to a Kubernetes API server: kubernetes, helm and kubectl.

use std::ops::Range;

use crate::{KubernetesClient, ProviderKind, Service, TypeRole, Version};

pub(crate) static SERVICE: Service = Service {
    providers: &[
        &ProviderKind::cluster(&["kubernetes"], &KUBERNETES),
        &ProviderKind {
            connection: "kubernetes",
            ..ProviderKind::cluster(&["helm"], &HELM)
        },
        &ProviderKind::cluster(&["kubectl"], &KUBECTL),
    ],
    roles: &[(
        TypeRole::Offline,
        &[
            "helm_template",
            "kubectl_file_documents",
            "kubectl_path_documents",
            "kubectl_filename_list",
            "kubectl_kustomize_documents",
        ],
    )],
    ..Service::EMPTY
};

/// The resource type that asks the API server for its schema even to plan its own creation.
pub const MANIFEST: &str = "kubernetes_manifest";
/// The resource type that usually installs the custom resource definitions of such schemas.
pub const HELM_RELEASE: &str = "helm_release";

/// The releases of the kubernetes provider.
pub static KUBERNETES: KubernetesClient = KubernetesClient {
    adds_v1: Version::new(2, 8, 0),
    drops_v1alpha1: Version::new(2, 17, 0),
    drops_default_kubeconfig: Some(Version::new(2, 0, 0)),
    exec_skips_default_kubeconfig: false,
};

/// The releases of the kubernetes provider that send a pod's own token whatever they are given.
pub const POD_TOKEN_RELEASES: Range<Version> = Version::new(1, 10, 0)..Version::new(1, 11, 0);

/// The releases of the helm provider.
pub static HELM: KubernetesClient = KubernetesClient {
    adds_v1: Version::new(2, 5, 0),
    drops_v1alpha1: Version::new(2, 6, 0),
    ..KUBERNETES
};

/// The releases of gavinbunney's kubectl provider, and from 2.0 of alekc's.
pub static KUBECTL: KubernetesClient = KubernetesClient {
    adds_v1: Version::new(1, 15, 0),
    drops_v1alpha1: Version::new(1, 15, 0),
    drops_default_kubeconfig: None,
    exec_skips_default_kubeconfig: true,
};
