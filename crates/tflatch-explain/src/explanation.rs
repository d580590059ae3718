//! What `explain` reports. Prose marks code with backticks.

use serde::{Serialize, Serializer};

use crate::facts::Facts;
use crate::root::lead_with_check;
use crate::{evidence, quote};

/// Everything that a log's failures come to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// One for each cause, a cause before its consequences. Empty if access was never refused.
    pub diagnoses: Vec<Diagnosis>,
    /// Errors that are not about access, or not in a way that tflatch knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other_errors: Option<OtherErrors>,
    /// A refusal of which the log says too little, when it shows no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_reply: Option<HiddenReply>,
    /// How many access failures the run got past, as by a retry.
    pub recovered: u64,
    /// Whether the log held nothing of note, as when only standard output was captured.
    #[serde(skip)]
    pub(crate) is_empty: bool,
}

/// All the errors in a log that have one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The id of the [`Cause`](crate::Cause).
    pub cause: &'static str,
    /// How many errors have it.
    pub count: u64,
    /// The line of the log with the first, from 1.
    pub line: u64,
    /// What happened, in one line.
    pub summary: String,
    /// The same, and then the root cause if one was found.
    pub message: String,
    /// What to do.
    pub help: String,
    /// The first error's own words.
    pub evidence: String,
    /// Why those words leave the cause itself in doubt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<&'static str>,
    /// Those of `who`, `host`, `port`, `action`, `target` and `from` that the first error states, and
    /// the `code` of a refusal by `tflatch-registry`.
    #[serde(serialize_with = "as_map")]
    pub facts: Vec<(&'static str, String)>,
    /// The first objects that failed.
    pub failures: Vec<Failure>,
    /// What lies behind the cause, where the log, the plan or the configuration tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_cause: Option<RootCause>,
    /// The usual root causes, commonest first, after the check for a likely one. Empty once one is
    /// shown.
    pub candidates: Vec<Candidate>,
}

/// An object that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// Its address.
    pub address: String,
    /// Its file, as the log gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Its line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// Which of the usual root causes it is here.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RootCause {
    /// A short name, which is a rule's id where `check` has a rule for it.
    pub id: &'static str,
    /// How far the evidence goes.
    pub certainty: Certainty,
    /// The chain from the root cause to the failure.
    pub message: String,
    /// The file of the setting that it starts from, relative to the working directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line of that setting.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How to get this run through.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unblock: Option<String>,
    /// How to keep it from happening again.
    pub fix: String,
}

/// How far the evidence for a root cause goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// Every link is in the log, the plan or the configuration.
    Shown,
    /// It fits them, and rests on something that they do not show.
    Likely,
}

/// A root cause that the log neither shows nor rules out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// What may be wrong.
    pub text: String,
    /// The command that settles it. A word in capitals stands for something the log does not say.
    pub check: String,
}

/// Errors with no known cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct OtherErrors {
    /// How many there are.
    pub count: u64,
    /// The line of the log with the first, from 1.
    pub line: u64,
    /// The first one's own words.
    pub evidence: String,
}

/// A reply whose body `curl --fail` threw away.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HiddenReply {
    /// Its HTTP status.
    pub status: u16,
    /// The line of the log with it, from 1.
    pub line: u64,
}

impl Diagnosis {
    pub(crate) fn settle(&mut self, root: RootCause, facts: &Facts) {
        if root.certainty == Certainty::Shown {
            self.candidates.clear();
            self.doubt = None;
        } else {
            lead_with_check(root.id, facts, &mut self.candidates);
        }
        let hedge = if root.certainty == Certainty::Shown {
            ""
        } else {
            "Likely: "
        };
        self.message = format!("{} {hedge}{}", self.summary, root.message);
        self.help = match &root.unblock {
            Some(step) => format!("Unblock now: {step} For good: {}", root.fix),
            None => root.fix.clone(),
        };
        self.root_cause = Some(root);
    }
}

impl From<&evidence::Failure> for Failure {
    fn from(failure: &evidence::Failure) -> Self {
        Self {
            address: quote::redacted(&failure.address),
            file: failure
                .location
                .as_ref()
                .map(|location| quote::redacted(&location.file)),
            line: failure.location.as_ref().map(|location| location.line),
        }
    }
}

fn as_map<S: Serializer>(facts: &[(&str, String)], out: S) -> Result<S::Ok, S::Error> {
    out.collect_map(facts.iter().map(|(name, value)| (name, value)))
}
