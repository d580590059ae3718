//! What a rule is.

use crate::check::Check;
use crate::rules::RULES;

/// One kind of lock-out that `check` looks for.
pub struct Rule {
    /// Its id, which settings and ignore comments use.
    pub id: &'static str,
    /// One line on when it fires.
    pub summary: &'static str,
    /// The body of its page, in Markdown.
    pub(crate) page: &'static str,
    /// What its prediction rests on.
    pub(crate) proof: Proof,
    pub(crate) check: fn(&mut Check),
}

pub(crate) enum Proof {
    /// This lab scenario makes the real programs fail where the rule fires.
    Lab(&'static str),
    /// The lab cannot show it, for this reason.
    Source(&'static str),
}

impl Rule {
    /// Every rule.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        RULES.iter().copied()
    }

    /// The rule with an id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.id == id)
    }

    /// The folder under `lab/scenarios` that proves it, if one does.
    pub fn scenario(&self) -> Option<&'static str> {
        match self.proof {
            Proof::Lab(scenario) => Some(scenario),
            Proof::Source(_) => None,
        }
    }

    /// Its whole page, in Markdown.
    pub fn page(&self) -> String {
        let proof = match self.proof {
            Proof::Lab(scenario) => {
                format!("Proven in the lab, with the real programs: `cargo xtask lab {scenario}`.")
            }
            Proof::Source(reason) => format!("Rests on reading the source: {reason}."),
        };
        format!(
            "# {}\n\n{}.\n\n{}\n## Evidence\n\n{proof}\n",
            self.id, self.summary, self.page
        )
    }
}
