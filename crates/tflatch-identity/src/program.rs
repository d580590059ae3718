//! Programs that supply a credential: exec plugins, `credential_process`, `az`, token helpers.

use std::io::{self, Read};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use crate::chain::Fingerprint;
use crate::{Cause, Error, Machine, Result, Session};

const OUTPUT_LIMIT: u64 = 1 << 20;

/// Programs whose command lines are known. Of any other, only flag names and files are shown.
const KNOWN_PROGRAMS: &[&str] = &[
    "aws",
    "aws-iam-authenticator",
    "aws-vault",
    "az",
    "gke-gcloud-auth-plugin",
    "kubelogin",
    "tflatch",
];

/// Their flags whose value names something and proves nothing.
const PUBLIC_FLAGS: &[&str] = &[
    "--client-id",
    "--cluster-id",
    "--cluster-name",
    "--environment",
    "--impersonate-service-account",
    "--kubernetes-namespace",
    "--login",
    "--login-mount",
    "--namespace",
    "--output",
    "--path",
    "--profile",
    "--region",
    "--resource",
    "--role",
    "--role-arn",
    "--scope",
    "--server-id",
    "--subscription",
    "--tenant",
    "--tenant-id",
    "-l",
];

/// Their subcommands.
const PUBLIC_WORDS: &[&str] = &[
    "account",
    "aks",
    "configure",
    "eks",
    "exec",
    "export",
    "export-credentials",
    "get",
    "get-access-token",
    "get-token",
    "gke",
    "login",
    "token",
    "vault",
];

/// A command that has not been run yet.
#[derive(Clone, Debug)]
pub(crate) struct Program {
    command: String,
    arguments: Vec<SecretString>,
    variables: Vec<(String, SecretString)>,
    /// `command` is a whole line for the shell.
    in_shell: bool,
}

/// What a program that ran to its end left behind.
pub(crate) struct Output {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Zeroizing<String>,
    pub(crate) stderr: Zeroizing<String>,
}

impl Program {
    pub(crate) fn new<'a>(command: &str, arguments: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            command: command.to_owned(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            variables: Vec::new(),
            in_shell: false,
        }
    }

    pub(crate) fn shell(line: &str) -> Self {
        let (shell, flag) = if cfg!(windows) {
            ("cmd.exe", "/C")
        } else {
            ("/bin/sh", "-c")
        };
        Self {
            in_shell: true,
            ..Self::new(shell, [flag, line])
        }
    }

    pub(crate) fn with_var(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.into()));
        self
    }

    /// The command line, with `…` for every word that could be a secret.
    pub(crate) fn shown(&self, machine: &Machine) -> String {
        let arguments = self.arguments.iter().map(ExposeSecret::expose_secret);
        if self.in_shell {
            masked(arguments.skip(1).flat_map(str::split_whitespace), machine)
        } else {
            masked(
                [self.command.as_str()].into_iter().chain(arguments),
                machine,
            )
        }
    }

    /// Tells this command from any other, however alike they are shown.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(
            self.arguments
                .iter()
                .map(ExposeSecret::expose_secret)
                .chain([self.command.as_str()]),
        )
    }

    /// Runs the program and reads its standard output as JSON.
    pub(crate) fn json<T: DeserializeOwned>(&self, session: &Session) -> Result<T> {
        self.parse(session, self.run(session)?)
    }

    pub(crate) fn stdout(&self, session: &Session) -> Result<Zeroizing<String>> {
        self.check(session, self.run(session)?)
    }

    pub(crate) fn parse<T: DeserializeOwned>(
        &self,
        session: &Session,
        output: Output,
    ) -> Result<T> {
        serde_json::from_str(&self.check(session, output)?)
            .map_err(|_| self.failure(session, "did not print a credential in the expected form"))
    }

    fn check(&self, session: &Session, output: Output) -> Result<Zeroizing<String>> {
        match output.code {
            Some(0) => Ok(output.stdout),
            Some(code) => Err(self.failure(session, &format!("failed with exit code {code}"))),
            None => Err(self.failure(session, "was ended by a signal")),
        }
    }

    pub(crate) fn run(&self, session: &Session) -> Result<Output> {
        let missing = || {
            self.failure(session, "was not found")
                .with_help("install it, or put it on PATH")
        };
        self.run_if_installed(session)?.ok_or_else(missing)
    }

    /// Runs the program with no standard input, so that it cannot wait for a person.
    pub(crate) fn run_if_installed(&self, session: &Session) -> Result<Option<Output>> {
        session.announce(&self.shown(&session.machine));
        let mut child = match self.spawn(&session.machine) {
            Ok(child) => child,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(self.failure(session, &format!("could not start: {error}"))),
        };
        finish(&mut child, session).map(Some).ok_or_else(|| {
            // It may have ended by itself just now, which is as good.
            let _ = child.kill();
            let _ = child.wait();
            self.failure(session, "did not finish in time")
        })
    }

    pub(crate) fn failure(&self, session: &Session, what: &str) -> Error {
        Cause::Helper.error(format!("`{}` {what}", self.shown(&session.machine)))
    }

    fn spawn(&self, machine: &Machine) -> io::Result<Child> {
        let mut command = if self.command.contains('/') {
            Command::new(std::path::absolute(machine.path(&self.command))?)
        } else {
            Command::new(&self.command)
        };
        if !machine.directory().as_os_str().is_empty() {
            command.current_dir(machine.directory());
        }
        command
            .args(self.arguments.iter().map(ExposeSecret::expose_secret))
            .env_clear()
            .envs(machine.variables())
            .envs(
                self.variables
                    .iter()
                    .map(|(name, value)| (name, value.expose_secret())),
            )
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }
}

