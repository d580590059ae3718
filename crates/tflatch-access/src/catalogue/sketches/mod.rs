//! Stand-ins for well-known modules that `init` has not fetched.
//!
//! Each is a few lines of Terraform with the module's gate inputs, its cluster and its outputs, so
//! the evaluator and the rules treat it as they would the real one. `local.major` and
//! `local.folder` say which release and which submodule was asked for.

use tflatch_config::RemoteSource;

use super::matches;

const EKS: &str = "terraform-aws-modules/eks/aws";
const GKE: &str = "terraform-google-modules/kubernetes-engine/google";
const AKS: &str = "azure/aks/azurerm";

/// A package, a pattern for the folder within it, and the sketch.
static SKETCHES: &[(&str, &str, &str)] = &[
    (EKS, "", include_str!("eks.tf")),
    (EKS, "modules/aws-auth", include_str!("eks_aws_auth.tf")),
    (GKE, "", include_str!("gke.tf")),
    (GKE, "modules/private-cluster*", include_str!("gke.tf")),
    (GKE, "modules/safer-cluster*", include_str!("gke.tf")),
    (GKE, "modules/beta-*", include_str!("gke.tf")),
    (GKE, "modules/auth", include_str!("gke_auth.tf")),
    (AKS, "", include_str!("aks.tf")),
    (AKS, "v4", include_str!("aks.tf")),
];

/// The stand-in for a module, if the catalogue has one. Hand it to a [`tflatch_config::Loader`].
pub fn sketch(remote: &RemoteSource) -> Option<String> {
    let is_it = |(package, folder, _): &&(&str, &str, &str)| {
        *package == remote.package && matches(folder, &remote.folder)
    };
    let (_, folder, text) = SKETCHES.iter().find(is_it)?;
    let major = remote.version.major();
    Some(format!(
        "locals {{\n  major = {major}\n  folder = \"{folder}\"\n}}\n{text}"
    ))
}
