//! Builds the diagnosis of one cause: its row, then what the error adds, then its root cause.

mod git;
mod plugin;
mod registry;

use tflatch_catalog::FirewallKind;
use tflatch_catalog::services::{azure_key_vault, azure_storage};
use tflatch_config::Tool;

use crate::causes::Rank;
use crate::evidence::{self, Group};
use crate::facts::Facts;
use crate::matcher::{self, Match};
use crate::root::{self, Symptom};
use crate::{
    Candidate, Certainty, Context, Diagnosis, Failure, Log, RootCause, causes, quote, upload,
};

/// A diagnosis lists at most this many failures. Its count includes the rest.
const MAX_LISTED: usize = 20;

impl Log {
    pub(crate) fn diagnose(&self, found: Match, group: &Group, context: Context) -> Diagnosis {
        let certain = Context {
            map: context.map.filter(|_| !context.is_guess),
            ..context
        };
        let symptom = self.symptom(found, group, certain);
        let mut diagnosis = self.describe(found, &symptom);
        if let Some(root) = root::find(&symptom) {
            set_root_cause(&mut diagnosis, root, &symptom.facts);
        } else if context.is_guess {
            let symptom = self.symptom(found, group, context);
            if let Some(root) = root::guess(&symptom) {
                set_root_cause(&mut diagnosis, root, &symptom.facts);
            }
        }
        diagnosis
    }

    fn symptom<'a>(&'a self, found: Match, group: &'a Group, context: Context<'a>) -> Symptom<'a> {
        let root = context.map.map(|map| map.root);
        let tool = self.tool().or(root.and_then(|root| root.tool));
        let mut facts = Facts::of(&self.redacted(failed_request(found, group)));
        upload::read_url(&mut facts);
        if let Some(failure) = group.failures.first() {
            self.evidence
                .accounts
                .complete(&failure.address, &mut facts);
        }
        facts.set("terraform", self.program(context));
        let mut symptom = Symptom {
            cause: found.cause.id,
            group,
            facts,
            firewall: refusing_firewall(found, &group.first.text),
            evidence: &self.evidence,
            map: context.map,
            plan: context.plan,
            settings: context.settings,
            tool: tool.unwrap_or(Tool::Terraform),
            was_leased: context.was_leased,
        };
        symptom.name_data_plane();
        symptom
    }

    /// The diagnosis without a root cause.
    fn describe(&self, found: Match, symptom: &Symptom) -> Diagnosis {
        let Match { cause, pattern } = found;
        let Symptom { group, facts, .. } = symptom;
        let text = self.redacted(&group.first.text);
        let offset = matcher::locate(pattern, &group.first.text).map_or(0, |words| words.start);
        let candidates = cause.candidates.iter();
        let mut diagnosis = Diagnosis {
            cause: cause.id,
            count: group.count,
            line: group.first.line_at(offset),
            summary: cause.summary.into(),
            message: String::new(),
            help: facts.fill(cause.fix),
            recovery: None,
            evidence: self.excerpt(found, group, &text),
            caveat: pattern.caveat,
            facts: facts.reported(),
            failures: (group.failures.iter().take(MAX_LISTED).map(redacted)).collect(),
            root_cause: None,
            candidates: candidates.map(|row| Candidate::new(row, facts)).collect(),
        };
        match (cause.id, symptom.firewall) {
            _ if pattern.rank == Rank::RegistryCode => {
                registry::read_code(pattern, &text, &mut diagnosis);
            }
            _ if is_upload(found) => upload::rule_out(facts, &mut diagnosis),
            ("git-module-auth", _) => git::rule_out_ssh(&text, &mut diagnosis),
            ("firewall-refused", Some(firewall)) => name_firewall(firewall, &text, &mut diagnosis),
            _ => plugin::read_exit_code(facts, &mut diagnosis),
        }
        if let Some(firewall) = symptom.firewall
            && let Some(step) = symptom.after_a_lease(firewall)
        {
            diagnosis.help = format!(
                "{step} To allow the runner for good, {}. Granting more roles will not help.",
                firewall.remedy
            );
        }
        diagnosis.message.clone_from(&diagnosis.summary);
        diagnosis
    }

    /// The matching part of the first error, without curl's own output. `whole` is its redacted text.
    fn excerpt(&self, found: Match, group: &Group, whole: &str) -> String {
        let quote = |text: &str| {
            let text = quote::without_progress_meter(text);
            let words = matcher::locate(found.pattern, &text)?;
            Some(quote::around(&text, words))
        };
        is_upload(found)
            .then(|| self.redacted(&upload::without_verbose_lines(failed_request(found, group))))
            .and_then(|brief| quote(&brief))
            .or_else(|| quote(whole))
            .unwrap_or_else(|| quote::around(whole, 0..0))
    }
}

fn is_upload(found: Match) -> bool {
    found.cause.id == causes::upload::CONFLICT.id
}

/// The part of the first error that is about the request that failed.
fn failed_request(found: Match, group: &Group) -> &str {
    if is_upload(found) {
        upload::refused(found.pattern, &group.first.text)
    } else {
        &group.first.text
    }
}

/// The kind of firewall that refused, if the error says. A timeout or a plain 403 does not.
fn refusing_firewall(found: Match, error: &str) -> Option<&'static FirewallKind> {
    match found.cause.id {
        "azure-storage-firewall" => Some(&azure_storage::FIREWALL),
        "azure-keyvault-firewall" => Some(&azure_key_vault::FIREWALL),
        "firewall-refused" => FirewallKind::all().find(|firewall| {
            has_code(error, firewall.error_codes) || has_code(error, firewall.private_error_codes)
        }),
        _ => None,
    }
}

fn has_code(error: &str, codes: &[&str]) -> bool {
    codes.iter().any(|code| matcher::contains(error, code))
}

fn name_firewall(firewall: &FirewallKind, error: &str, diagnosis: &mut Diagnosis) {
    let kind = firewall.resources.first().unwrap_or(&firewall.id);
    let step = if has_code(error, firewall.private_error_codes) {
        // Several services send the same code.
        diagnosis.summary = "The service has public network access turned off.".into();
        diagnosis.candidates.clear();
        "Run from inside its network, or turn public network access on".to_owned()
    } else {
        diagnosis.summary =
            format!("The firewall of the `{kind}` refused the caller's IP address.");
        format!("In the configuration, {}", firewall.remedy)
    };
    diagnosis.help = format!("{step}. Granting more roles will not help.");
}

fn redacted(failure: &evidence::Failure) -> Failure {
    let location = failure.location.as_ref();
    Failure {
        address: quote::redacted(&failure.address),
        file: location.map(|location| quote::redacted(&location.file)),
        line: location.map(|location| location.line),
    }
}

fn set_root_cause(diagnosis: &mut Diagnosis, root: RootCause, facts: &Facts) {
    let prefix = match root.certainty {
        Certainty::Shown => {
            diagnosis.candidates.clear();
            diagnosis.caveat = None;
            ""
        }
        Certainty::Likely => {
            root::put_check_first(root.id, facts, &mut diagnosis.candidates);
            "Likely: "
        }
    };
    diagnosis.message = format!("{} {prefix}{}", diagnosis.summary, root.message);
    diagnosis.help = match &root.unblock {
        Some(step) => format!("Unblock now: {step} Lasting fix: {}", root.fix),
        None => root.fix.clone(),
    };
    diagnosis.root_cause = Some(root);
}
