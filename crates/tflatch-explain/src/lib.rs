//! From a failed Terraform or OpenTofu run to its cause.
//!
//! [`Log::read`] matches each diagnostic to a [`Cause`]. [`Log::explain`] puts them in order, and
//! goes on from each symptom to its root cause where the log or the configuration shows one.

mod address;
mod causes;
mod evidence;
mod explanation;
mod facts;
mod format;
mod matcher;
mod plugin;
mod quote;
mod root;

use std::io::{self, Read};

pub use causes::Cause;
pub use explanation::{
    Candidate, Certainty, Diagnosis, Explanation, Failure, OtherErrors, RootCause,
};
pub use format::Format;

use evidence::{Evidence, Group};
use facts::Facts;
use matcher::Match;

/// The failures that a diagnosis lists. Its count covers them all.
const MOST_LISTED: usize = 20;

/// What a log shows, in bounded memory.
pub struct Log {
    evidence: Evidence,
}

impl Log {
    /// Reads a log in any wrapping to its end.
    pub fn read(input: impl Read) -> io::Result<Self> {
        let mut evidence = Evidence::default();
        tflatch_logs::read(input, |event| evidence.add(event))?;
        Ok(Self { evidence })
    }

    /// Diagnoses the log. Everything that it quotes is redacted.
    pub fn explain(&self) -> Explanation {
        let causes = self.evidence.causes();
        Explanation {
            diagnoses: causes
                .into_iter()
                .map(|(found, group)| self.diagnose(found, group))
                .collect(),
            other_errors: self.evidence.others().map(|group| OtherErrors {
                count: group.count,
                line: group.first.line,
                evidence: quote::around(&quote::redacted(&group.first.text), 0..0),
            }),
            recovered: self.evidence.recovered,
        }
    }

    fn diagnose(&self, Match { cause, sign }: Match, group: &Group) -> Diagnosis {
        let text = quote::redacted(&group.first.text);
        let mut facts = Facts::of(&text);
        if self.evidence.is_opentofu {
            facts.set("terraform", "tofu");
        }
        let candidates = cause.candidates.iter().map(|(text, check)| Candidate {
            text: (*text).into(),
            check: facts.fill(check),
        });
        let offset = matcher::locate(sign, &group.first.text).map_or(0, |words| words.start);
        let mut diagnosis = Diagnosis {
            cause: cause.id,
            count: group.count,
            line: group.first.line_at(offset),
            message: cause.summary.into(),
            help: facts.fill(cause.fix),
            evidence: quote::around(&text, matcher::locate(sign, &text).unwrap_or_default()),
            doubt: sign.doubt,
            facts: facts.shown(),
            failures: group
                .failures
                .iter()
                .take(MOST_LISTED)
                .map(Failure::from)
                .collect(),
            root_cause: None,
            candidates: candidates.collect(),
        };
        plugin::read_exit_code(&facts, &mut diagnosis);
        if let Some(root) = root::find(cause, group, &facts, &self.evidence) {
            diagnosis.settle(root);
        }
        diagnosis
    }
}
