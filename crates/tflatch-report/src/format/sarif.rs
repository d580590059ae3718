//! SARIF 2.1.0, for code scanning.

use std::io::{self, Write};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Finding, Report, Skipped, Span, slashed};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// What a reader is told of one rule or cause.
#[derive(Clone, Debug, serde::Serialize)]
pub struct RuleSummary {
    /// The rule's id.
    pub id: &'static str,
    /// One line on when it fires.
    pub summary: &'static str,
    /// Its page, in Markdown.
    pub page: String,
}

/// Writes the report as a SARIF log with one run.
pub fn sarif(report: &Report, rules: &[RuleSummary], out: &mut impl Write) -> io::Result<()> {
    let rules = rules.iter().map(|rule| {
        json!({
            "id": rule.id,
            "shortDescription": { "text": rule.summary },
            "help": { "text": rule.page, "markdown": rule.page },
        })
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "tflatch",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Value>(),
            }},
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": report.skipped.is_empty(),
                "toolExecutionNotifications": report.skipped.iter().map(notification).collect::<Value>(),
            }],
            "results": report.findings.iter().map(result).collect::<Value>(),
        }],
    });
    serde_json::to_writer_pretty(&mut *out, &log)?;
    writeln!(out)
}

fn result(finding: &Finding) -> Value {
    let related = finding.related.iter().enumerate().map(|(id, label)| {
        json!({
            "id": id,
            "physicalLocation": place(&label.span),
            "message": message(&label.text),
        })
    });
    json!({
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": message(&super::prose(finding)),
        "locations": [{
            "physicalLocation": place(&finding.primary.span),
            "message": message(&finding.primary.text),
        }],
        "relatedLocations": related.collect::<Value>(),
        "properties": { "root": slashed(&finding.root) },
    })
}

fn notification(skipped: &Skipped) -> Value {
    json!({
        "level": "error",
        "message": message(&skipped.explanation()),
        "locations": [{ "physicalLocation": {
            "artifactLocation": artifact(&skipped.file),
            "region": { "startLine": skipped.line.unwrap_or(1) },
        }}],
    })
}

// SARIF reads `[text](target)` in a plain message as a link.
fn message(text: &str) -> Value {
    json!({ "text": text.replace("](", "\\](") })
}

fn place(span: &Span) -> Value {
    json!({
        "artifactLocation": artifact(&span.source().path),
        "region": {
            "startLine": span.line(),
            "startColumn": span.column(),
            "endLine": span.end_line(),
            "endColumn": span.end_column(),
        },
    })
}

fn artifact(path: &Path) -> Value {
    json!({ "uri": utf8_percent_encode(&slashed(path), ESCAPED_IN_PATHS).to_string() })
}
