//! How long to keep trying while a firewall is busy.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::event::Events;
use crate::{Error, Event, FirewallRef, Result};

/// A cluster update takes minutes, and may have to queue behind another.
const UPDATE_LIMIT: Duration = Duration::from_mins(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(40);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy<'a> {
    /// The longest wait for one firewall, if the user has set one.
    pub(crate) limit: Option<Duration>,
    /// Ends any wait once it is set. Closing has none, so that a signal leaves no rule behind.
    pub(crate) stop: Option<&'a AtomicBool>,
    pub(crate) events: Events<'a>,
}

impl<'a> RetryPolicy<'a> {
    /// Starts the clock for one piece of work on one firewall.
    pub(crate) fn start(self, firewall: &'a FirewallRef) -> Retry<'a> {
        Retry {
            policy: self,
            firewall,
            started: Instant::now(),
        }
    }
}

/// Attempts that share one time limit.
pub(crate) struct Retry<'a> {
    policy: RetryPolicy<'a>,
    firewall: &'a FirewallRef,
    started: Instant,
}

impl Retry<'_> {
    /// Attempts with a short limit of their own, for something that the work can do without.
    pub(crate) fn within(&self, limit: Duration) -> Self {
        let limit = Some(self.policy.limit.map_or(limit, |own| own.min(limit)));
        RetryPolicy {
            limit,
            ..self.policy
        }
        .start(self.firewall)
    }

    /// Repeats `attempt` for as long as it is [`Error::Busy`].
    pub(crate) fn run<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let (first, limit) = (Instant::now(), self.policy.limit.unwrap_or(UPDATE_LIMIT));
        loop {
            self.pause(Duration::ZERO)?;
            let left = limit.saturating_sub(self.started.elapsed());
            match attempt() {
                Err(Error::Busy {
                    why, retry_after, ..
                }) if !left.is_zero() => {
                    (self.policy.events)(Event::Waiting(self.firewall.clone(), why));
                    // A random share of the time so far, so that two writers fall out of step.
                    let share = first.elapsed().mul_f32(0.1 + fastrand::f32() / 4.0);
                    let pause = share.clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                    self.pause(pause.max(retry_after.unwrap_or_default()).min(left))?;
                }
                outcome => return outcome,
            }
        }
    }

    pub(crate) fn warn(&self, text: &str) {
        (self.policy.events)(Event::Warning(self.firewall.message(text)));
    }

    pub(crate) fn pause(&self, length: Duration) -> Result<()> {
        let (end, stop) = (Instant::now() + length, self.policy.stop);
        while !stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
            match end.checked_duration_since(Instant::now()) {
                Some(left) if !left.is_zero() => thread::sleep(left.min(SHORTEST_PAUSE)),
                _ => return Ok(()),
            }
        }
        Err(Error::Interrupted)
    }
}
