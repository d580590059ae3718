//! `tflatch lease open`.

use std::io::{self, Write};
use std::path::PathBuf;

use tflatch_firewall::{Leases, Record, RootContext, Selector, Session, TerraformCall};
use tflatch_run::{Invocation, Supervisor};

use super::rule_left;
use crate::console::say;
use crate::exit::{self, Exit};
use crate::input::ConfigurationArgs;
use crate::lease_events::printer;
use crate::lease_flags::LeaseFlags;

/// Allow this machine through some firewalls until the lease is closed or expires, and print its id
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lease=$(tflatch lease open eks:main --ttl 1h)")]
pub(super) struct Args {
    /// The firewalls; `auto` finds those that would block a run
    #[arg(value_name = "auto|KIND:ID", required = true)]
    firewalls: Vec<Selector>,

    /// The root module whose providers' credentials are used
    #[arg(long, value_name = "PATH", default_value = ".")]
    dir: PathBuf,

    /// What `init` will be given as -backend-config, if it has not run yet
    #[arg(long, value_name = "NAME=VALUE|FILE")]
    backend_config: Vec<String>,

    #[command(flatten)]
    lease: LeaseFlags,

    #[command(flatten)]
    configuration: ConfigurationArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (supervisor, options) = (Supervisor::new()?, &args.configuration.0);
    let init = vec!["terraform".into(), "init".into()];
    let init = Invocation::parse(init, |name| std::env::var(name).ok()).terraform_call(None);
    let call = TerraformCall {
        backend_config: [init.backend_config, args.backend_config.clone()].concat(),
        ..TerraformCall::in_folder(&args.dir, options.tool)
    };
    let events = printer(args.lease.dry_run);
    let leases = Leases::new(options, None, args.lease.wait.limit, &events)?;
    let watchdog = |id: &str| {
        args.lease
            .start_watchdog(id, &supervisor, options, &call, None)
    };
    let mut session = Session::new(&leases, args.lease.options(&supervisor), &watchdog);
    let opened = RootContext::with(options, &call, None, |root| {
        session.open_timed(root, &args.firewalls)
    })?;
    let outcome = opened.map_err(anyhow::Error::from).and_then(|record| {
        if let Some(Record { id, until, .. }) = record {
            say(format_args!(
                "open until {until}; to end it sooner, run: tflatch lease close {id}"
            ));
            writeln!(io::stdout(), "{id}")?;
        }
        Ok(())
    });
    let Err(error) = outcome else {
        return Ok(Exit::Clean);
    };
    exit::report(&error);
    Ok(match session.close() {
        Err(error) => rule_left(error),
        Ok(()) => supervisor.stopped_by().map_or(Exit::Failure, Exit::Wrapped),
    })
}
