//! One generated pipeline, beside an environment that it must never write.

use std::fs;

use tflatch_lab::{Environment, Job, Lab, Pause, Running};

use super::choices::{APPLIER, Choices, Holder, Plan, Share};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Applied,
    Refused,
}

pub(super) fn run(lab: &Lab, first: &Environment, seed: u64, choices: &Choices) -> Ending {
    let [dev, prod] = ["dev", "prod"].map(|name| first.duplicate(&format!("{name}{seed:06}")));
    dev.share_repository_with(&prod, choices.wrapper);
    lab.azure().slow_writes(&dev.scope(), choices.write_time);
    let lists = edit(&dev, choices);
    let (first_change, last_change) = (Pause::default(), Pause::default());
    dev.pause_first(&first_change);
    dev.pause_last(&last_change);
    let (before, prod_before) = (dev.state(), prod.state());

    let applier = dev.job_with(choices.wrapper, "applier", APPLIER);
    let other_planner = match choices.plan {
        Plan::From(address) => Some(dev.job_with(choices.wrapper, "planner", address)),
        _ => None,
    };
    let planner = other_planner.as_ref().unwrap_or(&applier);
    let machines: Vec<_> = (0..)
        .zip(&choices.holders)
        .map(|(number, holder)| {
            let mut job = dev.job(&format!("holder{number}"), holder.address);
            // In a folder with no configuration, as another team's job would be.
            job.runner = job.runner.dir(lab.home());
            (holder, job)
        })
        .collect();
    let start = |early: bool| -> Vec<_> {
        let due = machines
            .iter()
            .filter(|(holder, _)| holder.starts_early == early);
        due.map(|(holder, job)| Held::start(&dev, holder, job))
            .collect()
    };

    let mut leases = start(true);
    if choices.plan != Plan::Direct {
        planner.plan().wait().passes();
    }
    leases.extend(start(false));
    // The old account is deleted before the apply pauses, and could then not be leased.
    if choices.share == Share::Replaced {
        leases = leases.into_iter().map(Held::once_open).collect();
    }
    let mut apply = match choices.plan {
        Plan::Direct => applier.apply(),
        _ => applier.apply_plan_of(planner),
    };

    // Azure cannot reject a stale write, so no client could keep an edit that Terraform makes
    // between its read and its write. The holders race with the pipeline everywhere but there.
    apply.gets_to(&first_change);
    let open = leases.into_iter().map(Held::once_open);
    let (early, late): (Vec<_>, Vec<_>) = open.partition(|held| held.ends_early);
    close(early);
    drop(first_change);
    apply.gets_to(&last_change);
    drop(last_change);
    close(late);
    let apply = apply.wait();

    assert_eq!(prod.writes(), [], "writes to the other environment");
    assert!(
        prod.state() == prod_before,
        "the other environment's state changed"
    );
    prod.is_left_with(&[]);
    let ending = if apply.code == Some(125) && choices.may_be_refused() {
        dev.has_refused(&apply, &before);
        Ending::Refused
    } else {
        dev.is_left_by(apply.passes(), &lists);
        dev.has_saved("last");
        Ending::Applied
    };
    for environment in [&dev, &prod] {
        fs::remove_dir_all(environment.folder()).expect("the folder is writable");
    }
    ending
}

/// Edits the repository, and returns the lists that it then declares.
fn edit(dev: &Environment, choices: &Choices) -> Vec<(&'static str, &'static [&'static str])> {
    let mut lists = Vec::new();
    for (account, list) in [("homes", choices.homes), ("state", choices.state)] {
        if let Some(list) = list {
            dev.declare(account, &format!("{list:?}"));
            lists.push((account, list));
        }
    }
    if choices.copies {
        dev.declare(
            "copy",
            "azurerm_storage_account.homes.network_rules[0].ip_rules",
        );
        lists.extend(choices.homes.map(|list| ("copy", list)));
    }
    match choices.share {
        Share::Unchanged => {}
        Share::Edited => dev.edit("homes.tf", "= 100", "= 200"),
        Share::Replaced => dev.replace_homes(),
    }
    lists
}

/// A holder's run.
struct Held {
    run: Running,
    pause: Pause,
    ends_early: bool,
}

impl Held {
    fn start(dev: &Environment, holder: &Holder, job: &Job) -> Self {
        let pause = Pause::default();
        let run = job.hold(&[&dev.open(holder.account)], &pause);
        Self {
            run,
            pause,
            ends_early: holder.ends_early,
        }
    }

    fn once_open(self) -> Self {
        Self {
            run: self.run.pauses_at(&self.pause),
            ..self
        }
    }
}

/// Ends them all at the same moment.
fn close(leases: Vec<Held>) {
    let runs: Vec<_> = leases.into_iter().map(|held| held.run).collect();
    for run in runs {
        run.wait().passes();
    }
}
