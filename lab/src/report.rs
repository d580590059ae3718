//! What `tflatch check` found.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Outcome;

/// The JSON report of a check that read every file.
#[must_use = "say what it finds"]
pub struct Report {
    outcome: Outcome,
    findings: Vec<Value>,
}

impl Report {
    #[track_caller]
    pub(crate) fn new(outcome: Outcome) -> Self {
        let report = outcome.json();
        let complete =
            matches!(outcome.code, Some(0 | 1)) && report["skipped"] == Value::Array(Vec::new());
        assert!(complete, "expected a complete check from\n{outcome}");
        Self {
            findings: report["findings"].as_array().cloned().unwrap_or_default(),
            outcome,
        }
    }

    fn of(&self, rule: &str) -> impl Iterator<Item = &Value> {
        self.findings
            .iter()
            .filter(move |finding| finding["rule"] == rule)
    }

    /// Asserts a finding of that rule and severity.
    #[track_caller]
    pub fn finds(&self, severity: &str, rule: &str) -> &Self {
        let found = self.of(rule).any(|finding| finding["severity"] == severity);
        assert!(found, "expected {severity}[{rule}] from\n{}", self.outcome);
        self
    }

    /// Asserts that a finding of that rule holds `text`, in any of its fields.
    #[track_caller]
    pub fn names(&self, rule: &str, text: &str) -> &Self {
        let found = self
            .of(rule)
            .any(|finding| finding.to_string().contains(text));
        assert!(
            found,
            "expected {rule} to name {text:?} in\n{}",
            self.outcome
        );
        self
    }

    /// The files that the rule's findings are in, sorted, each once.
    pub fn files(&self, rule: &str) -> Vec<&str> {
        let files: BTreeSet<_> = self
            .of(rule)
            .filter_map(|finding| finding["file"].as_str())
            .collect();
        files.into_iter().collect()
    }

    /// Asserts that the rule has no finding, of any severity.
    #[track_caller]
    pub fn is_silent_on(&self, rule: &str) -> &Self {
        assert!(
            self.of(rule).next().is_none(),
            "expected no {rule} from\n{}",
            self.outcome
        );
        self
    }

    /// Asserts that no rule has more than a note.
    #[track_caller]
    pub fn is_clean(&self) -> &Self {
        self.outcome.passes();
        self
    }
}
