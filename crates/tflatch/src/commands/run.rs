//! `tflatch run`.

use std::ffi::OsString;
use std::fs::File;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use tflatch_firewall::{Leases, Options, RootContext, Selector, Session};
use tflatch_project::{LoadOptions, read_plan};
use tflatch_run::{Error, Invocation, Link, OWN_FAILURE, Request, Run, Supervisor};

use super::tunnel::{self, TunnelArgs};
use crate::console::{self, say, warn};
use crate::exit::{self, Exit};
use crate::input::ConfigurationArgs;
use crate::lease_events::printer;
use crate::lease_flags::LeaseFlags;

/// Run Terraform, OpenTofu, Terragrunt or a script, with temporary firewall rules
///
/// The command keeps its output, prompts and exit code. tflatch prints `check`'s errors before it,
/// and `explain`'s diagnosis if it fails. In a script, each call of `terraform` or `tofu` is treated
/// in the same way. If tflatch itself fails, the exit code is 125.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tflatch run --open auto -- terraform apply
  tflatch run --open eks:main --ip 203.0.113.7 -- tofu plan
  tflatch run --tunnel -- terraform plan
  tflatch run --exclude unreachable -- terraform plan
  tflatch run --staged -- terraform apply

Firewalls (KIND:ID):
  azure-storage:RESOURCE_ID  azure-keyvault:RESOURCE_ID  aks:RESOURCE_ID  eks:NAME
  gke:PROJECT/LOCATION/NAME  cloudsql:PROJECT/INSTANCE   security-group:ID:PORT
  azure-sql:RESOURCE_ID      azure-postgresql:RESOURCE_ID")]
#[command(mut_group("TunnelArgs", |flags| flags.requires("tunnel")))]
pub(crate) struct Args {
    /// Allow this machine through a firewall while the command runs; `auto` finds those that block it
    #[arg(long, value_name = "auto|KIND:ID")]
    open: Vec<Selector>,

    #[command(flatten)]
    lease: LeaseFlags,

    /// Send requests for hosts behind closed firewalls through a short-lived pod
    #[arg(long)]
    tunnel: bool,

    /// Leave out a resource or module and what depends on it, or `unreachable` for all that is
    /// behind a closed firewall
    #[arg(long, value_name = "ADDRESS")]
    exclude: Vec<String>,

    /// First apply the resources that the providers depend on, then the rest. With `plan`, plan the
    /// first stage that has changes
    #[arg(long)]
    staged: bool,

    /// Write `more_stages=true` to this file if you must plan and apply again, or else
    /// `more_stages=false`
    #[arg(long, value_name = "FILE", requires = "staged")]
    stage_status: Option<PathBuf>,

    /// Run the command even if tflatch would refuse it, such as a saved plan whose token has expired
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    pod: TunnelArgs,

    #[command(flatten)]
    configuration: ConfigurationArgs,

    /// The socket of the run whose script makes this call
    #[arg(long, hide = true)]
    within: Option<PathBuf>,

    /// The command, after `--`
    #[arg(value_name = "COMMAND", required = true, last = true)]
    command: Vec<OsString>,
}

impl Args {
    /// Whether the run cannot go on without its configuration.
    fn needs_root(&self) -> bool {
        !self.open.is_empty()
            || self.tunnel
            || !self.exclude.is_empty()
            || self.staged
            || self.lease.dry_run
    }
}

/// clap's exit code 2 would be mistaken for a plan with changes.
pub(crate) fn on_bad_arguments(error: &clap::Error) {
    if error.use_stderr() && std::env::args_os().nth(1).is_some_and(|word| word == "run") {
        let _ = error.print();
        std::process::exit(OWN_FAILURE.into());
    }
}

pub(crate) fn run(args: &Args) -> Exit {
    let outer = args
        .within
        .as_deref()
        .map(console::join_outer_run)
        .transpose();
    let Ok(outer) = outer else {
        say("the `tflatch run` around this call has ended, so it was not started");
        return Exit::Own;
    };
    let attempt = std::panic::AssertUnwindSafe(|| {
        let supervisor = Supervisor::new()?;
        let outcome = wrap(args, outer, &supervisor);
        supervisor.release_output();
        outcome
    });
    match std::panic::catch_unwind(attempt) {
        Ok(Ok(code)) if code != OWN_FAILURE => return Exit::Wrapped(code),
        Ok(Err(error)) => drop(exit::report(&error)),
        Ok(Ok(_)) | Err(_) => {}
    }
    outer.inspect(|outer| outer.fail());
    Exit::Own
}

