//! One lease with real processes, its fault, and the verdict on what is left.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use tflatch_lab::{
    Call, Firewall, FirewallKind, FirewallRule, RUNNER_ADDRESS, Response, Runner, wait_until,
};

use super::fault::{Fault, Victim};

pub(crate) struct Trial<'lab> {
    runner: Runner<'lab>,
    firewall: Arc<Firewall>,
    rng: Rng,
    scene: Arc<Scene>,
}

/// What the interceptor on the firewall shares with the trial.
struct Scene {
    fault: Fault,
    folder: PathBuf,
    wrapper: AtomicU32,
    calls: AtomicUsize,
    /// The call at which the fault strikes.
    moment: usize,
    rng: Mutex<Rng>,
    foreign: Mutex<Vec<FirewallRule>>,
}

impl<'lab> Trial<'lab> {
    pub(crate) fn new(
        runner: &Runner<'lab>,
        seed: usize,
        kind: FirewallKind,
        fault: Fault,
    ) -> Self {
        let (lab, mut rng) = (runner.lab(), Rng::with_seed(seed as u64));
        let ranges = ["192.0.2.0/24", "203.0.113.64/28", "203.0.113.128/30"];
        let firewall = lab.firewall(kind, &format!("trial{seed}"), &ranges[..rng.usize(1..=3)]);
        let folder = lab.path(&firewall.name);
        fs::create_dir_all(folder.join("state")).expect("the folder is writable");
        let calls_in_a_lease = match kind {
            FirewallKind::Storage | FirewallKind::KeyVault => 7,
            FirewallKind::Eks | FirewallKind::AzurePostgresql => 21,
            _ => 13,
        };
        let scene = Scene {
            fault,
            wrapper: AtomicU32::new(0),
            calls: AtomicUsize::new(0),
            moment: rng.usize(..calls_in_a_lease),
            rng: Mutex::new(rng.fork()),
            foreign: Mutex::new(firewall.state().rules.clone()),
            folder,
        };
        let runner = runner.env("TFLATCH_STATE_DIR", scene.folder.join("state"));
        Self {
            runner,
            firewall,
            rng,
            scene: scene.into(),
        }
    }

    /// Returns who closed the lease.
    pub(crate) fn run(mut self) -> &'static str {
        let (scene, state) = (self.scene.clone(), self.scene.folder.join("state"));
        let fault = scene.fault;
        if fault == Fault::FullDisk {
            self.runner
                .run(
                    "mount",
                    &[
                        "-t",
                        "tmpfs",
                        "-o",
                        "size=32k",
                        "journal",
                        &state.to_string_lossy(),
                    ],
                )
                .passes();
            // A long path makes each line of the journal need a new block.
            let root = self
                .scene
                .folder
                .join(format!("{}/", "x".repeat(200)).repeat(self.rng.usize(8..16)));
            self.runner.lab().write(root.join("main.tf"), "");
            self.runner = self.runner.dir(root);
        }
        self.firewall.intercept(move |call| scene.intercept(call));
        let mut wrapper = self.start(&self.runner);
        self.scene.wrapper.store(wrapper.id(), Ordering::SeqCst);
        self.act(&mut wrapper);
        drop(wrapper.stdin.take());
        let code = wrapper.wait().expect("the wrapper ends").code();
        let passes_anyway = matches!(
            fault,
            Fault::LostReplies
                | Fault::Refusals(409..)
                | Fault::FailsAfterWriting
                | Fault::Editor
                | Fault::TwoRuns { .. }
        );
        assert!(
            code == Some(0) || !passes_anyway,
            "{}",
            self.describe("the run failed")
        );

