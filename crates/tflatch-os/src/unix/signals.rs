//! Catching signals, sending them, and telling whom they were sent to.

use std::io::{self, IsTerminal};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::kill_process;
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::{flag, iterator};

use super::process::{cat, to_pid};
use crate::{Event, Signal};

const ENDING: [i32; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
/// How long a busy machine may take to deliver a signal to the `cat`.
const DELIVERY_LIMIT: Duration = Duration::from_millis(300);

/// The signals that would have ended this process.
#[derive(Default)]
pub struct Signals {
    stop: Arc<AtomicBool>,
    last: Arc<AtomicUsize>,
}

impl Signals {
    /// Catches them from now on. `listener` is called for each, on a thread of its own.
    pub fn catch(mut listener: impl FnMut(Event) + Send + 'static) -> io::Result<Self> {
        let this = Self::default();
        // Under `nohup` a child must inherit the ignoring, which a handler would undo.
        let caught: Vec<_> = ENDING
            .into_iter()
            .filter(|&signal| !ignores(std::process::id(), signal))
            .collect();
        for &signal in &caught {
            flag::register_usize(signal, this.last.clone(), signal.unsigned_abs() as usize)?;
            flag::register(signal, this.stop.clone())?;
        }
        let mut signals = iterator::Signals::new(caught.into_iter().chain([SIGWINCH]))?;
        thread::spawn(move || {
            for signal in &mut signals {
                listener(match signal {
                    SIGWINCH => Event::Resized,
                    _ => Event::Ending(Signal(signal)),
                });
            }
        });
        Ok(this)
    }

    /// Set by the first of them, before the listener is called.
    pub fn stop(&self) -> &AtomicBool {
        &self.stop
    }

    /// The latest of them.
    pub fn last(&self) -> Option<Signal> {
        let number = i32::try_from(self.last.load(Ordering::SeqCst)).ok()?;
        (number != 0).then_some(Signal(number))
    }
}

/// Calls `act` at the first Ctrl-C or SIGTERM. Neither ends this process from now on.
pub fn on_stop(act: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let mut signals = iterator::Signals::new([SIGINT, SIGTERM])?;
    thread::spawn(move || {
        signals.forever().next();
        act();
    });
    Ok(())
}

/// Sends a signal to one process, unless that has just ended.
pub fn send(signal: Signal, pid: u32) {
    if let Some((pid, signal)) = to_pid(pid).zip(rustix::process::Signal::from_named_raw(signal.0))
    {
        let _ = kill_process(pid, signal);
    }
}

/// Asks a process to stop gracefully. A shell starts a background job with SIGINT ignored, and
/// such a one gets SIGTERM.
pub fn interrupt(pid: u32) {
    let signal = if ignores(pid, SIGINT) {
        Signal::TERMINATE
    } else {
        Signal::INTERRUPT
    };
    send(signal, pid);
}

/// Whether a process ignores the signal with this number. Always false outside Linux.
pub fn ignores(pid: u32, signal: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// The signal that killed a child, if one did.
pub fn signal_that_ended(status: ExitStatus) -> Option<Signal> {
    status.signal().map(Signal)
}

/// Tells a signal to this process's whole group from one to this process alone. It is an idle `cat`
/// in the group, which only the first kind kills, and which ends when its input closes.
pub struct GroupSignalDetector(Option<Child>);

impl GroupSignalDetector {
    /// It sees only the signals that come after this.
    pub fn start() -> Self {
        Self(
            cat()
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .spawn()
                .ok(),
        )
    }

    /// Whether a signal that has just been caught went to the whole group.
    pub fn saw(&mut self, signal: Signal) -> bool {
        let Some(cat) = &mut self.0 else {
            // With no `cat`, these two are taken to be the terminal's.
            return matches!(signal.0, SIGINT | SIGQUIT) && io::stdin().is_terminal();
        };
        let started = Instant::now();
        loop {
            match cat.try_wait() {
                Ok(None) if started.elapsed() < DELIVERY_LIMIT => {
                    thread::sleep(Duration::from_millis(1));
                }
                Ok(Some(status)) => return signal_that_ended(status) == Some(signal),
                _ => return false,
            }
        }
    }

    /// Gets ready for the next signal.
    pub fn renew(&mut self) {
        let has_died = |cat: &mut Child| !matches!(cat.try_wait(), Ok(None));
        if self.0.as_mut().is_some_and(has_died) {
            *self = Self::start();
        }
    }
}

impl Drop for GroupSignalDetector {
    fn drop(&mut self) {
        if let Some(cat) = &mut self.0 {
            let _ = cat.kill();
            let _ = cat.wait();
        }
    }
}
