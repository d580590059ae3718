//! `tflatch redact`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::Context;
use tflatch_logs::{Kind, Options, Redactor, Summary};

use super::log_input::Input;
use crate::exit::Exit;

/// Copy a log with a placeholder for each credential, so that it can be shared
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch redact debug.log > safe.log
  TF_LOG=trace terraform plan 2>&1 | tflatch redact --identifiers > safe.log")]
pub(crate) struct Args {
    /// A debug log, plan or state JSON, a kubeconfig or `curl -v` output; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Also replace account ids, subscriptions, projects, hosts, addresses and e-mails
    #[arg(long)]
    identifiers: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let input = Input::open(&args.file)?;
    if input.is_empty() {
        writeln!(
            io::stderr(),
            "warning: the input is empty; if the output goes to the same file, the shell has emptied it, so write to another"
        )?;
        return Ok(Exit::Clean);
    }
    let input = if io::stdout().is_terminal() {
        input.quietly()
    } else {
        input
    };
    let options = Options {
        identifiers: args.identifiers,
    };
    let mut redactor = Redactor::new(options);
    let input = input.preview(|start| redactor.preview(start))?;
    let failure = format!("cannot redact {}", input.name());
    let summary = redactor.run(input, io::stdout().lock()).context(failure)?;
    write_summary(&summary, options, &mut io::stderr().lock())?;
    Ok(Exit::Clean)
}

fn write_summary(summary: &Summary, options: Options, out: &mut impl Write) -> io::Result<()> {
    if summary.counts.is_empty() {
        writeln!(out, "Found nothing to replace.")?;
    } else {
        writeln!(out, "{:<20} {:>8} {:>8}", "replaced", "values", "places")?;
    }
    for (kind, count) in &summary.counts {
        writeln!(out, "{kind:<20} {:>8} {:>8}", count.distinct, count.places)?;
    }
    if summary.has_cut_document {
        writeln!(
            out,
            "warning: a plan or state is cut off or broken. Every value before the break was replaced, but sensitive ones after it may still be there; redact the whole document, as it was written"
        )?;
    } else if summary.counts.contains_key(&Kind::Unmarked) {
        writeln!(
            out,
            "warning: some JSON looks like a part of a plan or state, so any of its values may be sensitive and all were replaced; to keep the others, redact the whole document"
        )?;
    }
    writeln!(
        out,
        "Redaction cannot promise that no secret is left: it finds one by its shape, its name or its\n\
         place, and misses one that has none of these. Read the result before you share it."
    )?;
    if !options.identifiers {
        writeln!(
            out,
            "Account ids, hosts and addresses are still there; --identifiers replaces them."
        )?;
    }
    Ok(())
}
