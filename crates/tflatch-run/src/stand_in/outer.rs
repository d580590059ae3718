//! The outer run's side: the links, and what the calls report.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::{env, thread};

use tempfile::TempDir;
use tflatch_firewall::is_terraform;
use tflatch_os::Listener;

use super::call::find_program;
use super::{Briefing, Message, SEEN, SOCKET};
use crate::Invocation;

/// Terragrunt's setting for the program that it runs, by its present name and by its earlier one.
const TERRAGRUNT_VARIABLES: [&str; 2] = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"];
const TERRAGRUNT_FLAGS: [&str; 2] = ["--tf-path", "--terragrunt-tfpath"];
/// Each firewall that is held open takes one, and macOS starts a process with 256.
const OPEN_FILES: u64 = 1024;
/// A socket's whole path must fit in about 100 bytes.
const LONGEST_TEMPORARY_FOLDER: usize = 70;

/// The Terraform calls of one script.
pub(crate) struct Calls {
    folder: TempDir,
    shared: Arc<Shared>,
}

/// What the calls have reported.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is reported by itself")]
pub(crate) struct Report {
    pub(crate) was_called: bool,
    pub(crate) was_applied: bool,
    pub(crate) is_explained: bool,
    pub(crate) has_failed: bool,
    /// For each workspace, whether its last call left stages to do.
    pub(crate) more_stages: HashMap<PathBuf, bool>,
    /// The leases whose watchdogs were killed.
    pub(crate) abandoned: Vec<String>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    disconnected: Condvar,
}

#[derive(Default)]
struct State {
    report: Report,
    connections: HashMap<u64, Arc<File>>,
    /// A script's calls mostly have the same things to say.
    printed: HashSet<String>,
    owns_a_leased_list: bool,
    has_ended: bool,
}

impl Calls {
    /// Makes the links, and returns the script's command with those in the real programs' place.
    pub(crate) fn start(
        invocation: &Invocation,
        mut briefing: Briefing,
        print: fn(&str),
    ) -> io::Result<(Self, Command)> {
        let mut parent = std::path::absolute(env::temp_dir())?;
        if parent.as_os_str().len() > LONGEST_TEMPORARY_FOLDER || !parent.is_dir() {
            parent = "/tmp".into();
        }
        let folder = tempfile::Builder::new()
            .prefix("tflatch-")
            .tempdir_in(parent)?;
        tflatch_os::make_private(folder.path())?;
        let listener = Listener::bind(&folder.path().join(SOCKET))?;
        let this = Self {
            folder,
            shared: Arc::default(),
        };

        let path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        for name in programs_in(&path) {
            this.link("path", &name)?;
        }
        let mut replace = |program: &OsStr| -> io::Result<Option<OsString>> {
            let program = Path::new(program);
            // A bare name is looked up on PATH, and another program calls Terraform itself.
            let name = program
                .file_name()
                .filter(|name| *name != program && is_terraform(&name.to_string_lossy()));
            let Some((name, program)) = name.zip(find_program(program, &[".".into()])) else {
                return Ok(None);
            };
            let link = this.link(&briefing.programs.len().to_string(), name)?;
            briefing.programs.push((link.clone(), program));
            Ok(Some(link.into()))
        };
        let mut command = invocation.command_with_values(&TERRAGRUNT_FLAGS, &mut replace)?;
        command.env_remove(SEEN);
        for name in TERRAGRUNT_VARIABLES {
            if let Some(link) = env::var_os(name)
                .map(|program| replace(&program))
                .transpose()?
                .flatten()
            {
                command.env(name, link);
            }
        }
        if env::var_os("PATH").is_some() {
            let path = [this.folder.path().join("path")].into_iter().chain(path);
            command.env("PATH", env::join_paths(path).map_err(io::Error::other)?);
        }

        let (shared, briefing) = (this.shared.clone(), serde_json::to_string(&briefing)?);
        tflatch_os::allow_open_files(OPEN_FILES);
        thread::spawn(move || {
            for number in 0.. {
                // A failure here is that call's, which then refuses to go on.
                let _ = listener
                    .accept()
                    .and_then(|call| shared.serve(number, call, &briefing, print));
            }
        });
        Ok((this, command))
    }

    /// Says that the script has ended, and waits for the calls' leases to be closed.
    pub(crate) fn finish(self) -> Report {
        let mut state = self.shared.state();
        state.has_ended = true;
        for connection in state.connections.values() {
            let _ = (&**connection).write_all(b"\n");
        }
        let done = self
            .shared
            .disconnected
            .wait_while(state, |state| !state.connections.is_empty());
        std::mem::take(&mut done.unwrap_or_else(PoisonError::into_inner).report)
    }

    /// Whether a lease of some call has yet to be closed.
    pub(crate) fn are_open(&self) -> bool {
        !self.shared.state().connections.is_empty()
    }

    /// Whether a call was in a root module that manages a list on which this machine has a lease.
    pub(crate) fn own_a_leased_list(&self) -> bool {
        self.shared.state().owns_a_leased_list
    }

    fn link(&self, folder: &str, name: &OsStr) -> io::Result<PathBuf> {
        let folder = self.folder.path().join(folder);
        fs::create_dir_all(&folder)?;
        tflatch_os::link(&crate::own_program()?, &folder.join(name))?;
        Ok(folder.join(name))
    }
}

impl Shared {
    fn serve(
        self: &Arc<Self>,
        number: u64,
        call: File,
        briefing: &str,
        print: fn(&str),
    ) -> io::Result<()> {
        let (call, mut state) = (Arc::new(call), self.state());
        let end = if state.has_ended { "\n" } else { "" };
        (&*call).write_all(format!("{briefing}\n{end}").as_bytes())?;
        state.connections.insert(number, call.clone());
        let this = self.clone();
        thread::spawn(move || {
            let mut watched = None;
            for line in BufReader::new(&*call).lines().map_while(Result::ok) {
                let mut state = this.state();
                match serde_json::from_str(&line) {
                    Ok(Message::Text(text)) if state.printed.insert(text.clone()) => print(&text),
                    Ok(Message::Called) => state.report.was_called = true,
                    Ok(Message::Applies) => state.report.was_applied = true,
                    Ok(Message::OwnsLeasedList) => state.owns_a_leased_list = true,
                    Ok(Message::Stages(folder, has_more)) => {
                        state.report.more_stages.insert(folder, has_more);
                    }
                    Ok(Message::Explained) => state.report.is_explained = true,
                    Ok(Message::Failed) => state.report.has_failed = true,
                    Ok(Message::Watches(lease)) => watched = lease,
                    Ok(Message::Text(_)) | Err(_) => {}
                }
            }
            let mut state = this.state();
            state.report.abandoned.extend(watched);
            state.connections.remove(&number);
            this.disconnected.notify_all();
        });
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The names of the Terraform and OpenTofu programs in some folders. A script that tests for a
/// program which is not installed must not find a link.
fn programs_in(folders: &[PathBuf]) -> BTreeSet<OsString> {
    let entries = folders
        .iter()
        .filter_map(|folder| fs::read_dir(folder).ok())
        .flatten()
        .flatten();
    let names = entries.map(|entry| entry.file_name());
    let terraforms = names.filter(|name| is_terraform(&name.to_string_lossy()));
    terraforms
        .filter(|name| find_program(name.as_ref(), folders).is_some())
        .collect()
}
