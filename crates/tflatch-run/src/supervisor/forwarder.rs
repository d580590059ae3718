//! Sees that each signal reaches the child exactly once.
//!
//! The child stays in this process group, so that it can read the terminal. A signal from the
//! terminal or to the group reaches it directly, and one to this process alone must be passed on.
//! Terraform takes a second interrupt as an order to give up, so a [`GroupSignalDetector`]
//! tells the two apart.

use std::io;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tflatch_firewall::{Job, Watchdog};
use tflatch_os::{GroupSignalDetector, Signal, Signals};

#[derive(Default)]
pub(super) struct Forwarder {
    watched: Mutex<Option<Watched>>,
    idle: Mutex<Option<Box<dyn FnMut() + Send>>>,
}

struct Watched {
    /// None once it has ended, and left a Terraform running.
    child: Option<u32>,
    job: Job,
    detector: GroupSignalDetector,
    watchdog: Option<Arc<Watchdog>>,
    was_signalled: bool,
    /// Whether the signal has reached Terraform itself.
    was_interrupted: bool,
}

impl Forwarder {
    pub(super) fn handle(&self, signal: Signal) {
        if let Some(watched) = self.watched().as_mut() {
            watched.pass_on(signal);
        } else if signal == Signal::INTERRUPT
            && let Some(act) = self.idle().as_mut()
        {
            act();
        }
    }

    /// Starts the child, unless a signal came first.
    pub(super) fn spawn(
        &self,
        command: &mut Command,
        watchdog: Option<Arc<Watchdog>>,
        signals: &Signals,
    ) -> io::Result<Option<(Child, Job)>> {
        let mut watched = self.watched();
        if signals.last().is_some() {
            return Ok(None);
        }
        let (child, job) = Job::spawn(command)?;
        if let Some(watchdog) = &watchdog {
            watchdog.note_child(&job);
        }
        // Started second, so that whatever it sees has reached the child too.
        let detector = GroupSignalDetector::start();
        *watched = Some(Watched {
            child: Some(child.id()),
            job: job.clone(),
            detector,
            watchdog,
            was_signalled: false,
            was_interrupted: false,
        });
        Ok(Some((child, job)))
    }

    /// The child has ended. A script that died of a signal has not passed it on, and its
    /// Terraform must stop cleanly while its output is still read and its lease is still open.
    pub(super) fn wait_for_the_rest(&self, job: &Job) {
        self.watched()
            .iter_mut()
            .for_each(|watched| watched.child = None);
        while job.is_alive() {
            if self
                .watched()
                .as_ref()
                .is_some_and(|watched| watched.was_signalled)
            {
                self.interrupt_once();
            }
            thread::sleep(Duration::from_millis(50));
        }
        self.watched().take();
    }

    pub(super) fn job(&self) -> Option<Job> {
        Some(self.watched().as_ref()?.job.clone())
    }

    pub(super) fn on_idle_interrupt(&self, act: Box<dyn FnMut() + Send>) {
        *self.idle() = Some(act);
    }

    pub(super) fn interrupt_once(&self) {
        if let Some(watched) = self
            .watched()
            .as_mut()
            .filter(|watched| !watched.was_interrupted)
        {
            watched.job.interrupt();
            watched.note_interrupt();
        }
    }

    fn watched(&self) -> MutexGuard<'_, Option<Watched>> {
        self.watched.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn idle(&self) -> MutexGuard<'_, Option<Box<dyn FnMut() + Send>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watched {
    fn pass_on(&mut self, signal: Signal) {
        let went_to_the_group = self.detector.saw(signal);
        self.was_signalled = true;
        let reaches_terraform = went_to_the_group || self.job.forwards_signals();
        let was_missed = |&child: &u32| !went_to_the_group || tflatch_os::has_left_our_group(child);
        if let Some(child) = self.child.filter(was_missed) {
            tflatch_os::send(signal, child);
        }
        if reaches_terraform && matches!(signal, Signal::INTERRUPT | Signal::TERMINATE) {
            self.note_interrupt();
        }
        self.detector.renew();
    }

    fn note_interrupt(&mut self) {
        self.was_interrupted = true;
        self.watchdog
            .iter()
            .for_each(|watchdog| watchdog.note_interrupt());
    }
}
