//! What a run does about gates whose lists Terraform owns, and would edit under it.

use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::sync::atomic::AtomicBool;

use anyhow::{anyhow, bail};
use tflatch_lease::{Journal, Rule, Site, Status};
use tflatch_report::slashed;
use tflatch_run::{Carried, Mark, Override};

use super::Args;
use crate::doors::{Console, Opener, Place, say, warn};

/// The incident itself: an address that was added by hand goes in the middle of the apply.
pub(super) fn warn_of_undeclared_covers(place: &Place, opener: &Opener) {
    for (site, rule) in &opener.covers {
        let declared = place.gates(opener.console, |gates| gates.declared(site));
        let is_declared = rule
            .network()
            .is_some_and(|range| declared.ranges.contains(&range));
        if !declared.ranges.is_empty() && declared.unknown_in.is_empty() && !is_declared {
            warn(format_args!(
                "{}: this machine gets in by {}, which the configuration does not declare and an apply may remove; declare it, or remove it first with `tflatch lease audit --remove`",
                site.gate.short(),
                rule.range
            ));
        }
    }
}

/// An override file with no run behind it is a stale copy of the user's blocks.
pub(super) fn refuse_left_overs(
    args: &Args,
    place: &Place,
    journal: &Journal,
) -> anyhow::Result<()> {
    for file in &place.overrides {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let status = Override::lease_of(&name)
            .and_then(|lease| journal.find(lease).ok())
            .map(|found| found.status);
        if !matches!(status, Some(Status::Running | Status::Closing))
            && file.exists()
            && !args.force
        {
            bail!(
                "{} is left from a run that was killed, and hides edits to the blocks in it; run `tflatch lease reap`, or delete it",
                slashed(file)
            );
        }
    }
    Ok(())
}

/// A plan that edits a list writes back the address that was leased when it was made.
pub(super) fn answer_for_the_plan(
    args: &Args,
    place: &Place,
    opener: &mut Opener,
    stop: &AtomicBool,
) -> anyhow::Result<()> {
    let Some(file) = place.invocation.saved_plan() else {
        return Ok(());
    };
    let marks = Mark::all_in(&file).map_err(|error| {
        anyhow!(
            "cannot read {}: {error}; make the plan again",
            slashed(&file)
        )
    })?;
    for mark in marks
        .iter()
        .filter(|mark| place.plan.is_none_or(|plan| mark.is_written_by(plan)))
    {
        let (name, earlier) = (mark.site.gate.short(), mark.address);
        let (site, is_needed) = place.gates_so_far(opener.console, |gates| {
            let mut site = mark.site.clone();
            site.sign_in.root = gates.site_of(site.gate.clone()).sign_in.root;
            (
                site,
                place
                    .plan
                    .is_some_and(|plan| gates.is_passed_by(&mark.site, plan)),
            )
        });
        let now = *opener.address.get_or_insert(earlier);
        if now != earlier
            && is_needed
            && opener.rules.iter().any(|(leased, _)| leased.is(&site))
            && !args.force
        {
            bail!(
                "the plan rewrites the list of {name} as it was under a lease for {earlier}, which would shut {now} out in the middle of the apply; plan and apply from one address, or pass --force"
            );
        }
        opener.tell(&format!("{name}: the plan writes back {earlier}, which was leased when it was made; that is removed afterwards"));
        if !args.lease.dry_run {
            opener
                .lease()?
                .inherit(&site, earlier, &mark.holders, stop)?;
        }
    }
    Ok(())
}

/// Writes the override files. Returns the gates on which the configuration declares the address.
pub(super) fn carry(args: &Args, place: &Place, opener: &mut Opener) -> anyhow::Result<Vec<Site>> {
    let record = opener.lease()?.record();
    let (address, rules) = (record.address, opener.rules.clone());
    if place.invocation.saved_plan().is_some() {
        // A saved plan has its own copy of the configuration.
        let sites = rules.into_iter().map(|(site, _)| site);
        return Ok(place.gates(opener.console, |gates| {
            sites
                .filter(|site| gates.declared(site).lists(address))
                .collect()
        }));
    }
    let carry = place.gates(opener.console, |gates| {
        gates.carry(&record.id, address, &rules)
    });
    let mut declared = Vec::new();
    for (site, carried) in carry.rules {
        match carried {
            Carried::Added(owner) => say(format_args!(
                "{address} is added to the list of {owner} for this run only; where the plan shows it, that is the lease and no edit of yours"
            )),
            Carried::Absorbed(owner) => say(format_args!(
                "{owner} may show {address} as a change made outside Terraform; that is the lease"
            )),
            Carried::Declared => {
                warn(format_args!(
                    "the configuration adds {address} to {} itself, and the lease has already put it there, so the plan may not show that edit; an apply makes it stay",
                    site.gate.short()
                ));
                declared.push(site);
            }
            Carried::Fought { .. } => warn(format_args!(
                "{}; that change is the lease's, and such a plan must not be applied from here",
                fight(args, place, address, &carried)?
            )),
        }
    }
    for (site, rule) in &opener.neighbours {
        warn(format_args!(
            "{}: {} is another runner's lease, so a plan that removes it shows no edit of yours, and its apply shuts that runner out",
            site.gate.short(),
            rule.range
        ));
    }
    for file in carry.files {
        let lease = opener.lease()?;
        let note = |path: &Path| lease.note_file(path).map_err(io::Error::other);
        let path = file.write(&record.id, note).map_err(|error| {
            anyhow!(
                "cannot write the file that keeps Terraform from removing the lease: {error}; make {} writable",
                slashed(&file.folder)
            )
        })?;
        if place.invocation.subcommand().is_none() {
            // A script may run `fmt -check`.
            place.format(&path);
        }
    }
    Ok(declared)
}

/// Refuses a run that Terraform would shut out, before a cluster update is spent on it.
pub(super) fn veto(
    args: &Args,
    place: &Place,
    console: &Console,
    site: &Site,
    address: Ipv4Addr,
) -> anyhow::Result<()> {
    if !place.invocation.may_plan() || place.invocation.saved_plan().is_some() {
        return Ok(());
    }
    let carry = place.gates_so_far(console, |gates| {
        gates.carry("", address, &[(site.clone(), Rule::intended(address))])
    });
    for file in carry.files.iter().filter(|_| args.lease.dry_run) {
        say(format_args!(
            "would keep an override file in {} while the command runs",
            slashed(&file.folder)
        ));
    }
    carry
        .rules
        .iter()
        .try_for_each(|(_, carried)| fight(args, place, address, carried).map(drop))
}

/// The words for a rule that Terraform will remove, as an error if the run would not survive it.
fn fight(
    args: &Args,
    place: &Place,
    address: Ipv4Addr,
    carried: &Carried,
) -> anyhow::Result<String> {
    let Carried::Fought {
        owner,
        why,
        defers_a_provider,
    } = carried
    else {
        return Ok(String::new());
    };
    let fight = format!(
        "Terraform will plan to remove the leased {address} from {owner}, which tflatch cannot prevent because {why}"
    );
    let harm = match (defers_a_provider, place.invocation.may_apply()) {
        _ if args.force => return Ok(fight),
        (false, false) => return Ok(fight),
        (true, _) => "That pending change puts off a read which a provider needs",
        (false, true) => "An apply would shut the door on itself",
    };
    bail!("{fight}. {harm}; add the address to the list in the configuration, or pass --force")
}
