//! Every secret that this worker has made or seen, so that output can be searched for leaks.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::support::lock;

static SECRETS: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Random letters and digits that are no secret, such as part of an id.
pub(crate) fn random(length: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(length)
        .collect()
}

/// A new secret: `prefix`, then `length` random letters and digits.
pub(crate) fn mint(prefix: &str, length: usize) -> String {
    keep(format!("{prefix}{}", random(length)))
}

/// Records a secret and hands it back.
pub(crate) fn keep(secret: impl Into<String>) -> String {
    let secret = secret.into();
    if !secret.is_empty() {
        lock(&SECRETS).insert(secret.clone());
    }
    secret
}

pub(crate) fn all() -> Vec<String> {
    lock(&SECRETS).iter().cloned().collect()
}
