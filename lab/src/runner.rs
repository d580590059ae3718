//! The machine that a scenario's commands run on.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

use crate::support::{self, scratch, write};
use crate::{Lab, Outcome, Report, Running, log_check, net, programs};

/// Mounts the folder in `$0` where a pod finds its service account, for one command alone.
const ENTER_POD: &str = r#"mount --bind "$0" /run/secrets && exec "$@""#;

/// An environment, a folder, and a choice of Terraform or OpenTofu.
///
/// Each setting gives a changed copy, so `runner.env("A", "b").plan()` leaves `runner` as it was.
#[derive(Clone)]
pub struct Runner<'lab> {
    lab: &'lab Lab,
    tool: &'static str,
    dir: PathBuf,
    /// `None` unsets one of the lab's own variables.
    env: BTreeMap<String, Option<OsString>>,
    stdin: Option<PathBuf>,
    pod_secrets: Option<PathBuf>,
    /// The name of a [`crate::Machine`], and the process that holds its namespaces.
    machine: Option<(String, u32)>,
    traced: bool,
}

impl<'lab> Runner<'lab> {
    /// The service account of [`Self::in_pod`].
    pub const POD_ACCOUNT: &'static str = "atlantis";
    /// The file that [`Self::plan`] saves.
    pub const PLAN: &'static str = "saved.tfplan";

    pub(crate) fn new(lab: &'lab Lab) -> Self {
        let bare = Self {
            lab,
            tool: "terraform",
            dir: lab.path(""),
            env: BTreeMap::new(),
            stdin: None,
            pod_secrets: None,
            machine: None,
            traced: true,
        };
        bare.env("HOME", lab.home())
            .env("TF_CLI_CONFIG_FILE", support::path("terraformrc"))
            .env("AWS_CA_BUNDLE", support::path("ca.pem"))
            .envs([
                ("CHECKPOINT_DISABLE", "1"),
                ("TF_INPUT", "0"),
                ("TF_IN_AUTOMATION", "1"),
            ])
            // Azure's clients wait ten seconds between polls, and the stand-in is done at once.
            .env("GO_AZURE_SDK_SKIP_POLLING_DELAY", "true")
            // Providers spend much of their short lives collecting garbage.
            .envs([("GOGC", "off"), ("GOMEMLIMIT", "1GiB")])
    }