        let closed_itself = self.is_closed();
        wait_until("the watchdog ends", || watchdogs(&state).is_empty());
        self.firewall.heal();
        let closer = match (self.is_closed(), closed_itself && code.is_some()) {
            (true, true) => "the wrapper",
            (true, false) => "the watchdog",
            (false, _) => {
                let lost_its_watchdog = matches!(
                    fault,
                    Fault::SignalAtCall(_, Victim::Everything)
                        | Fault::KillAtRandom(Victim::Everything)
                        | Fault::TornJournal
                );
                let was_refused = matches!(fault, Fault::ExpiresForGood | Fault::Refusals(401));
                assert!(
                    lost_its_watchdog || was_refused,
                    "{}",
                    self.describe("the watchdog left the lease open")
                );
                self.runner.tflatch(&["lease", "reap"]).passes();
                "one reap"
            }
        };
        wait_until("the firewall is idle", || !self.firewall.state().is_busy());
        let (mut rules, harm) = {
            let firewall = self.firewall.state();
            (firewall.rules.clone(), firewall.harm.clone())
        };
        let mut foreign = self.scene.foreign.lock().expect("a lock").clone();
        for list in [&mut rules, &mut foreign] {
            list.sort_by(|a, b| a.range.cmp(&b.range));
        }
        assert_eq!(rules, foreign, "{}", self.describe("the list differs"));
        assert!(
            harm.is_empty() && self.is_closed(),
            "{}",
            self.describe(&format!("still open, or {harm:?}"))
        );
        if fault == Fault::FullDisk {
            self.runner
                .run("umount", &["--lazy", &state.to_string_lossy()])
                .passes();
        }
        self.runner.lab().requests("*");
        closer
    }

    /// The command says that it is up, and runs until its input ends.
    fn start(&self, runner: &Runner) -> Child {
        let log = File::options()
            .create(true)
            .append(true)
            .open(self.scene.folder.join("stderr"));
        let mut command = runner.command("tflatch");
        command.args([
            "run",
            "--open",
            &self.firewall.id(),
            "--ip",
            &RUNNER_ADDRESS.to_string(),
            "--",
            "sh",
            "-c",
            "echo up; exec cat",
        ]);
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.expect("a log"));
        command.spawn().expect("tflatch starts")
    }

    /// Whether the command started, which it may only do once the rule is in force.
    fn is_up(&self, wrapper: &mut Child) -> bool {
        let output = BufReader::new(wrapper.stdout.as_mut().expect("a pipe"));
        let is_up = output.lines().next().is_some();
        let may_be_dead = matches!(self.scene.fault, Fault::SignalAtCall(..));
        assert!(
            !is_up || may_be_dead || self.is_let_in(),
            "{}",
            self.describe("the command ran while it was blocked")
        );
        is_up
    }

    fn act(&mut self, wrapper: &mut Child) {
        match self.scene.fault {
            Fault::KillAtRandom(victim) => {
                drop(wrapper.stdin.take());
                wait_until("the first call", || {
                    self.scene.calls.load(Ordering::SeqCst) > 0
                });
                thread::sleep(Duration::from_millis(self.rng.u64(..600)));
                self.scene.send("KILL", victim);
            }
            Fault::Signal(signal, victim) => {
                assert!(
                    self.is_up(wrapper),
                    "{}",
                    self.describe("the command never ran")
                );
                self.scene.send(signal, victim);
                // The input stays open, so only the signal or the watchdog can end the command.
                let input = wrapper.stdin.take();
                wrapper.wait().expect("the wrapper ends");
                wait_until("the watchdog stops the command", || {
                    watchdogs(&self.scene.folder.join("state")).is_empty()
                });
                drop(input);
            }
            Fault::TornJournal => {
                assert!(
                    self.is_up(wrapper),
                    "{}",
                    self.describe("the command never ran")
                );
                self.scene.send("KILL", Victim::Everything);
                wrapper.wait().expect("the wrapper ends");
                let file = journal_files(&self.scene.folder.join("state"))
                    .pop()
                    .expect("a journal");
                let text = fs::read_to_string(&file).expect("the journal is text");
                let last = text.lines().last().unwrap_or_default();
                fs::write(file, &text[..text.len() - self.rng.usize(1..last.len())])
                    .expect("the journal is writable");
            }
            Fault::TwoRuns { shares_journal } => {
                let is_apart = !shares_journal && self.firewall.kind.has_labels();
                let mut other = self.start(&if is_apart {
                    self.runner
                        .env("TFLATCH_STATE_DIR", self.scene.folder.join("other"))
                } else {
                    self.runner.clone()
                });
                assert!(
                    self.is_up(wrapper) && self.is_up(&mut other),
                    "{}",
                    self.describe("a command never ran")
                );
                let leaves_first = self.rng.bool();
                if !leaves_first && !is_apart {
                    drop(wrapper.stdin.take());
                }
                assert!(
                    other
                        .wait_with_output()
                        .is_ok_and(|output| output.status.success()),
                    "{}",
                    self.describe("the other run failed")
                );
                assert!(
                    wrapper.stdin.is_none() || self.is_let_in(),
                    "{}",
                    self.describe("one run removed the rule of the other")
                );
            }
            _ => drop(self.is_up(wrapper)),
        }
    }

    fn is_let_in(&self) -> bool {
        self.firewall.state().lists(RUNNER_ADDRESS.into())
    }

    fn is_closed(&self) -> bool {
        let list = self
            .runner
            .command("tflatch")
            .args(["lease", "list"])
            .output()
            .expect("tflatch starts");
        list.status.success() && list.stdout.starts_with(b"No lease")
    }

    fn describe(&self, what: &str) -> String {
        let Scene {
            fault,
            moment,
            folder,
            ..
        } = &*self.scene;
        let said = fs::read_to_string(folder.join("stderr")).unwrap_or_default();
        format!(
            "{}: {what}, with {fault:?} at call {moment} on {:?}\n{said}",
            self.firewall.name, self.firewall.kind
        )
    }
}

