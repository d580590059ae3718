//! What must hold of the logs of every Terraform and OpenTofu run, in every scenario.

use crate::{Outcome, Runner};

/// Called after each run, while the configuration is still as that run saw it.
pub(crate) fn after_run(_runner: &Runner<'_>, outcome: &Outcome) {
    let trace = outcome.trace.as_deref();
    assert!(
        trace.is_some_and(std::path::Path::exists),
        "{} wrote no trace log",
        outcome.command
    );
}
