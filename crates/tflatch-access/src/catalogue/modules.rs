//! What the source of a module that is not fetched says about it.

use tflatch_config::Call;
use tflatch_config::syntax::Expr;

use super::ProviderKind;

/// Publishers whose modules, but for those that `IN_CLUSTER` picks out, call only their cloud.
const CLOUD_ONLY: [&str; 5] = [
    "terraform-aws-modules/",
    "terraform-google-modules/",
    "googlecloudplatform/",
    "azure/",
    "cloudposse/label/",
];

/// Parts of the names of modules that install something in a cluster.
const IN_CLUSTER: [&str; 7] = [
    "addon",
    "helm",
    "k8s",
    "argocd",
    "workload-identity",
    "cert-manager",
    "ingress",
];

/// Whether a module makes requests to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClusterUse {
    /// It does not.
    Never,
    /// Nothing says.
    Possible,
    /// Its source or its `providers` argument suggests so.
    Likely,
}

/// Judges a module that is not fetched.
pub fn cluster_use(call: &Call) -> ClusterUse {
    let source = call
        .remote_source()
        .and_then(|source| source.literal())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let passed = call
        .block
        .iter()
        .filter_map(|block| block.body.expr("providers"))
        .flat_map(Expr::items);
    let is_passed_one = passed
        .filter_map(|(name, _)| name.words().first().copied())
        .any(|name| ProviderKind::of(name).is_cluster);
    if is_passed_one || IN_CLUSTER.iter().any(|part| source.contains(part)) {
        ClusterUse::Likely
    } else if CLOUD_ONLY
        .iter()
        .any(|publisher| source.starts_with(publisher))
    {
        ClusterUse::Never
    } else {
        ClusterUse::Possible
    }
}
