//! A cause's page, as `tflatch rule` shows it.

use super::Cause;
use crate::facts::Facts;

impl Cause {
    /// The page in Markdown, under a first-level heading with the id.
    pub fn page(&self) -> String {
        let facts = Facts::default();
        let candidates = self
            .candidates
            .iter()
            .zip(1..)
            .map(|((text, check), number)| {
                format!("{number}. {text}\n   Check: `{}`\n", facts.fill(check))
            });
        format!(
            "# {}\n\n{}\n\n## What it looks like\n\n```text\n{}\n```\n\n## Usual root causes\n\n{}\n## Fix\n\n{}\n",
            self.id,
            self.summary,
            self.example,
            candidates.collect::<Vec<_>>().concat(),
            facts.fill(self.fix),
        )
    }
}
