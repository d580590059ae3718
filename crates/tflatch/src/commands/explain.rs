//! `tflatch explain`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tflatch_explain::{Format, Log};

use super::log_input::Input;
use crate::console::warning;
use crate::exit::Exit;
use crate::input::ConfigurationArgs;

/// Explain an access failure from the run's log
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  terraform plan 2>&1 | tflatch explain
  tflatch explain run.log --dir envs/prod --format markdown")]
pub(crate) struct Args {
    /// The run's output, debug log or CI log; `-` is standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// The run's root module [default: the current folder, if it fits the log]
    #[arg(long, value_name = "PATH")]
    dir: Option<PathBuf>,
    /// The run's saved plan or its JSON; a plan that ended in an error works too
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The output format
    #[arg(long, default_value = "text", value_parser = formats())]
    format: Format,
    #[command(flatten)]
    configuration: ConfigurationArgs,
}

fn formats() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["text", "json", "markdown"]).map(|name| match name.as_str() {
        "json" => Format::Json,
        "markdown" => Format::Markdown,
        _ => Format::Text,
    })
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let is_stdin = |path: &Path| path == "-";
    ensure!(
        !(is_stdin(&args.log) && args.plan.as_deref().is_some_and(is_stdin)),
        "the log and the plan cannot both come on standard input; give one as a file"
    );
    let input = Input::open(&args.log)?;
    let failure = format!("cannot read {}", input.name);
    let log = Log::read(input).context(failure)?;
    let explanation = log.explain_in(
        args.dir.as_deref(),
        args.plan.as_deref(),
        &args.configuration,
        warning,
    )?;
    explanation.write(args.format, anstream::stdout().lock())?;
    Ok(Exit::Clean)
}
