//! `tflatch rule`.

use std::io::{self, Write};

use anyhow::bail;
use serde_json::json;
use tflatch_catalog::registry::Code;
use tflatch_explain::Cause;
use tflatch_report::format::RuleSummary;
use tflatch_rules::{Rule, closest};

use crate::exit::Exit;
use crate::format::Format;

/// Show the documentation of a rule or a cause of failure, or list them all
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch rule
  tflatch rule deferred-credential")]
pub(crate) struct Args {
    /// The id that `check`, `explain` or the registry printed
    id: Option<String>,

    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(super) fn of_rule(rule: &Rule) -> RuleSummary {
    RuleSummary {
        id: rule.id,
        summary: rule.summary,
        page: rule.page(),
    }
}

fn of_cause(cause: &Cause) -> RuleSummary {
    RuleSummary {
        id: cause.id,
        summary: cause.summary,
        page: cause.page(),
    }
}

fn of_code(code: Code) -> RuleSummary {
    let (id, summary, fix) = (code.id(), code.meaning(), code.fix());
    let (status, step) = (code.status(), code.step());
    let page = format!(
        "# {id}\n\n{summary}\n\n`tflatch-registry` answers {status} with this code, at the step `{step}`.\n\n## Fix\n\nUsually, {fix}.\n"
    );
    RuleSummary { id, summary, page }
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut rules: Vec<_> = Rule::all().map(of_rule).collect();
    let mut causes: Vec<_> = Cause::all().map(of_cause).collect();
    if let Some(id) = &args.id {
        causes.extend(Code::ALL.iter().copied().map(of_code));
        match closest(id, rules.iter().chain(&causes).map(|entry| entry.id)) {
            Some(known) if known == id => {}
            Some(known) => bail!("there is no rule or cause `{id}`; did you mean `{known}`?"),
            None => bail!("there is no rule or cause `{id}`; `tflatch rule` lists them"),
        }
        rules.retain(|entry| entry.id == id);
        causes.retain(|entry| entry.id == id);
    }
    let mut out = io::stdout().lock();
    match (args.format, &args.id) {
        (Format::Json, _) => {
            let document = json!({ "version": 1, "rules": rules, "causes": causes });
            writeln!(out, "{document:#}")?;
        }
        (Format::Text, Some(_)) => {
            let mut entries = rules.iter().chain(&causes);
            entries.try_for_each(|entry| write!(out, "{}", entry.page))?;
        }
        (Format::Text, None) => write_list(&rules, &causes, &mut out)?,
    }
    Ok(Exit::Clean)
}

fn write_list(
    rules: &[RuleSummary],
    causes: &[RuleSummary],
    out: &mut impl Write,
) -> io::Result<()> {
    let lengths = rules.iter().chain(causes).map(|entry| entry.id.len());
    let width = lengths.max().unwrap_or_default();
    for (title, entries) in [
        ("Rules of `tflatch check`:", rules),
        ("\nCauses that `tflatch explain` names:", causes),
    ] {
        writeln!(out, "{title}")?;
        for entry in entries {
            writeln!(out, "  {:width$}  {}", entry.id, entry.summary)?;
        }
    }
    Ok(())
}
