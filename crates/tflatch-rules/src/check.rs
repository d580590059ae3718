//! Runs the rules on one root.

use jiff::Timestamp;
use tflatch_access::{AccessMap, Runner};
use tflatch_config::{Insight, Plan, Setting};
use tflatch_report::{Finding, Owner, Report, Skipped, Span, Undetermined};

use crate::fix::Plugin;
use crate::{Rule, ignore};

/// What is known of a run besides its configuration.
#[derive(Clone, Default)]
pub struct Context<'a> {
    /// Where it runs.
    pub runner: Runner,
    /// Its plan, which turns predictions into verdicts.
    pub plan: Option<&'a Plan>,
    /// The time, to judge the age of the plan's tokens by.
    pub now: Option<Timestamp>,
    /// The plugin that fixes write into `exec` blocks.
    pub plugin: Plugin,
    /// Whether to offer the unsafe fix where a finding has both kinds, because it cures more.
    pub prefers_unsafe: bool,
}

/// What a rule reads, and where it reports.
pub(crate) struct Check<'a> {
    pub(crate) map: &'a AccessMap<'a>,
    pub(crate) context: &'a Context<'a>,
    rule: &'static str,
    report: Report,
}

/// Runs every rule on one root, and honours its ignore comments.
pub fn examine<'a>(map: &'a AccessMap<'a>, context: &'a Context<'a>) -> Report {
    let report = Report {
        roots: vec![map.root.path.clone()],
        skipped: map.root.skipped.clone(),
        ..Report::default()
    };
    let mut check = Check {
        map,
        context,
        rule: "",
        report,
    };
    for rule in Rule::all() {
        check.rule = rule.id;
        (rule.check)(&mut check);
    }
    check.list_unread_modules();
    let reason = "evaluating this root takes too many steps, so the rest of it is not checked; simplify its largest `for` or `count`";
    check.report.skipped.extend(
        map.evaluator
            .ran_out_at()
            .map(|span| Skipped::at(&span, reason)),
    );
    check.report.sort();
    check.report
}

impl Check<'_> {
    pub(crate) fn report(&mut self, mut finding: Finding) {
        finding.rule = self.rule;
        finding.root.clone_from(&self.map.root.path);
        // Instances of one block would each say the same at the same place.
        match ignore::comment_on(&finding) {
            Some(ignore::Comment::WithReason) => return self.report.ignored += 1,
            Some(ignore::Comment::WithoutReason) => finding.notes.push(format!(
                "the ignore comment needs a reason: `# tflatch-ignore: {} -- why`",
                self.rule
            )),
            None => {}
        }
        let twin = self.report.findings.iter().rposition(|other| {
            other.rule == self.rule
                && other
                    .labels()
                    .map(|l| &l.span)
                    .eq(finding.labels().map(|l| &l.span))
        });
        match twin.map(|position| &mut self.report.findings[position]) {
            Some(twin) if twin.severity < finding.severity => *twin = finding,
            Some(_) => {}
            None => self.report.findings.push(finding),
        }
    }

    /// Records a question that could not be answered: "cannot tell {what}: {why}".
    pub(crate) fn undetermined(&mut self, span: &Span, what: &str, why: impl std::fmt::Display) {
        self.report.undetermined.push(Undetermined {
            root: self.map.root.path.clone(),
            span: span.clone(),
            message: format!("cannot tell {what}: {why}"),
        });
    }

    /// Records that an argument's source is undetermined, if it is.
    pub(crate) fn doubt_source(&mut self, setting: &Setting) {
        if let Some(doubt) = setting.value.first_doubt() {
            self.undetermined(
                &setting.place,
                &format!("where `{}` comes from", setting.name),
                doubt,
            );
        }
    }

    fn list_unread_modules(&mut self) {
        let map = self.map;
        for call in map
            .root
            .calls()
            .iter()
            .filter(|call| call.insight == Insight::Unread)
        {
            if let Some(source) = call
                .remote_source()
                .filter(|source| source.span.owner() != Owner::Internal)
                && map.evaluator.is_called(call.id)
            {
                self.undetermined(
                    &source.span,
                    &format!("what {} holds", call.address),
                    "it is not fetched (run `terraform get`)",
                );
            }
        }
    }
}
