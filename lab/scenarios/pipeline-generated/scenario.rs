//! Seeded pipelines: none loses a state, leaves a leased IP address, or writes another environment.

mod choices;
mod trial;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::{env, thread};

use tflatch_lab::{Backend, Environment, Lab};

use self::choices::Choices;
use self::trial::Ending;

/// A pipeline mostly waits, so several share a core.
const AT_ONCE: usize = 6;
const SEEDS: &str = "TFLATCH_LAB_SEEDS";

pub(crate) fn seeds(lab: &Lab) {
    let local = Environment::deployed(lab, "firstlocal", Backend::Local, &["homes.tf", "copy.tf"]);
    let azure = Environment::deployed(
        lab,
        "firstazure",
        Backend::Azure,
        &["homes.tf", "copy.tf", "state.tf"],
    );
    let queue = Mutex::new(chosen_seeds(lab));
    let next = || queue.lock().ok()?.next();
    let run = |seed| {
        let choices = Choices::new(seed);
        let first = if choices.backend == Backend::Local {
            &local
        } else {
            &azure
        };
        let ending = catch_unwind(AssertUnwindSafe(|| trial::run(lab, first, seed, &choices)));
        if let Err(panic) = &ending {
            let reason = panic.downcast_ref::<String>().map_or("", String::as_str);
            let reason: Vec<_> = reason.lines().take(4).map(str::trim).collect();
            println!("seed {seed} failed: {}\n  {choices:?}", reason.join(" "));
        }
        (seed, ending.ok())
    };
    let mut endings: Vec<_> = thread::scope(|scope| {
        let work = || std::iter::from_fn(next).map(run).collect::<Vec<_>>();
        let threads = [(); AT_ONCE].map(|()| scope.spawn(work));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().expect("trials are caught"))
            .collect()
    });
    endings.sort_by_key(|(seed, _)| *seed);

    let seeds_with = |wanted| -> Vec<_> {
        let found = endings.iter().filter(|(_, ending)| *ending == wanted);
        found.map(|(seed, _)| *seed).collect()
    };
    let [applied, refused, failed] =
        [Some(Ending::Applied), Some(Ending::Refused), None].map(seeds_with);
    println!(
        "{} applied, {} refused, {} failed",
        applied.len(),
        refused.len(),
        failed.len()
    );
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed; run one again with {SEEDS}=SEED"
    );
}

/// `SEED`, or `FIRST..END` without `END`.
fn chosen_seeds(lab: &Lab) -> Range<u64> {
    let Ok(text) = env::var(SEEDS) else {
        return 0..if lab.is_full() { 200 } else { 4 };
    };
    let number = |text: &str| {
        text.parse::<u64>()
            .expect("seeds are given as 17 or 0..200")
    };
    let seeds = match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    };
    assert!(!seeds.is_empty(), "{SEEDS} names no seed");
    seeds
}