/// Waits for the child, or gives up at the session's deadline.
fn finish(child: &mut Child, session: &Session) -> Option<Output> {
    let (stdout, stderr) = (drain(child.stdout.take()?), drain(child.stderr.take()?));
    let stdout = stdout.recv_timeout(session.time_left()).ok()?;
    let status = loop {
        match child.try_wait().ok()? {
            Some(status) => break status,
            None if session.time_left().is_zero() => return None,
            None => thread::sleep(Duration::from_millis(1)),
        }
    };
    // An agent that the program left running may hold this pipe open for good.
    let patience = Duration::from_millis(if status.success() { 0 } else { 500 });
    let stderr = stderr.recv_timeout(patience).unwrap_or_default();
    Some(Output {
        code: status.code(),
        stdout,
        stderr,
    })
}

fn drain(pipe: impl Read + Send + 'static) -> mpsc::Receiver<Zeroizing<String>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        // Output that is cut short fails to parse, which reports it.
        let _ = pipe.take(OUTPUT_LIMIT).read_to_end(&mut bytes);
        let text = tflatch_report::decode(bytes).map(|(text, _)| text);
        let _ = sender.send(Zeroizing::new(text.unwrap_or_default()));
    });
    receiver
}

/// The name of a command without its folder or extension.
pub(crate) fn base_name(command: &str) -> &str {
    let file = command.rsplit(['/', '\\']).next().unwrap_or(command);
    file.trim_end_matches(".exe").trim_end_matches(".cmd")
}

/// Keeps the program, flag names, files that exist, and what is harmless in a known program's line.
pub(crate) fn masked<'a>(words: impl Iterator<Item = &'a str>, machine: &Machine) -> String {
    let mut words = words.peekable();
    let is_known = words
        .peek()
        .is_some_and(|command| KNOWN_PROGRAMS.contains(&base_name(command)));
    let is_public = |list: &[&str], word: &str| is_known && list.contains(&word);
    let mut shown: Vec<&str> = Vec::new();
    let mut previous = "";
    for word in words {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let is_long_flag = name.starts_with("--")
            && name
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || b"-_".contains(&byte));
        let is_flag = is_long_flag || (name.starts_with('-') && name.len() == 2);
        let harmless = ((shown.is_empty() || is_flag) && value.is_empty())
            || is_public(PUBLIC_FLAGS, previous)
            || is_public(PUBLIC_FLAGS, name)
            || is_public(PUBLIC_WORDS, word)
            || (!word.is_empty() && machine.exists(&machine.path(word)));
        match (harmless, is_flag) {
            (true, _) => shown.push(word),
            (false, true) => shown.extend([name, "…"]),
            (false, false) if shown.last() == Some(&"…") => {}
            (false, false) => shown.push("…"),
        }
        previous = word;
    }
    shown.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_shown_without_what_could_be_secret() {
        let machine = Machine::default().with_file("get.sh", "");
        for (line, expected) in [
            (
                "aws --region eu-west-1 eks get-token",
                "aws --region eu-west-1 eks get-token",
            ),
            (
                "aws eks get-token --cluster-name=prod",
                "aws eks get-token --cluster-name=prod",
            ),
            (
                "kubelogin get-token --client-secret abc -l spn",
                "kubelogin get-token --client-secret … -l spn",
            ),
            ("login --password=abc -pabc", "login --password …"),
            ("getcred token --login me:abc", "getcred … --login …"),
            ("PASSWORD=abc bash get.sh abc", "… get.sh …"),
            ("echo '{\"key\": \"abc\"}'", "echo …"),
        ] {
            assert_eq!(Program::shell(line).shown(&machine), expected);
        }
    }
}
