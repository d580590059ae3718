//! `tflatch lease audit`.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use ipnet::IpNet;
use tflatch_firewall::{
    Audit, AuditedFirewall, Error, Leases, RootContext, RuleOwner, Selector, TerraformCall,
    parse_range,
};
use tflatch_report::printable;

use super::rule_left;
use crate::exit::{self, Exit};
use crate::format::Format;
use crate::input::ConfigurationArgs;
use crate::lease_events::printer;
use crate::lease_flags::WaitFlag;

/// List the IP addresses on each firewall that the configuration does not declare
///
/// It finds what a destroyed runner left, and what people added by hand. It exits 1 if it finds
/// any, and removes only what --remove names.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tflatch lease audit\n  tflatch lease audit eks:main --remove 203.0.113.7"
)]
pub(super) struct Args {
    /// The firewalls; `auto` is each one that the configuration manages, or that a run passes
    #[arg(value_name = "auto|KIND:ID", default_value = "auto")]
    firewalls: Vec<Selector>,

    /// Remove this IP address or CIDR block from each firewall for which the configuration is sure not to declare it
    #[arg(long, value_name = "ADDRESS", value_parser = |text: &str| parse_range(text).ok_or("write an IP address or a CIDR block"))]
    remove: Vec<IpNet>,

    /// Remove it even where that cannot be shown, as on a firewall that another root module manages
    #[arg(long, requires = "remove")]
    force: bool,

    /// The root module
    #[arg(long, value_name = "PATH", default_value = ".")]
    dir: PathBuf,

    /// The output format
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,

    #[command(flatten)]
    wait: WaitFlag,

    #[command(flatten)]
    configuration: ConfigurationArgs,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let (events, options) = (printer(false), &args.configuration);
    let leases = Leases::new(options, None, args.wait.limit, &events)?;
    let call = TerraformCall::in_folder(&args.dir, options.tool);
    let mut exit = Exit::Clean;
    let unreadable = |error: Error| exit = exit::report(&error.into());
    let mut audit = RootContext::with(options, &call, None, |root| {
        Audit::of(&leases, root, &args.firewalls, unreadable)
    })??;
    match audit.remove(&leases, &args.remove, args.force) {
        Ok(()) => {}
        Err(error @ Error::Refused(_)) => return Err(error.into()),
        Err(error) => exit = rule_left(error),
    }

    let (mut out, firewalls) = (io::stdout().lock(), &audit.firewalls);
    match args.format {
        Format::Json => writeln!(
            out,
            "{:#}",
            serde_json::json!({ "version": 1, "gates": firewalls })
        )?,
        Format::Text => firewalls
            .iter()
            .try_for_each(|audited| write_text(audited, &mut out))?,
    }
    Ok(if exit == Exit::Clean && audit.has_findings() {
        Exit::Findings
    } else {
        exit
    })
}

fn write_text(audited: &AuditedFirewall, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{}", audited.firewall)?;
    if audited.undeclared.is_empty() {
        return writeln!(out, "  no undeclared IP address");
    }
    for rule in &audited.undeclared {
        let origin = match rule.origin {
            RuleOwner::ActiveLease => "a lease that is in use",
            RuleOwner::ExpiredLease => "a lease that has expired",
            RuleOwner::Unknown if rule.unproven.is_some() => "not declared, as far as can be told",
            RuleOwner::Unknown if rule.is_wider => "not declared, and for other ports too",
            RuleOwner::Unknown => "not declared",
        };
        let name = rule
            .name
            .as_ref()
            .map(|name| format!(", named {name:?}"))
            .unwrap_or_default();
        writeln!(
            out,
            "  {:18}  {origin}{}",
            printable(&rule.address),
            printable(&name)
        )?;
    }
    let doubts = audited
        .undeclared
        .iter()
        .filter_map(|rule| rule.unproven.as_deref());
    let doubts: BTreeSet<_> = doubts.collect();
    for doubt in &doubts {
        writeln!(out, "  note: {}", printable(doubt))?;
    }
    if doubts.is_empty() && !audited.is_managed {
        writeln!(
            out,
            "  note: this configuration does not manage the firewall, so another may declare these"
        )?;
    }
    Ok(())
}
