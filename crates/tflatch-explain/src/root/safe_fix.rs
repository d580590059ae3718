//! Whether `tflatch check --fix` ends a deferral with no `--unsafe-fixes`.

use tflatch_report::{Safety, shell_word, slashed};
use tflatch_rules::{Context, examine};

use super::Case;
use crate::quote::code;

const RULES: [&str; 2] = ["deferred-credential", "deferred-endpoint"];

/// The command, if the rules offer a safe fix for every read that a provider waits for.
pub(super) fn command(case: &Case) -> Option<String> {
    let map = case.map?;
    let mut findings = examine(map, &Context::default()).findings;
    findings.retain(|finding| RULES.contains(&finding.rule));
    let mut safeties = findings
        .iter()
        .map(|finding| Some(finding.fix.as_ref()?.safety));
    let frees_all = !findings.is_empty() && safeties.all(|safety| safety == Some(Safety::Safe));
    // With no path, it would also edit the root modules beside this one.
    let folder = match &*slashed(&map.root.path) {
        "" | "." => String::new(),
        path => format!(" {}", shell_word(path)),
    };
    (frees_all && !map.root.is_unit && !map.root.is_copy)
        .then(|| code(format_args!("tflatch check --fix{folder}")))
}
