//! An explanation for a terminal, a program or a pull request.

mod markdown;
mod text;

use std::io::{self, Write};

use serde::Serialize;

use crate::quote::code;
use crate::upload::{self, repeat_it};
use crate::{Certainty, Diagnosis, Explanation, Failure, HiddenReply};

const ONE_CHECK: &str = "One command shows which";
const NEXT_STEP: &str = "If you think that access was refused, run `tflatch whoami --live` in the root module, where the run failed. It tries each route up to the step that fails.";

/// The forms that an [`Explanation`] is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Wrapped prose, with colour codes.
    Text,
    /// One JSON object, with a version.
    Json,
    /// A comment for a pull request.
    Markdown,
}

impl Explanation {
    /// Writes the explanation out.
    pub fn write(&self, format: Format, mut out: impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u32,
            #[serde(flatten)]
            explanation: &'a Explanation,
        }
        match format {
            Format::Text => text::write(self, &mut out),
            Format::Markdown => markdown::write(self, &mut out),
            Format::Json => {
                serde_json::to_writer_pretty(
                    &mut out,
                    &Versioned {
                        version: 1,
                        explanation: self,
                    },
                )?;
                writeln!(out)
            }
        }
    }
}

/// What there is to say besides the diagnoses, and the error to quote with it.
fn remarks(explanation: &Explanation) -> Vec<(String, Option<&str>)> {
    let mut remarks = Vec::new();
    let is_unknown = explanation.diagnoses.is_empty()
        && explanation.hidden_reply.is_none()
        && !explanation.is_empty;
    if explanation.is_empty {
        remarks.push((
            "The log has no error in it. Terraform prints errors to standard error: add `2>&1`."
                .into(),
            None,
        ));
    } else if is_unknown {
        remarks.push((
            "The log shows no access failure that tflatch knows.".into(),
            None,
        ));
    }
    let on_reply = explanation
        .hidden_reply
        .into_iter()
        .flat_map(on_hidden_reply);
    remarks.extend(on_reply.map(|remark| (remark, None)));
    if let Some(others) = &explanation.other_errors {
        let remark = match others.count {
            1 => format!(
                "The error at line {} matches no cause of an access failure:",
                others.line
            ),
            count => format!(
                "{count} errors match no cause of an access failure. The first is at line {}:",
                others.line
            ),
        };
        remarks.push((remark, Some(others.evidence.as_str())));
    }
    if explanation.recovered > 0 && explanation.diagnoses.is_empty() {
        remarks.push((
            "Some requests were refused along the way, and the run got past them.".into(),
            None,
        ));
    }
    remarks.extend(is_unknown.then(|| (NEXT_STEP.into(), None)));
    remarks
}

fn on_hidden_reply(HiddenReply { status, line }: HiddenReply) -> Vec<String> {
    let mut remarks = vec![format!(
        "At line {line}, curl got a {status}. The reason is in the reply, which `--fail` throws away."
    )];
    if status == 409 {
        remarks.push("If this was an upload to a module registry: Terralist answers 409 to any failure, usually one of these.".into());
        let usual = [
            upload::TAKEN,
            upload::LOOSE,
            upload::NO_ROLE,
            upload::S3_SCHEME,
        ];
        remarks.extend(usual.map(|cause| format!("- {cause}")));
        remarks.push("`tflatch publish module` sends the files, which avoids the last two, and prints any reason.".into());
    }
    remarks.push(
        concat!(
            "To see the reason, repeat ",
            repeat_it!(),
            ". Add `2>&1 | tflatch explain` to have it read."
        )
        .into(),
    );
    remarks
}

/// The command that settles all the candidates, if they are several and have the same.
fn shared_check(diagnosis: &Diagnosis) -> Option<&str> {
    let (first, others) = diagnosis.candidates.split_first()?;
    let is_shared = !others.is_empty() && others.iter().all(|other| other.check == first.check);
    is_shared.then_some(&first.check)
}

fn place_in_log(diagnosis: &Diagnosis) -> String {
    match diagnosis.count {
        1 => format!("line {} of the log", diagnosis.line),
        count => format!(
            "{count} errors, the first at line {} of the log",
            diagnosis.line
        ),
    }
}

/// What the log states, each under its label.
fn shown(diagnosis: &Diagnosis) -> Vec<(&'static str, String)> {
    let failure = |failure: &Failure| match (&failure.file, failure.line) {
        (Some(file), Some(line)) => format!(
            "{} ({})",
            code(&failure.address),
            code(format_args!("{file}:{line}"))
        ),
        _ => code(&failure.address),
    };
    let mut failed: Vec<_> = diagnosis.failures.iter().take(3).map(failure).collect();
    if diagnosis.failures.len() > failed.len() {
        failed.push("…".into());
    }
    let failed = (!failed.is_empty()).then(|| ("failed", failed.join(", ")));
    let port = diagnosis.facts.iter().find(|(name, _)| *name == "port");
    let facts = diagnosis
        .facts
        .iter()
        .filter_map(|(name, value)| match (*name, port) {
            ("port", _) => None,
            ("host", Some((_, port))) => Some((*name, code(format_args!("{value}:{port}")))),
            _ => Some((*name, code(value))),
        });
    failed.into_iter().chain(facts).collect()
}

/// One part of the reasoning about a diagnosis.
enum Part<'a> {
    Paragraph(&'static str, &'a str),
    Candidates(&'static str),
}

/// The reasoning, with what is shown kept apart from what is only likely.
fn reasoning(diagnosis: &Diagnosis) -> Vec<Part<'_>> {
    let mut parts: Vec<_> = diagnosis
        .doubt
        .map(|doubt| Part::Paragraph("Not certain", doubt))
        .into_iter()
        .collect();
    let has_candidates = !diagnosis.candidates.is_empty();
    if let Some(root) = &diagnosis.root_cause {
        let label = if root.certainty == Certainty::Shown {
            "Root cause"
        } else {
            "Likely root cause"
        };
        parts.push(Part::Paragraph(label, &root.message));
        parts.extend(
            root.unblock
                .as_deref()
                .map(|unblock| Part::Paragraph("Unblock now", unblock)),
        );
        parts.push(Part::Paragraph("For good", &root.fix));
        parts.extend(has_candidates.then_some(Part::Candidates(
            "To check that, and the other usual root causes",
        )));
    } else {
        parts.extend(has_candidates.then_some(Part::Candidates(
            "The log does not show why. The usual root causes are",
        )));
        parts.push(Part::Paragraph("Fix", &diagnosis.help));
    }
    parts
}
