//! When a command's output first showed Terraform at work, by which time it had the state lock.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jiff::Timestamp;

const AT_WORK: [&str; 6] = [
    ": Refreshing state",
    ": Reading...",
    "Plan: ",
    ": Creating...",
    ": Modifying...",
    ": Destroying...",
];

#[derive(Default)]
pub(crate) struct Progress(Mutex<Option<Timestamp>>);

impl Progress {
    pub(crate) fn at_work_since(&self) -> Option<Timestamp> {
        *self.since()
    }

    pub(super) fn reset(&self) {
        *self.since() = None;
    }

    pub(super) fn note(&self, printed: &[u8]) {
        let says = |words: &&str| memchr::memmem::find(printed, words.as_bytes()).is_some();
        let mut since = self.since();
        if since.is_none() && AT_WORK.iter().any(says) {
            *since = Some(Timestamp::now());
        }
    }

    fn since(&self) -> MutexGuard<'_, Option<Timestamp>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
