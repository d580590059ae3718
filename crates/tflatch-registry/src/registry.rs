//! The parts of a running registry.

use std::sync::Arc;
use std::time::Instant;

use tflatch_auth::Machine;
use tokio::sync::Semaphore;

use crate::buckets::Clouds;
use crate::catalog::Catalog;
use crate::database::Database;
use crate::failure::Result;
use crate::fetch::Fetcher;
use crate::log;
use crate::scratch::Scratch;
use crate::settings::{Limits, Settings};
use crate::store::Store;

const UNPACKED_AT_ONCE: usize = 4;

pub(crate) struct Registry {
    pub(crate) catalog: Catalog,
    pub(crate) store: Store,
    pub(crate) fetcher: Fetcher,
    pub(crate) scratch: Scratch,
    pub(crate) limits: Limits,
    /// Unpacking takes much memory, so only a few threads do it at a time.
    pub(crate) unpacking: Semaphore,
}

impl Registry {
    /// Connects to the database and brings its tables up to date.
    pub(crate) fn open(settings: &Settings) -> Result<Self> {
        let scratch = Scratch::open(&settings.data_dir)?;
        // One value for both, so that fetching and storing cannot be different identities.
        let clouds = Arc::new(Clouds::new(Machine::current()));
        let store = Store::open(settings, Arc::clone(&clouds))?;
        Ok(Self {
            catalog: Catalog::open(Database::new(settings)?)?,
            fetcher: Fetcher::new(settings, clouds, store.prefix(), scratch.clone()),
            store,
            scratch,
            limits: settings.limits,
            unpacking: Semaphore::new(UNPACKED_AT_ONCE),
        })
    }

    /// When an upload that starts now must have all its bytes.
    pub(crate) fn deadline(&self) -> Instant {
        Instant::now() + self.limits.time
    }

    /// Deletes objects that no version refers to. Any that it cannot is left for the next sweep.
    pub(crate) fn discard(&self, keys: &[String]) {
        let discard = |key: &String| {
            self.store.delete(key)?;
            self.catalog.forget_object(key)
        };
        if let Err(failure) = keys.iter().try_for_each(discard) {
            log::failure(&failure.during("clearing away an object"));
        }
    }

    /// Clears away what failed uploads and removals left.
    pub(crate) fn sweep(&self) {
        self.scratch.sweep();
        match self.catalog.objects_due() {
            Ok(keys) => self.discard(&keys),
            Err(failure) => log::failure(&failure.during("looking for objects to clear away")),
        }
    }
}
