//! Runs the scenarios that the supervisor names, inside the namespaces.

use std::fs;
use std::io::{self, BufRead};
use std::path::Path;
use std::process::{self, ExitCode};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{panic, thread};

use anyhow::{Context, Result};

use super::{Options, Scenario, Verdict, namespace};
use crate::Lab;
use crate::net::front::Front;
use crate::support::{self, copy_tree, lock};

const TIME_LIMIT: Duration = Duration::from_mins(15);
const TIME_LIMIT_IN_FULL: Duration = Duration::from_hours(1);

/// Panics on any thread, so that a broken stand-in fails its scenario too.
static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub(super) fn serve(scenarios: &'static [Scenario], options: &Options) -> Result<ExitCode> {
    let names = names_until_input_closes();
    namespace::furnish(options)?;
    let front = Front::open().context("cannot start the stand-ins")?;
    panic::set_hook(Box::new(|panic| lock(&PANICS).push(panic.to_string())));

    for name in names {
        let scenario = scenarios.iter().find(|scenario| scenario.name == name);
        let mut failure = run(scenario.context("no such scenario")?, &front, options.full);
        let evidence = options.evidence.join(&name);
        let _ = fs::remove_dir_all(&evidence);
        if failure.is_some() || options.keep {
            keep_evidence(&front, &evidence)?;
            failure = failure.map(|why| format!("{why}\nevidence: {}", evidence.display()));
        }
        println!(
            "{}",
            serde_json::to_string(&failure.map_or(Verdict::Passed, Verdict::Failed))?
        );
    }
    Ok(ExitCode::SUCCESS)
}

/// Exits the moment that the supervisor is gone, even in the middle of a scenario.
fn names_until_input_closes() -> mpsc::Receiver<String> {
    let (sender, names) = mpsc::channel();
    thread::spawn(move || {
        for name in io::stdin().lock().lines().map_while(Result::ok) {
            let _ = sender.send(name);
        }
        process::exit(0);
    });
    names
}

/// Why the scenario failed, if it did.
fn run(scenario: &'static Scenario, front: &Arc<Front>, full: bool) -> Option<String> {
    let (running, ended) = mpsc::channel::<()>();
    let front = Arc::clone(front);
    thread::spawn(move || {
        let _running = running;
        let lab = Lab::new(Path::new(scenario.folder), front, full);
        (scenario.run)(&lab);
        let violations = Vec::from_iter(lab.take_api_violations());
        assert!(
            violations.is_empty(),
            "the vendors' API models reject these calls:\n{}",
            violations.join("\n")
        );
    });
    let limit = if full { TIME_LIMIT_IN_FULL } else { TIME_LIMIT };
    if ended.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
        return Some(format!("still running after {limit:?}"));
    }
    let panics = std::mem::take(&mut *lock(&PANICS));
    (!panics.is_empty()).then(|| panics.join("\n"))
}

fn keep_evidence(front: &Front, folder: &Path) -> io::Result<()> {
    copy_tree(&support::path("scenario"), folder)?;
    copy_tree(&support::path("logs"), &folder.join("servers"))?;
    let requests: Vec<_> = front.exchanges().iter().map(ToString::to_string).collect();
    fs::write(folder.join("requests.txt"), requests.join("\n"))
}
