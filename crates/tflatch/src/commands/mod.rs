//! One module for each command, with its arguments and its `run`.

mod explain;
mod redact;
mod token;
mod whoami;

use crate::exit::Exit;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Explain(explain::Args),
    Redact(redact::Args),
    Whoami(whoami::Args),
    Token(token::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Explain(args) => explain::run(&args),
            Self::Redact(args) => redact::run(&args),
            Self::Whoami(args) => whoami::run(&args),
            Self::Token(args) => token::run(&args),
        }
    }
}