    /// The lab that this runs in.
    pub fn lab(&self) -> &'lab Lab {
        self.lab
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }

    pub(crate) fn on_machine(&self, name: &str, process: u32) -> Self {
        self.with(|runner| runner.machine = Some((name.to_owned(), process)))
    }

    /// Uses OpenTofu in place of Terraform.
    pub fn tofu(&self) -> Self {
        self.with(|runner| runner.tool = "tofu")
    }

    /// Runs Terraform with no trace log, and so with no check of its logs.
    pub fn untraced(&self) -> Self {
        self.with(|runner| runner.traced = false)
    }

    /// Works in a folder below the present one.
    pub fn dir(&self, dir: impl AsRef<Path>) -> Self {
        self.with(|runner| runner.dir.push(dir))
    }

    /// Sets an environment variable.
    pub fn env(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    /// Sets environment variables.
    pub fn envs(
        &self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl AsRef<OsStr>)>,
    ) -> Self {
        let variables = variables
            .into_iter()
            .map(|(name, value)| (name.into(), Some(value.as_ref().into())));
        self.with(|runner| runner.env.extend(variables))
    }

    /// Unsets an environment variable.
    pub fn without(&self, name: &str) -> Self {
        self.with(|runner| runner.env.extend([(name.to_owned(), None)]))
    }

    /// Sets an input variable, for Terraform and tflatch alike.
    pub fn var(&self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env(&format!("TF_VAR_{name}"), value)
    }

    /// Gives commands this standard input.
    pub fn stdin(&self, input: impl AsRef<[u8]>) -> Self {
        let file = scratch("stdin");
        write(&file, input);
        self.with(|runner| runner.stdin = Some(file))
    }

    /// Has a credential for each of the three clouds.
    pub fn signed_in_everywhere(&self) -> Self {
        let lab = self.lab;
        self.envs(lab.aws().user("deployer").env())
            .envs(lab.azure().service_principal("deployer").env())
            .env(
                "GOOGLE_CREDENTIALS",
                lab.google().service_account_key("deployer"),
            )
    }

    /// Runs in a pod of [`Lab::pod_cluster`], whose service account has no role.
    pub fn in_pod(&self) -> Self {
        let cluster = self.lab.pod_cluster();
        let secrets = scratch("pod");
        let account = secrets.join("kubernetes.io/serviceaccount");
        write(
            &account.join("token"),
            cluster.service_account_token(Self::POD_ACCOUNT),
        );
        write(&account.join("ca.crt"), cluster.ca_pem());
        write(&account.join("namespace"), "default");
        self.with(|runner| runner.pod_secrets = Some(secrets))
            .env("KUBERNETES_SERVICE_HOST", net::POD_CLUSTER.to_string())
            .env("KUBERNETES_SERVICE_PORT", "443")
    }

    /// Runs a program: `kubectl`, `vault`, `aws`, `openssl`, `sh` or any other of the system's.
    pub fn run(&self, program: &str, arguments: &[&str]) -> Outcome {
        let start = Instant::now();
        let output = self.command(program).args(arguments).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        Outcome::record(self.line(program, arguments), &output, start)
    }

    /// Starts a program in the background.
    pub fn start(&self, program: &str, arguments: &[&str]) -> Running {
        Running::start(
            self.line(program, arguments),
            self.command(program).args(arguments),
        )
    }

    fn line(&self, program: &str, arguments: &[&str]) -> String {
        let place = self.machine.as_ref().map(|(name, _)| format!("[{name}] "));
        format!(
            "{}{program} {}",
            place.unwrap_or_default(),
            arguments.join(" ")
        )
    }

    /// A command in this runner's environment, for a scenario that handles the process itself.
    pub fn command(&self, program: &str) -> Command {
        let mut words: Vec<OsString> = Vec::new();
        if let Some((_, process)) = &self.machine {
            let enter = format!(
                "nsenter --target {process} --net --mount --uts --pid=/proc/{process}/ns/pid_for_children env --chdir"
            );
            words.extend(enter.split(' ').map(Into::into));
            words.push(self.dir.clone().into());
        }
        if let Some(secrets) = &self.pod_secrets {
            words.extend(["unshare", "--mount", "sh", "-c", ENTER_POD].map(Into::into));
            words.push(secrets.into());
        }
        words.push(program.into());
        let mut command = programs::command(&words[0].to_string_lossy());
        command.args(&words[1..]);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(file) = &self.stdin {
            command.stdin(File::open(file).expect("the input was written"));
        }
        command.current_dir(&self.dir);
        command
    }

    /// Runs Terraform or OpenTofu with a trace log, after `init` if this folder has had none.
    pub fn terraform(&self, arguments: &[&str]) -> Outcome {
        if arguments.first() != Some(&"init") && !self.dir.join(".terraform").exists() {
            self.init().passes();
        }
        if !self.traced {
            return self.run(self.tool, arguments);
        }
        let trace = scratch("trace.log");
        let mut outcome = self
            .env("TF_LOG", "trace")
            .env("TF_LOG_PATH", &trace)
            .run(self.tool, arguments);
        outcome.trace = Some(trace);
        log_check::after_run(self, &outcome);
        outcome
    }

    /// `terraform init`.
    pub fn init(&self) -> Outcome {
        let outcome = self.terraform(&["init"]);
        fs::create_dir_all(self.dir.join(".terraform")).expect("the folder is writable");
        self.forget_checksums();
        outcome
    }

    /// With checksums in the lock file, every command reads each provider whole: 1.3 GB for AWS.
    pub fn forget_checksums(&self) {
        let lock_file = self.dir.join(".terraform.lock.hcl");
        if let Ok(text) = fs::read_to_string(&lock_file) {
            let kept: Vec<_> = text
                .lines()
                .filter(|line| !line.trim().starts_with("\"h1:"))
                .collect();
            write(
                &lock_file,
                kept.join("\n").replace("  hashes = [\n  ]\n", "") + "\n",
            );
        }
    }

    /// `terraform plan`, saved as [`Self::PLAN`] even when it fails.
    pub fn plan(&self) -> Outcome {
        self.terraform(&["plan", "-out", Self::PLAN])
    }

    /// `terraform apply`, which plans anew.
    pub fn apply(&self) -> Outcome {
        self.terraform(&["apply", "-auto-approve"])
    }

    /// `terraform apply` of the saved plan.
    pub fn apply_saved(&self) -> Outcome {
        self.terraform(&["apply", Self::PLAN])
    }

    /// The saved plan as JSON, which is also written to `plan.json`.
    #[track_caller]
    pub fn show_plan(&self) -> Value {
        let shown = self.run(self.tool, &["show", "-json", Self::PLAN]);
        write(&self.dir.join("plan.json"), &shown.passes().stdout);
        shown.json()
    }

    /// Runs the tflatch that was just built. It is also on `PATH`, for `exec` blocks.
    pub fn tflatch(&self, arguments: &[&str]) -> Outcome {
        self.run("tflatch", arguments)
    }

    /// `tflatch check` of the saved plan as JSON, with more arguments.
    #[track_caller]
    pub fn check_plan(&self, arguments: &[&str]) -> Report {
        self.show_plan();
        self.check(&[&["--plan", "plan.json"], arguments].concat())
    }

    /// `tflatch check --fix` with more arguments, and the report on what it leaves.
    /// The files must still be formatted.
    #[track_caller]
    pub fn fix(&self, arguments: &[&str]) -> Report {
        let fixing = self.tflatch(&[&["check", "--fix"], arguments].concat());
        assert!(
            matches!(fixing.code, Some(0 | 1)),
            "expected fixes from\n{fixing}"
        );
        self.run(self.tool, &["fmt", "-check", "-diff", "-recursive"])
            .passes();
        self.check(&[])
    }

    /// Asserts that `tflatch explain` traces a failure to `root_cause`, at a line that holds `text`.
    #[track_caller]
    pub fn explains(&self, failure: &Outcome, root_cause: &str, text: &str) {
        let explanation = self
            .stdin(failure.output())
            .tflatch(&["explain", "--format", "json"]);
        let found = &explanation.passes().json()["diagnoses"][0]["root_cause"];
        assert!(
            found["id"] == root_cause,
            "expected the root cause {root_cause} from\n{explanation}"
        );
        let file = self
            .lab
            .read(self.dir.join(found["file"].as_str().unwrap_or_default()));
        let blamed = (1..)
            .zip(file.lines())
            .find(|(number, _)| found["line"] == *number);
        assert!(
            blamed.is_some_and(|(_, line)| line.contains(text)),
            "expected the line with {text:?} from\n{explanation}"
        );
    }

    /// `tflatch check --format json` with more arguments.
    #[track_caller]
    pub fn check(&self, arguments: &[&str]) -> Report {
        Report::new(self.tflatch(&[&["check", "--format", "json"], arguments].concat()))
    }
}
