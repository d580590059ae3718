//! `tflatch redact`.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use same_file::Handle;
use tflatch_logs::{Kind, Options, Summary};

use super::log_input::Input;
use crate::console::warning;
use crate::exit::Exit;

/// Replace the secrets in a log with placeholders, so that you can share it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch redact debug.log > safe.log
  TF_LOG=trace terraform plan 2>&1 | tflatch redact --identifiers > safe.log")]
pub(crate) struct Args {
    /// A debug log, plan or state JSON, a kubeconfig or `curl -v` output; `-` is standard input
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Also replace account ids, subscriptions, projects, hosts, IP addresses and e-mail addresses
    #[arg(long)]
    identifiers: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut input = Input::open(&args.file)?;
    ensure!(
        !is_stdout(&args.file),
        "the output goes to {}, which is the input; write to another file{}",
        input.name,
        if input.is_empty() {
            ", and restore this one, which the shell has emptied"
        } else {
            ""
        }
    );
    if input.is_empty() {
        warning("the input is empty");
        return Ok(Exit::Clean);
    }
    if io::stdout().is_terminal() {
        input.hide_progress();
    }
    let options = Options {
        identifiers: args.identifiers,
    };
    let failure = format!("cannot redact {}", input.name);
    let output = io::stdout().lock();
    let summary = match input.file_length {
        Some(length) => {
            // A file is read twice.
            let progress = input.into_progress(2);
            let open = || Ok(progress.track(File::open(&args.file)?));
            tflatch_logs::redact_file(open, length, output, options)
        }
        None => tflatch_logs::redact_live(input, output, options),
    };
    let summary = summary.context(failure)?;
    write_summary(&summary, options, &mut io::stderr().lock())?;
    Ok(Exit::Clean)
}

/// Whether standard output goes to this same file. A terminal or a socket may be both input and output.
fn is_stdout(path: &Path) -> bool {
    let is_file = |handle: &Handle| {
        handle
            .as_file()
            .metadata()
            .is_ok_and(|found| found.is_file())
    };
    let input = || {
        if path == "-" {
            Handle::stdin()
        } else {
            Handle::from_path(path)
        }
    };
    let is_a_pipe = path != "-" && !path.is_file();
    !is_a_pipe
        && Handle::stdout()
            .is_ok_and(|output| is_file(&output) && input().is_ok_and(|input| input == output))
}

fn write_summary(summary: &Summary, options: Options, out: &mut impl Write) -> io::Result<()> {
    if summary.is_empty() {
        writeln!(out, "Found nothing to replace.")?;
    } else {
        writeln!(out, "{:<20} {:>8} {:>8}", "replaced", "values", "places")?;
    }
    for (kind, count) in summary {
        writeln!(out, "{kind:<20} {:>8} {:>8}", count.distinct, count.places)?;
    }
    if summary.contains_key(&Kind::Unmarked) {
        writeln!(
            out,
            "Some JSON may be a part of a plan or state that has lost its sensitivity marks, so only its\n\
             harmless values were kept. To keep more, redact the whole document and then cut it."
        )?;
    }
    writeln!(
        out,
        "A secret can be missed if nothing around it marks it as one and it does not look random. Read the\n\
         result before you share it."
    )?;
    if !options.identifiers {
        writeln!(
            out,
            "Account ids, hosts and IP addresses are still there; --identifiers replaces them."
        )?;
    }
    Ok(())
}
