//! From a symptom to its root cause, along the failing resource's route.
//!
//! Each finder tests for one root cause. It says [`Certainty::Shown`] only if the log, the plan and
//! the configuration hold every link of the chain.

mod case;
mod cloud;
mod cluster;
mod confirm;
mod deferral;
mod expiry;
mod gate;
mod safe_fix;
mod transport;
mod upload;

pub(crate) use case::{Case, resource_of};
pub(crate) use confirm::lead_with_check;
use tflatch_report::{Span, slashed};

use crate::quote::code;
use crate::{Certainty, RootCause};

type Finder = fn(&Case) -> Option<RootCause>;

/// The root causes to test for each cause, commonest first.
#[rustfmt::skip]
const FINDERS: &[(&[&str], &[Finder])] = &[
    (&["k8s-anonymous"], &[deferral::credential, cluster::no_credential, cluster::empty_certificate, deferral::unconfirmed]),
    (&["k8s-localhost-fallback", "k8s-no-config"], &[deferral::endpoint, cluster::no_endpoint, cluster::kubeconfig, deferral::unconfirmed]),
    (&["k8s-pod-identity-used"], &[cluster::pod_token_wins, deferral::endpoint, cluster::no_endpoint]),
    (&["k8s-unauthorized"], &[
        cluster::pod_token_wins, cluster::exec_shadowed, deferral::proven, cluster::exec_identity,
        expiry::short_lived, cluster::no_endpoint, expiry::fixed,
    ]),
    (&["k8s-rbac-denied"], &[cluster::legacy_certificate, cluster::exec_shadowed, cluster::exec_identity]),
    (&["k8s-exec-api-version"], &[cluster::exec_version]),
    (&["k8s-exec-not-found"], &[cluster::exec_missing]),
    (&["k8s-exec-failed"], &[cluster::exec_identity]),
    (&["k8s-endpoint-unreachable", "dns-not-found"], &[gate::closed, transport::pinned_host]),
    (&["tls-unknown-authority"], &[transport::cluster_ca]),
    (&["proxy-refused"], &[transport::proxy]),
    (&["azure-storage-firewall", "azure-keyvault-firewall"], &[gate::closed, gate::drifted]),
    (&["azure-storage-key-auth-disabled"], &[cloud::shared_keys_off]),
    (&["network-unreachable", "aws-access-denied", "gcp-permission-denied"], &[gate::closed]),
    (&["aws-state-bucket-denied"], &[gate::closed, cloud::backend_identity]),
    (&["aws-no-credentials", "gcp-no-credentials"], &[cloud::backend_identity]),
    (&["aws-token-expired", "aws-invalid-credentials", "azure-credential-rejected"], &[expiry::short_lived]),
    (&["gcp-token-rejected"], &[expiry::short_lived, expiry::fixed]),
    (&["vault-permission-denied"], &[cloud::child_token]),
    (&["git-module-auth"], &[cloud::ssh_source]),
    (&["registry-upload-conflict"], &[upload::reason]),
];

/// The first root cause that is shown or, failing that, the first that is likely.
pub(crate) fn find(case: &Case) -> Option<RootCause> {
    let (_, finders) = FINDERS
        .iter()
        .find(|(causes, _)| causes.contains(&case.cause))?;
    finders
        .iter()
        .filter_map(|finder| finder(case))
        .min_by_key(|root| root.certainty)
}

impl RootCause {
    fn shown(id: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self {
            id,
            certainty: Certainty::Shown,
            message,
            file: None,
            line: None,
            unblock: None,
            fix: fix.into(),
        }
    }

    fn likely(id: &'static str, message: String, fix: impl Into<String>) -> Self {
        Self::shown(id, message, fix).only_if(false)
    }

    /// Falls back to "likely" unless the last link is shown too.
    fn only_if(self, is_shown: bool) -> Self {
        Self {
            certainty: if is_shown {
                self.certainty
            } else {
                Certainty::Likely
            },
            ..self
        }
    }

    /// For one that was found in a configuration that the log may have nothing to do with.
    pub(crate) fn guessed(mut self) -> Self {
        self.message += " This is a guess: nothing in the log shows that the run was of this folder's configuration.";
        self.only_if(false)
    }

    fn at(self, place: &Span) -> Self {
        Self {
            file: Some(slashed(&place.source().path)),
            line: Some(place.line()),
            ..self
        }
    }

    fn unblock(self, step: impl Into<String>) -> Self {
        Self {
            unblock: Some(step.into()),
            ..self
        }
    }
}

/// A name with its place, as in "`token` (`providers.tf:4`)".
fn placed(name: impl std::fmt::Display, place: &Span) -> String {
    format!("{} ({})", code(name), code(place))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_cause_that_another_follows_exists() {
        for start in crate::Cause::all().flat_map(|cause| cause.follows) {
            assert!(
                crate::Cause::all().any(|cause| cause.id.starts_with(start)),
                "{start}"
            );
        }
    }

    #[test]
    fn every_finder_belongs_to_a_cause() {
        for id in super::FINDERS.iter().flat_map(|(causes, _)| *causes) {
            assert!(crate::Cause::find(id).is_some(), "{id}");
        }
    }
}
