//! Runs a command as if it were not wrapped, and outlives it.

mod forwarder;
mod progress;

use std::fs::File;
use std::io;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tflatch_firewall::Session;
use tflatch_os::{Event, Output, Signal, Signals, signal_that_ended};

use forwarder::Forwarder;
use progress::Progress;

/// Where a command's standard output goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stdout {
    Shown,
    /// For a command that the user did not give.
    Discarded,
}

/// How a command ended.
pub(crate) struct Ended {
    /// Its exit code, or 128 and the signal that killed it.
    pub(crate) code: u8,
    /// The last few megabytes that it printed.
    pub(crate) printed: Vec<u8>,
}

/// From its creation on, no signal that can be caught ends this process.
pub struct Supervisor {
    signals: Signals,
    forwarder: Arc<Forwarder>,
    output: Arc<Output>,
    pub(crate) progress: Progress,
}

impl Supervisor {
    /// Takes over this process's signals, and prepares to pass on a command's output.
    pub fn new() -> io::Result<Self> {
        let (forwarder, output) = (Arc::new(Forwarder::default()), Arc::new(Output::new()?));
        let (listener, resized) = (forwarder.clone(), output.clone());
        let signals = Signals::catch(move |event| match event {
            Event::Resized => resized.follow_size(),
            Event::Ending(signal) => listener.handle(signal),
        })?;
        Ok(Self {
            signals,
            forwarder,
            output,
            progress: Progress::default(),
        })
    }

    /// Set once a signal has asked this process to end.
    pub fn stop(&self) -> &AtomicBool {
        self.signals.stop()
    }

    /// The exit code that stands for that signal.
    pub fn stopped_by(&self) -> Option<u8> {
        self.signals.last().map(Signal::exit_code)
    }

    /// Calls `act` on each Ctrl-C that comes while no command runs.
    pub fn on_idle_interrupt(&self, act: impl FnMut() + Send + 'static) {
        self.forwarder.on_idle_interrupt(Box::new(act));
    }

    /// Why some of a command's output could not be passed on, as to a full disk.
    pub(crate) fn lost_output(&self) -> Option<io::ErrorKind> {
        self.output.lost()
    }

    /// The reading ends of the command's output, for a watchdog to keep open.
    pub fn readers(&self) -> io::Result<Vec<File>> {
        self.output.readers()
    }

    /// Call it after the last command, so that what that has left running can go on printing.
    pub fn release_output(&self) {
        self.output.release();
    }

    /// The Terraform processes of the command that runs now. Only Linux shows them.
    pub(crate) fn terraforms(&self) -> Vec<u32> {
        self.forwarder
            .job()
            .map(|job| job.terraform_ids())
            .unwrap_or_default()
    }

    /// Interrupts the command that runs now, unless it has been interrupted.
    pub(crate) fn interrupt(&self) {
        self.forwarder.interrupt_once();
    }

    /// Runs a command to its end, unless a signal came first.
    pub(crate) fn run(
        &self,
        mut command: Command,
        stdout: Stdout,
        session: Option<&Session>,
    ) -> io::Result<Ended> {
        let watchdog = session.and_then(Session::watchdog);
        self.output.attach(&mut command)?;
        if stdout == Stdout::Discarded {
            command.stdout(Stdio::null());
        }
        let Some((mut child, job)) = self
            .forwarder
            .spawn(&mut command, watchdog, &self.signals)?
        else {
            return Ok(Ended {
                code: self.stopped_by().unwrap_or(1),
                printed: Vec::new(),
            });
        };
        self.progress.reset();
        let (status, printed) = self.output.relay(
            || {
                session.inspect(|session| session.record_child(job.clone()));
                let status = child.wait();
                self.forwarder.wait_for_the_rest(&job);
                status
            },
            || self.forwarder.interrupt_once(),
            |printed| self.progress.note(printed),
        )?;
        let status = status?;
        let code = status.code().and_then(|code| u8::try_from(code).ok());
        Ok(Ended {
            code: code
                .or(signal_that_ended(status).map(Signal::exit_code))
                .unwrap_or(1),
            printed,
        })
    }
}
