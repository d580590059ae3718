//! Windows. Ctrl-C reaches every process of a console by itself, so nothing is passed on. A command
//! writes straight to that console, so none of its output is kept. No process can detach.

#![allow(missing_docs, reason = "each item is described on the Unix side")]
#![allow(
    clippy::unnecessary_wraps,
    clippy::unused_self,
    reason = "the signatures are the Unix side's"
)]

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use crate::{Event, Signal};

pub const CAN_DETACH: bool = false;

fn unsupported<T>() -> io::Result<T> {
    Err(io::ErrorKind::Unsupported.into())
}

/// It takes its permissions from the folder above.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)
}

/// A folder cannot be opened as a file.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_executable(_: &Metadata) -> bool {
    false
}

pub fn socket_pair() -> io::Result<[File; 2]> {
    unsupported()
}

pub fn standard_files() -> io::Result<[File; 3]> {
    unsupported()
}

pub struct Listener(());

impl Listener {
    pub fn bind(_: &Path) -> io::Result<Self> {
        unsupported()
    }

    pub fn accept(&self) -> io::Result<File> {
        unsupported()
    }
}

pub fn connect(_: &Path) -> io::Result<File> {
    unsupported()
}

pub fn link(_: &Path, _: &Path) -> io::Result<()> {
    unsupported()
}

pub fn become_command(_: &mut Command, _: &Path) -> io::Error {
    io::ErrorKind::Unsupported.into()
}

pub fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

pub fn host_name() -> String {
    std::env::var("COMPUTERNAME").unwrap_or_default()
}

pub fn close_inherited_files() {}

pub fn memory_file() -> io::Result<(File, PathBuf)> {
    unsupported()
}

pub fn command_of(_: u32) -> Option<(PathBuf, Vec<OsString>)> {
    None
}

pub fn allow_open_files(_: u64) {}

pub fn detach() -> io::Result<()> {
    unsupported()
}

pub fn start_in_own_group(_: &mut Command) {}

/// What the child has started goes on.
pub fn kill_group(child: &mut Child) -> io::Result<()> {
    child.kill()
}

pub fn has_left_our_group(_: u32) -> bool {
    false
}

pub fn start_time(_: u32) -> Option<String> {
    None
}

pub fn process_ids() -> Vec<u32> {
    Vec::new()
}

pub fn name_of(_: u32) -> String {
    String::new()
}

pub fn has_variable(_: u32, _: &str) -> bool {
    false
}

pub fn send(_: Signal, _: u32) {}

pub fn interrupt(_: u32) {}

pub fn ignores(_: u32, _: i32) -> bool {
    false
}

pub fn signal_that_ended(_: ExitStatus) -> Option<Signal> {
    None
}

/// A handler can only set a flag here, so a thread looks at that.
pub fn on_stop(act: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let signals = Signals::catch(|_| {})?;
    thread::spawn(move || {
        while signals.last().is_none() {
            thread::sleep(Duration::from_millis(100));
        }
        act();
    });
    Ok(())
}

/// Only Ctrl-C is caught, and the listener is never called.
pub struct Signals(Arc<AtomicBool>);

impl Signals {
    pub fn catch(_: impl FnMut(Event) + Send + 'static) -> io::Result<Self> {
        let stop = Arc::<AtomicBool>::default();
        signal_hook::flag::register(Signal::INTERRUPT.0, Arc::clone(&stop))?;
        Ok(Self(stop))
    }

    pub fn stop(&self) -> &AtomicBool {
        &self.0
    }

    pub fn last(&self) -> Option<Signal> {
        self.0.load(Ordering::SeqCst).then_some(Signal::INTERRUPT)
    }
}

pub struct GroupSignalDetector(());

impl GroupSignalDetector {
    pub fn start() -> Self {
        Self(())
    }

    pub fn saw(&mut self, _: Signal) -> bool {
        true
    }

    pub fn renew(&mut self) {}
}

pub struct Output(());

impl Output {
    pub fn new() -> io::Result<Self> {
        Ok(Self(()))
    }

    pub fn follow_size(&self) {}

    pub fn release(&self) {}

    pub fn lost(&self) -> Option<io::ErrorKind> {
        None
    }

    pub fn readers(&self) -> io::Result<Vec<File>> {
        Ok(Vec::new())
    }

    pub fn attach(&self, _: &mut Command) -> io::Result<()> {
        Ok(())
    }

    pub fn relay<T>(
        &self,
        wait: impl FnOnce() -> T,
        _: impl Fn() + Sync,
        _: impl Fn(&[u8]) + Sync,
    ) -> io::Result<(T, Vec<u8>)> {
        Ok((wait(), Vec::new()))
    }
}