fn wrap(args: &Args, outer: Option<&Link>, supervisor: &Supervisor) -> anyhow::Result<u8> {
    let mut invocation = Invocation::parse(args.command.clone(), |name| std::env::var(name).ok());
    let copies = invocation.copy_pipes();
    let flags: Vec<_> = std::env::args_os()
        .skip(2)
        .take_while(|word| word != "--")
        .collect();
    // The outer run has opened the firewalls that were named, and perhaps the tunnel.
    let mut open = args.open.clone();
    open.retain(|selector| outer.is_none() || *selector == Selector::Auto);
    let has_tunnel = outer.is_some_and(|outer| outer.briefing.has_tunnel);
    let takes_flags = outer.is_none() || invocation.makes_or_applies_a_plan();
    let listen = (Ipv4Addr::LOCALHOST, 0).into();
    let pod = || {
        let mut settings = args.pod.settings(listen, args.lease.ttl, true);
        if let Some((outer, file)) = outer.zip(settings.cluster.kubeconfig.as_mut()) {
            *file = outer.briefing.folder.join(&file);
        }
        settings
    };
    let request = Request {
        invocation: &invocation,
        flags: &flags,
        outer,
        supervisor,
        open: &open,
        ip: args.lease.ip,
        tunnel: (args.tunnel && !has_tunnel).then_some(&pod),
        exclude: if takes_flags { &args.exclude } else { &[] },
        is_staged: args.staged && takes_flags,
        stage_status: args.stage_status.as_deref(),
        force: args.force,
        dry_run: args.lease.dry_run,
        events: &printer(args.lease.dry_run),
        notices: tunnel::print_notice,
        print: console::print,
        closing: &|command| exit_on_second_interrupt(supervisor, command),
    };
    request.check()?;
    if let Some(path) = request
        .stage_status
        .filter(|_| outer.is_none() && !request.dry_run)
    {
        // An earlier run's answer must not outlast a failure of this one.
        File::create(path).map_err(|error| {
            anyhow::anyhow!(
                "cannot write {}: {error}; check the path of --stage-status",
                path.display()
            )
        })?;
    }
    match &copies {
        Ok(_) => {}
        Err(_) if !args.needs_root() => return Ok(request.run_without_root()),
        Err(cause) => anyhow::bail!(
            "a -var-file or -backend-config is a pipe, which only one program can read, and it cannot be copied here ({cause}); write it to a file"
        ),
    }
    let mut options = args.configuration.0.clone();
    if outer.is_some() {
        // The call shows its true variables.
        options.variables.clear();
    }
    options.variables.extend(invocation.variables());
    let call = invocation.terraform_call(options.tool);
    let plan = call.saved_plan.as_ref().and_then(|file| {
        let plan = read_plan(file, &call.folder, call.program.clone());
        plan.inspect_err(|error| warn(format_args!("the plan was not checked: {error}")))
            .ok()
    });
    let outcome = RootContext::with(&options, &call, plan.as_ref(), |root| {
        with_lease(args, &request, root, &options)
    });
    match outcome {
        // The command itself says what is wrong with a folder or a variable.
        Err(_) if !args.needs_root() => Ok(request.run_without_root()),
        outcome => outcome?,
    }
}

/// Opens the firewalls, runs the command, and closes the lease however that went.
fn with_lease(
    args: &Args,
    request: &Request,
    root: &RootContext,
    options: &LoadOptions,
) -> anyhow::Result<u8> {
    let (run, supervisor) = (Run::new(request, root)?, request.supervisor);
    let leases = match Leases::new(options, root.plan, args.lease.wait.limit, request.events) {
        Ok(leases) => leases,
        Err(error) if !request.open.is_empty() || args.lease.dry_run => return Err(error.into()),
        // With no state folder there is no lease to join.
        Err(_) => return run.without_lease().map_err(failure),
    };
    let watchdog = |id: &str| {
        args.lease
            .start_watchdog(id, supervisor, options, root.call, request.outer)
    };
    let lease_options = Options {
        force: args.force,
        has_tunnel: args.tunnel,
        excluded: request.exclude,
        runner: run.runner().unwrap_or_default(),
        outer: request.outer.map(|outer| outer.briefing.run.clone()),
        ..args.lease.options(supervisor)
    };
    let mut session = Session::new(&leases, lease_options, &watchdog);
    // The cause of a failure is printed now, as closing may take minutes.
    let code = run.with_lease(&mut session).unwrap_or_else(|error| {
        supervisor.stopped_by().unwrap_or_else(|| {
            exit::report(&failure(error));
            OWN_FAILURE
        })
    });
    supervisor.release_output();
    if request.outer.is_some() {
        session.hand_over()?;
        return Ok(code);
    }
    if let Some(id) = session.lease_id() {
        exit_on_second_interrupt(supervisor, format!("tflatch lease close {id}"));
    }
    session.close()?;
    Ok(code)
}

fn failure(error: Error) -> anyhow::Error {
    match error {
        Error::Tunnel(error) => tunnel::failure(error),
        other => other.into(),
    }
}

/// Closing may wait for half an hour, and the watchdog can do that as well.
fn exit_on_second_interrupt(supervisor: &Supervisor, command: String) {
    let mut was_told = false;
    supervisor.on_idle_interrupt(move || {
        if std::mem::replace(&mut was_told, true) {
            warn(format_args!(
                "the lease is not closed yet, and its watchdog keeps trying; to be sure, run: {command}"
            ));
            std::process::exit(OWN_FAILURE.into());
        }
        say("still closing the lease; interrupt again to leave that to the watchdog");
    });
}
