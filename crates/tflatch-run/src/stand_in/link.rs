//! A call's connection to the outer run.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tflatch_firewall::Action;

use super::{Briefing, Message};

/// The outer run does not end while one of these is open.
pub struct Link {
    /// Where the outer run listens.
    pub socket: PathBuf,
    /// What it was asked for.
    pub briefing: Briefing,
    reader: Mutex<BufReader<File>>,
    writer: Mutex<File>,
}

impl Link {
    /// Fails if the outer run has ended.
    pub fn connect(socket: &Path) -> io::Result<Self> {
        let writer = tflatch_os::connect(socket)?;
        let (mut reader, mut line) = (BufReader::new(writer.try_clone()?), String::new());
        reader.read_line(&mut line)?;
        Ok(Self {
            socket: socket.to_owned(),
            briefing: serde_json::from_str(&line)?,
            reader: reader.into(),
            writer: writer.into(),
        })
    }

    /// Has the outer run print a text.
    pub fn print(&self, text: &str) {
        self.send(&Message::Text(text.to_owned()));
    }

    /// Has the outer run fail too, whatever the script makes of this call's exit code.
    pub fn fail(&self) {
        self.send(&Message::Failed);
    }

    /// Runs `watch`, which closes a lease. If this process is killed first, the outer run closes it.
    pub fn while_watching<T>(&self, lease: &str, watch: impl FnOnce() -> T) -> T {
        self.send(&Message::Watches(Some(lease.to_owned())));
        let outcome = watch();
        self.send(&Message::Watches(None));
        outcome
    }

    /// Returns when the script has ended, or the outer run has died.
    pub fn wait_for_the_end(&self) {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = reader.read_line(&mut String::new());
    }

    pub(crate) fn note_call(&self, action: Action, owns_a_leased_list: bool) {
        if action == Action::Apply {
            self.send(&Message::Applies);
        }
        if owns_a_leased_list {
            self.send(&Message::OwnsLeasedList);
        }
    }

    pub(crate) fn note_stages(&self, workspace: PathBuf, has_more: bool) {
        self.send(&Message::Stages(workspace, has_more));
    }

    pub(crate) fn note_explanation(&self) {
        self.send(&Message::Explained);
    }

    pub(super) fn send(&self, message: &Message) {
        let line = serde_json::to_string(message).unwrap_or_default() + "\n";
        let mut writer = self.writer.lock().unwrap_or_else(PoisonError::into_inner);
        // A call goes on when the outer run has been killed, as it may have a lease to close.
        let _ = writer.write_all(line.as_bytes());
    }
}
