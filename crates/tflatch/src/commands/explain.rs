//! `tflatch explain`.

use std::path::PathBuf;

use tflatch_explain::Log;

use super::log_input::Input;
use crate::exit::Exit;

/// Say why a run was refused, from its log
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The output of the run, in any wrapping; `-` is standard input
    #[arg(default_value = "-")]
    log: PathBuf,
    /// How to print the diagnoses
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    let log = Log::read(Input::open(&args.log)?)?;
    let format = match args.format {
        Format::Text => tflatch_explain::Format::Text,
        Format::Json => tflatch_explain::Format::Json,
        Format::Markdown => tflatch_explain::Format::Markdown,
    };
    log.explain().write(format, anstream::stdout().lock())?;
    Ok(Exit::Clean)
}
