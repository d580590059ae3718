//! A policy or a sign-in setting takes away the credential that this root uses.

mod aws;
mod azure;

use crate::check::Check;
use crate::rule::{Proof, Rule};

pub(super) static RULE: Rule = Rule {
    id: "policy-lockout",
    summary: "A policy or a sign-in setting takes away the credential that this root uses",
    page: include_str!("../../../pages/policy-lockout.md"),
    proof: Proof::Lab("storage-firewall"),
    check,
};

fn check(check: &mut Check) {
    aws::bucket_policies(check);
    aws::key_policies(check);
    aws::cluster_access(check);
    azure::shared_keys(check);
    azure::vault_access(check);
    azure::local_accounts(check);
}