impl Scene {
    fn intercept(&self, call: &Call) -> Response {
        let number = self.calls.fetch_add(1, Ordering::SeqCst);
        let coin = self.rng.lock().expect("a lock").bool();
        let (is_now, is_among) = (number == self.moment, number < 24 && coin);
        match self.fault {
            Fault::SignalAtCall(signal, victim) if is_now => {
                let early = coin.then(|| call.answer());
                self.send(signal, victim);
                early.unwrap_or_else(|| call.answer())
            }
            Fault::LateWrite if call.is_write && self.wrapper.load(Ordering::SeqCst) != 0 => {
                self.send("KILL", Victim::Group);
                self.wrapper.store(0, Ordering::SeqCst);
                thread::sleep(Duration::from_millis(500));
                call.answer()
            }
            Fault::LostReplies if is_among => (call.answer(), Response::lost()).1,
            Fault::FailsAfterWriting if call.is_write && number < 24 => {
                (call.answer(), call.refuse(500)).1
            }
            Fault::Refusals(401 | 429) if !is_now => call.answer(),
            Fault::Refusals(status) if is_now || is_among => call.refuse(status),
            Fault::ExpiresForGood if number >= self.moment => call.refuse(401),
            Fault::Editor if is_among && !(call.is_write && call.firewall.kind.loses_updates()) => {
                let rule = FirewallRule {
                    range: format!("198.18.{number}.0/24"),
                    ..FirewallRule::default()
                };
                if call.firewall.state().edit(|rules| rules.push(rule.clone())) {
                    self.foreign.lock().expect("a lock").push(rule);
                }
                call.answer()
            }
            Fault::FullDisk if is_now => {
                let mut filler =
                    File::create(self.folder.join("state/filler")).expect("an empty file fits");
                while filler.write_all(&[0; 512]).is_ok() {}
                call.answer()
            }
            _ => call.answer(),
        }
    }

    fn send(&self, signal: &str, victim: Victim) {
        wait_until("the wrapper's id is known", || {
            self.wrapper.load(Ordering::SeqCst) != 0
        });
        let wrapper = self.wrapper.load(Ordering::SeqCst);
        let mut targets = vec![format!(
            "{}{wrapper}",
            if victim == Victim::Wrapper { "" } else { "-" }
        )];
        if victim == Victim::Everything {
            targets.splice(..0, watchdogs(&self.folder.join("state")));
        }
        let script = format!("kill -{signal} {} 2>/dev/null", targets.join(" "));
        Command::new("/bin/sh")
            .args(["-c", &script])
            .status()
            .expect("a shell runs");
    }
}

fn journal_files(state: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(state.join("leases"))
        .into_iter()
        .flatten()
        .flatten();
    files
        .map(|file| file.path())
        .filter(|path| path.extension().is_some_and(|end| end == "jsonl"))
        .collect()
}

/// The ids of the watchdogs of one journal's leases.
fn watchdogs(state: &Path) -> Vec<String> {
    let leases = journal_files(state);
    let is_ours = |line: String| {
        leases
            .iter()
            .filter_map(|file| file.file_stem()?.to_str())
            .any(|id| line.contains(&format!("\0watch\0{id}")))
    };
    let processes = fs::read_dir("/proc").expect("/proc is mounted").flatten();
    let ours = processes
        .filter(|process| fs::read_to_string(process.path().join("cmdline")).is_ok_and(is_ours));
    ours.map(|process| process.file_name().to_string_lossy().into_owned())
        .collect()
}
