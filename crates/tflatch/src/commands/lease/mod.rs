//! `tflatch lease`.

mod audit;
mod close;
mod list;
mod open;
mod watch;

use crate::exit::{self, Exit};

/// Keep temporary firewall rules across several commands, and clean up after any run
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  lease=$(tflatch lease open auto --ttl 1h)
  tflatch run -- terraform plan -out plan.zip
  tflatch run -- terraform apply plan.zip
  tflatch lease close \"$lease\"")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Open(open::Args),
    Close(close::Args),
    List(list::Args),
    Reap(close::ReapArgs),
    Audit(audit::Args),
    /// The watchdog's process, which `run` and `lease open` start
    #[command(hide = true)]
    Watch(watch::Args),
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Exit> {
    match &args.command {
        Command::Open(args) => open::run(args),
        Command::Close(args) => close::run(args),
        Command::List(args) => list::run(args),
        Command::Reap(args) => close::reap(args),
        Command::Audit(args) => audit::run(args),
        Command::Watch(args) => Ok(watch::run(args)),
    }
}

/// Prints an error after which a rule may be left on a firewall, which has an exit code of its own.
fn rule_left(error: tflatch_firewall::Error) -> Exit {
    exit::report(&error.into());
    Exit::Own
}
