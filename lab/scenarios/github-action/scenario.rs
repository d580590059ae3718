//! The `run` action's two steps, started and signalled as GitHub's runner does.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tflatch_lab::{Firewall, FirewallKind, Lab, RUNNER_ADDRESS, Runner, wait_until};

const ACTION: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../actions/run");
const OFFICE: &str = "192.0.2.0/24";

/// Like Terraform, it carries on after an interrupt, here until the file `stop` appears.
const SLOW_TO_STOP: &str = "trap 'echo INT >>signals' INT; trap 'echo TERM >>signals' TERM
echo $PPID >started
until [ -e stop ]; do sleep 0.05; done";

pub(crate) fn passes_on_inputs_and_the_exit_code(lab: &Lab) {
    let job = Job::new(lab, r#"echo "[$1] $PWD [$ACTIONS_RUNTIME_TOKEN]"; exit 3"#);
    let runner = job.runner.env("ACTIONS_RUNTIME_TOKEN", "for-caches");
    runner
        .run("node", &[&script("main")])
        .exits(3)
        .says(&format!("[a $b] {} []", lab.path("root").display()));
    assert_eq!(job.firewall.state().writes, 2);
    job.post_step();

    let lost = job.runner.env("INPUT_WORKING-DIRECTORY", "missing");
    lost.run("node", &[&script("main")])
        .exits(1)
        .says("check working-directory");
    lost.run("node", &[&script("post")])
        .passes()
        .says("leases closed: 0");
}

pub(crate) fn the_post_step_finishes_a_failed_removal(lab: &Lab) {
    let job = Job::new(lab, "true");
    job.firewall.intercept(|call| {
        if call.is_write && call.firewall.state().writes > 0 {
            call.refuse(403)
        } else {
            call.answer()
        }
    });
    job.runner.run("node", &[&script("main")]).exits(125);
    job.runner.run("node", &[&script("post")]).exits(125);
    job.firewall.heal();
    job.post_step();
}

pub(crate) fn a_cancelled_command_gets_one_signal_and_time_to_stop(lab: &Lab) {
    let job = Job::new(lab, SLOW_TO_STOP);
    let mut main = job.start_main_step();
    let pid = Pid::from_child(&main);
    kill_process_group(pid, Signal::INT).expect("the step is running");
    wait_until("the interrupt arrives", || {
        lab.path("root/signals").exists()
    });
    kill_process(pid, Signal::TERM).expect("the step is running");
    thread::sleep(Duration::from_millis(500));
    main.kill().expect("the step is running");
    main.wait().expect("the step ends");
    job.post_step_outlasts_the_command();
}

pub(crate) fn the_post_step_waits_for_the_watchdog(lab: &Lab) {
    let job = Job::new(lab, SLOW_TO_STOP);
    let mut main = job.start_main_step();
    let tflatch = lab.read("root/started").trim().parse().ok();
    let tflatch = tflatch.and_then(Pid::from_raw).expect("a process id");
    // Time for tflatch to record which command it started.
    thread::sleep(Duration::from_millis(500));
    kill_process(tflatch, Signal::KILL).expect("tflatch is running");
    assert_eq!(main.wait().expect("the step ends").code(), Some(137));
    job.post_step_outlasts_the_command();
}

struct Job<'lab> {
    runner: Runner<'lab>,
    firewall: Arc<Firewall>,
}

impl<'lab> Job<'lab> {
    fn new(lab: &'lab Lab, command: &str) -> Self {
        let firewall = lab.firewall(FirewallKind::SecurityGroup, "db", &[OFFICE]);
        lab.write("root/command.sh", command);
        let flags = format!("--open {} --ip {RUNNER_ADDRESS}", firewall.id());
        let runner = lab.runner().signed_in_everywhere().envs([
            ("INPUT_COMMAND", "sh command.sh 'a $b'"),
            ("INPUT_FLAGS", &flags),
            ("INPUT_WORKING-DIRECTORY", "root"),
            ("GITHUB_STATE", &lab.write("state", "")),
        ]);
        Self { runner, firewall }
    }

    fn start_main_step(&self) -> Child {
        let mut node = self.runner.command("node");
        node.arg(script("main")).process_group(0);
        let main = node.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let started = self.runner.lab().path("root/started");
        wait_until("the command starts", || {
            fs::read(&started).is_ok_and(|text| !text.is_empty())
        });
        main.expect("node starts")
    }

    /// Asserts that the rule is gone by the time that the step ends.
    fn post_step(&self) {
        let state = self.runner.lab().read("state");
        let saved = state.lines().filter_map(|line| line.split_once('='));
        self.runner
            .envs(saved.map(|(name, value)| (format!("STATE_{name}"), value)))
            .run("node", &[&script("post")])
            .passes();
        assert_eq!(self.firewall.state().ranges(), [OFFICE]);
    }

    fn post_step_outlasts_the_command(&self) {
        let (lab, firewall) = (self.runner.lab(), self.firewall.clone());
        let stop = lab.path("root/stop");
        firewall.intercept(|call| {
            if call.is_write {
                thread::sleep(Duration::from_secs(1));
            }
            call.answer()
        });
        let command = thread::spawn(move || {
            thread::sleep(Duration::from_secs(2));
            let rules = firewall.state().rules.len();
            fs::write(stop, "").expect("the folder is writable");
            rules
        });
        self.post_step();
        assert_eq!(command.join().ok(), Some(2), "the rules while it ran");
        assert_eq!(lab.read("root/signals"), "INT\n");
    }
}

/// The file that `action.yml` names for a step.
fn script(step: &str) -> String {
    let manifest = fs::read_to_string(format!("{ACTION}/action.yml")).expect("the action exists");
    let key = format!("  {step}: ");
    let file = manifest.lines().find_map(|line| line.strip_prefix(&key));
    format!("{ACTION}/{}", file.expect("the action has that step"))
}
