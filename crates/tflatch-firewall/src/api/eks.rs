//! EKS, which has no `ETag` and takes minutes over an update.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::json;
use tflatch_auth::management::ProbeResult;
use tflatch_http::Request;

use super::eks_history::{Access, History, Overwritten};
use super::remote::{Remote, escaped};
use super::{FirewallApi, RUN_INSIDE, busy_in, entries, lock, text};
use crate::holders::Holders;
use crate::ip::single_ip;
use crate::retry::Retry;
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{Error, Result};

/// With the last write, until it is known to have overwritten nothing.
pub(super) struct Eks(pub(super) Remote, pub(super) Mutex<Option<Write>>);

/// A write, and what it was based on.
#[derive(Clone)]
pub(super) struct Write {
    update: String,
    read: Access,
    history: History,
}

impl Eks {
    fn path(&self) -> String {
        format!("/clusters/{}", escaped(self.0.firewall.id()))
    }

    /// Replaces what was read, and returns the update's path.
    fn replace(&self, read: Access, wanted: &Access) -> Result<String> {
        let history = History::read(&self.0, &self.path());
        // Only a read that follows the history leaves no gap in which an edit is seen by neither.
        if history.is_some() {
            let again = self.read().map_err(|error| match error {
                Error::Busy { why, .. } => Error::not_yet(why),
                other => other,
            })?;
            if Access::of(&again) != read {
                return Err(Error::not_yet("someone else has edited the list"));
            }
        }
        let token = format!("tflatch-{:032x}", fastrand::u128(..));
        let body = json!({ "resourcesVpcConfig": wanted.request(), "clientRequestToken": token });
        let call = Request::post(format!("{}/update-config", self.path())).json(&body);
        let update = text(&self.0.send(&call)?.json_or_null()["update"]["id"]).to_owned();
        let path = format!("{}/updates/{update}", self.path());
        *lock(&self.1) = history.map(|history| Write {
            update,
            read,
            history,
        });
        Ok(path)
    }

    /// The edit that someone else made between the last write and the read before it.
    fn overwritten(&self, holders: Option<&Holders>) -> Option<Overwritten> {
        let write = lock(&self.1).clone()?;
        let mut theirs = write
            .history
            .last_before(&self.0, &write.update, &write.read)?;
        // Another lease restores its own rule. It may have closed since, and then the rule would stay.
        let is_leased = |range: &str| single_ip(range).and_then(|ip| holders?.label(ip)).is_some();
        theirs
            .ranges
            .retain(|range| write.read.ranges.contains(range) || !is_leased(range));
        Overwritten::between(&write.read, &theirs)
    }

    fn put_back(&self, edit: &Overwritten, holders: Option<&Holders>, retry: &Retry) -> Result<()> {
        let update = retry.run(|| {
            let snapshot = self.read()?;
            if let Some(why) = snapshot.busy {
                return Err(Error::busy(why));
            }
            let read = Access::of(&snapshot);
            let wanted = edit.applied_to(&read);
            if wanted == read {
                *lock(&self.1) = None;
                return Ok(None);
            } else if wanted.ranges.is_empty() {
                return Err(Error::Refused("an empty list is open to all".into()));
            }
            self.replace(read, &wanted).map(Some)
        })?;
        if let Some(holders) = holders {
            holders.refresh(retry);
        }
        update.map_or(Ok(()), |update| {
            self.0.wait_for(&update, self.status_delay(), retry)
        })
    }
}

impl FirewallApi for Eks {
    fn read(&self) -> Result<Snapshot> {
        let resource = self.0.read(&self.path(), "cluster")?["cluster"].take();
        let network = &resource["resourcesVpcConfig"];
        let rules: Vec<_> = entries(&network["publicAccessCidrs"])
            .map(Rule::bare)
            .collect();
        let exposure = if network["endpointPublicAccess"] == false {
            Exposure::Private("the public endpoint is off", RUN_INSIDE)
        } else if rules.is_empty() || rules.iter().any(|rule| rule.range == "0.0.0.0/0") {
            Exposure::Open
        } else {
            Exposure::AllowList
        };
        let busy = busy_in(&resource["status"], &["CREATING", "DELETING", "UPDATING"]);
        Ok(Snapshot {
            exposure,
            rules,
            busy,
            resource,
        })
    }

    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let read = Access::of(snapshot);
        let list = edit.applied_to(snapshot, |ip, _| format!("{ip}/32").into());
        let wanted = read.with_ranges(&list);
        self.replace(read, &wanted).map(Some)
    }

    /// Putting an edit back is a write like any other, and may overwrite the next one.
    fn after_update(&self, retry: &Retry, holders: Option<&Holders>) -> Result<()> {
        while let Some(edit) = self.overwritten(holders) {
            let lost = format!(
                "the update overwrote an edit that someone else made at the same moment ({edit})"
            );
            match self.put_back(&edit, holders, retry) {
                Ok(()) => retry.warn(&format!("{lost}, so that edit was made again")),
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => {
                    *lock(&self.1) = None;
                    return Err(Error::Failed(format!(
                        "{lost}; make that edit again, which tflatch could not: {error}"
                    )));
                }
            }
        }
        *lock(&self.1) = None;
        Ok(())
    }

    fn accepts_stale_writes(&self) -> bool {
        true
    }

    fn probe(&self, snapshot: &Snapshot) -> ProbeResult {
        self.0.probe_cluster(&snapshot.resource["endpoint"])
    }

    /// EKS may go on saying `ACTIVE` after it has begun an update.
    fn status_delay(&self) -> Duration {
        Duration::from_secs(15)
    }
}
