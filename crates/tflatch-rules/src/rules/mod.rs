//! One module for each rule.

mod access_revoked;
mod backend_lockout;
mod cluster_in_same_root;
mod deferred_credential;
mod deferred_endpoint;
mod exec_api_removed;
mod exec_identity_mismatch;
mod exec_shadowed;
mod expiring_credential;
mod firewall_lockout;
mod implicit_cluster;
mod pinned_cluster_trust;
mod pod_identity_override;
mod policy_lockout;
mod stale_plan_credential;
mod storage_self_read;

use crate::Rule;

/// In the order of the manual.
pub(crate) static RULES: &[&Rule] = &[
    &deferred_credential::RULE,
    &deferred_endpoint::RULE,
    &cluster_in_same_root::RULE,
    &expiring_credential::RULE,
    &stale_plan_credential::RULE,
    &pinned_cluster_trust::RULE,
    &pod_identity_override::RULE,
    &implicit_cluster::RULE,
    &exec_api_removed::RULE,
    &exec_shadowed::RULE,
    &exec_identity_mismatch::RULE,
    &firewall_lockout::RULE,
    &storage_self_read::RULE,
    &backend_lockout::RULE,
    &policy_lockout::RULE,
    &access_revoked::RULE,
];
