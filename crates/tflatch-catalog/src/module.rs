//! What is known of public modules that `init` has not fetched.

use crate::{Version, matches, rows};

/// The hosts of the public module registries.
pub const PUBLIC_REGISTRIES: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// A few lines of Terraform that stand for a well-known module: its firewall inputs, its cluster
/// and its outputs. The evaluator and the rules treat them as they would the real module.
#[derive(Debug)]
pub struct ModuleStub {
    /// The module's registry address, in lower case.
    pub package: &'static str,
    /// The folders within it. A last `*` stands for any ending.
    pub folders: &'static [&'static str],
    /// The text. In it, `local.major` and `local.folder` say which release and folder was asked for.
    pub text: &'static str,
}

impl ModuleStub {
    /// The Terraform text that stands for a module, if there is any.
    pub fn text_for(package: &str, folder: &str, version: Version) -> Option<String> {
        let mut stubs = rows(|service| service.modules).filter(|stub| stub.package == package);
        stubs.find_map(|Self { folders, text, .. }| {
            let folder = folders.iter().find(|pattern| matches(pattern, folder))?;
            let [major, ..] = version.parts();
            Some(format!(
                "locals {{\n  major = {major}\n  folder = \"{folder}\"\n}}\n{text}"
            ))
        })
    }
}

/// Publishers whose modules call only their cloud, unless `IN_CLUSTER` says otherwise.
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
    /// There is no sign either way.
    Possible,
    /// There is a sign that it does.
    Likely,
}

impl ClusterUse {
    /// What a module's source address suggests.
    pub fn of_source(source: &str) -> Self {
        let source = source.to_ascii_lowercase();
        if IN_CLUSTER.iter().any(|part| source.contains(part)) {
            Self::Likely
        } else if CLOUD_ONLY.iter().any(|start| source.starts_with(start)) {
            Self::Never
        } else {
            Self::Possible
        }
    }
}
