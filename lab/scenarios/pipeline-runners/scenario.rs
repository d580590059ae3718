//! Machines that know nothing of each other neither cut each other off nor leave a rule.

use std::net::Ipv4Addr;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;
use tflatch_lab::{Backend, Environment, Job, Lab, Outcome, Pause, Running};

const A: Ipv4Addr = Job::address(0);
const B: Ipv4Addr = Job::address(1);
const EDITED: &[(&str, &[&str])] = &[("homes", &["203.0.113.20", "203.0.113.21"])];

pub(crate) fn two_jobs_behind_one_address(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    let (second, was_listed) = outlast_the_first_job(&dev);
    assert!(was_listed, "the first job removed the second's rule");
    dev.is_left_by(&second, &[]);
    dev.has_saved("last");
}

/// The first job cannot learn of the second, so only the state and the list are certain.
pub(crate) fn two_jobs_behind_one_address_without_deployments(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    lab.azure().refuse_deployments(&dev.scope());
    let _ = outlast_the_first_job(&dev);
    dev.is_left_with(&[]);
    dev.has_saved("last");
}

/// The second job's outcome, and whether it was still listed when the first had ended.
fn outlast_the_first_job(dev: &Environment) -> (Outcome, bool) {
    let (holding, saving) = (Pause::default(), Pause::default());
    dev.pause_last(&saving);
    let (a, b) = (dev.job("a", A), dev.job("b", A));
    let first = a.hold(&[&dev.open("state")], &holding).pauses_at(&holding);
    let second = b.apply().pauses_at(&saving);
    drop(holding);
    first.wait().passes();
    let was_listed = dev.lists("state", A);
    drop(saving);
    (second.wait(), was_listed)
}

pub(crate) fn six_jobs_at_once(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    for outcome in race(lab, &dev) {
        outcome.passes();
    }
}

/// A stale write may block a job for a moment, but must not outlive it.
pub(crate) fn six_jobs_at_once_without_deployments(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &[]);
    lab.azure().refuse_deployments(&dev.scope());
    for outcome in race(lab, &dev) {
        assert_ne!(outcome.code, Some(125), "{outcome}");
    }
}

fn race(lab: &Lab, dev: &Environment) -> Vec<Outcome> {
    lab.azure()
        .slow_writes(&dev.scope(), Duration::from_secs(1));
    let jobs =
        [0, 1, 2, 3, 4, 5].map(|number| dev.job(&format!("job{number}"), Job::address(number)));
    let mut outcomes = Vec::new();
    for round in 0..if lab.is_full() { 10 } else { 3 } {
        let runs = jobs.each_ref().map(|job| {
            sleep(Duration::from_millis(round * 70 % 200));
            job.start("terraform state pull")
        });
        outcomes.extend(runs.map(Running::wait));
        dev.is_left_with(&[]);
    }
    outcomes
}

pub(crate) fn an_apply_keeps_another_runners_lease(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Local, &["homes.tf"]);
    dev.declare("homes", r#"["203.0.113.20", "203.0.113.21"]"#);
    let (a, b, pause) = (dev.job("a", A), dev.job("b", B), Pause::default());
    let held = b.hold(&[&dev.open("homes")], &pause).pauses_at(&pause);
    let before = dev.writes().len();
    a.apply().wait().passes();
    for write in dev.writes().drain(before..) {
        assert!(
            write.ip_rules.contains(&B.to_string()),
            "{write:?} cut off {B}"
        );
    }
    drop(pause);
    dev.is_left_by(&held.wait(), EDITED);
}

pub(crate) fn closing_tells_of_a_rule_that_terraform_removed(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Local, &["homes.tf"]);
    let (planned, holding) = (Pause::default(), Pause::default());
    dev.declare("homes", r#"["203.0.113.20", "203.0.113.21"]"#);
    dev.pause_first(&planned);
    let (office, b) = (dev.job("office", Environment::OFFICE), dev.job("b", B));
    let apply = office
        .runner
        .start("terraform", &["apply", "-auto-approve"])
        .pauses_at(&planned);
    let script = format!("{} && echo ended >&2", holding.command());
    let words = ["run", &dev.open("homes"), "--", "sh", "-c", &script];
    let held = b.runner.start("tflatch", &words).pauses_at(&holding);
    drop(planned);
    apply.wait().passes();
    drop(holding);
    let held = held.wait();
    dev.is_left_by(&held, EDITED);
    let closing = held.stderr.split_once("ended\n").unwrap_or_default().1;
    assert!(
        closing.contains(&B.to_string()),
        "closing is silent in\n{held}"
    );
}

pub(crate) fn the_next_run_removes_a_destroyed_runners_rules(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    let pause = Pause::default();
    dev.pause_last(&pause);
    let a = dev.job("a", A);
    let checkout = a.folder.clone();
    let apply = a.start_with(
        &["--open=auto", "--ttl=5s"],
        "terraform apply -auto-approve",
    );
    let apply = apply.pauses_at(&pause);
    drop(a);
    assert_ne!(apply.wait().code, Some(0));
    std::fs::remove_dir_all(checkout).expect("it was checked out");
    drop(pause);
    sleep(Duration::from_secs(7));
    assert!(dev.lists("state", A) && dev.lists("homes", A));

    let (b, lock) = (dev.job("b", B), dev.lock().expect("the apply held one"));
    b.start(&format!("terraform force-unlock -force {lock}"))
        .wait()
        .passes();
    assert!(!dev.lists("state", A), "the lapsed rule is still there");
    dev.is_left_by(&b.apply().wait(), &[]);
}

/// `released/` holds what the last release left when it was killed in an apply.
pub(crate) fn a_journal_of_the_last_release_still_closes(lab: &Lab) {
    let dev = Environment::deployed(lab, "dev", Backend::Azure, &["homes.tf"]);
    let job = dev.job("a", A);
    let runner = job.runner.env("TFLATCH_STATE_DIR", lab.path("journal"));
    for command in [&["lease", "close", "ad2c3284"][..], &["lease", "reap"]] {
        lab.write(
            "journal/leases/ad2c3284.jsonl",
            lab.read("released/ad2c3284.jsonl"),
        );
        let file = job.folder.join("zz_tflatch_0001_ad2c3284_override.tf");
        lab.write(file, lab.read("released/override.txt"));
        let rules = json!({ "ipRules": [{ "value": Environment::OFFICE }, { "value": A }] });
        for account in ["state", "homes"] {
            lab.azure().set(
                &dev.id(account),
                &json!({ "properties": { "networkAcls": rules } }),
            );
        }
        runner.tflatch(&["lease", "list"]).says("ad2c3284");
        dev.is_left_by(&runner.tflatch(command), &[]);
        assert!(
            !runner
                .tflatch(&["lease", "list"])
                .passes()
                .contains("ad2c3284")
        );
    }
}
