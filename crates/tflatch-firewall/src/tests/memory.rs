//! A firewall in memory, which stands in for every service.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value as Json, json};
use tflatch_auth::management::ProbeResult;

use crate::api::FirewallApi;
use crate::connection::Connection;
use crate::holders::{Holders, RecordStore};
use crate::snapshot::{Edit, Exposure, Snapshot};
use crate::{Error, FirewallTarget, Result, Rule};

#[derive(Clone, Default)]
pub(super) struct Memory(Arc<Mutex<Contents>>);

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "a test sets each by itself")]
pub(super) struct Contents {
    /// Each is `[range, name]`.
    pub(super) rules: Vec<Json>,
    /// The names of the holders' records.
    pub(super) records: Vec<String>,
    pub(super) refuses_records: bool,
    pub(super) keeps_records: bool,
    pub(super) is_open: bool,
    pub(super) writes: usize,
    pub(super) fails_writes: bool,
}

impl Memory {
    pub(super) fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, range: &str, name: &str) {
        self.contents().rules.push(json!([range, name]));
    }

    pub(super) fn ranges(&self) -> Vec<String> {
        self.rules().into_iter().map(|rule| rule.range).collect()
    }

    pub(super) fn rules(&self) -> Vec<Rule> {
        let rule = |entry: &Json| Rule::new(&entry[0], &entry[1], entry);
        self.contents().rules.iter().map(rule).collect()
    }

    pub(super) fn connect(&self, target: &FirewallTarget) -> Connection {
        let adapter = Adapter {
            memory: self.clone(),
            has_labels: target.firewall.kind().has_labels,
        };
        Connection {
            target: target.clone(),
            api: Arc::new(adapter),
            remote: None,
            aws: None,
            holders: (!target.firewall.kind().has_labels)
                .then(|| Holders::new(&target.firewall, Box::new(self.clone())).into()),
            peers: Arc::default(),
        }
    }
}

impl RecordStore for Memory {
    fn list(&self) -> Result<Vec<String>> {
        Ok(self.contents().records.clone())
    }

    fn put(&self, name: &str) -> Result<()> {
        let mut contents = self.contents();
        if contents.refuses_records {
            return Err(Error::Failed("the test refuses records".into()));
        }
        contents.records.push(name.to_owned());
        Ok(())
    }

    fn delete(&self, name: &str) -> Result<()> {
        let mut contents = self.contents();
        if contents.keeps_records {
            return Err(Error::Failed("the test keeps records".into()));
        }
        contents.records.retain(|other| other != name);
        Ok(())
    }
}

struct Adapter {
    memory: Memory,
    has_labels: bool,
}

impl FirewallApi for Adapter {
    fn read(&self) -> Result<Snapshot> {
        let is_open = self.memory.contents().is_open;
        Ok(Snapshot {
            exposure: if is_open {
                Exposure::Open
            } else {
                Exposure::AllowList
            },
            rules: self.memory.rules(),
            busy: None,
            resource: Json::Null,
        })
    }

    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let mut contents = self.memory.contents();
        if contents.fails_writes {
            return Err(Error::UpdateFailed("the test refuses writes".into()));
        }
        let list = edit.applied_to(snapshot, |ip, label| {
            json!([
                format!("{ip}/32"),
                self.has_labels.then(|| label.to_string())
            ])
        });
        contents.rules = list.as_array().cloned().unwrap_or_default();
        contents.writes += 1;
        Ok(None)
    }

    fn probe(&self, _: &Snapshot) -> ProbeResult {
        ProbeResult::Allowed
    }
}
