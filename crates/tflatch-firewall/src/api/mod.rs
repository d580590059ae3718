//! One adapter for each service, which reads and edits its firewall through the cloud's API.

mod aks;
mod azure_acl;
mod azure_database;
mod cloud_sql;
mod eks;
mod eks_history;
mod gke;
mod records;
mod refusal;
mod remote;
mod security_group;
mod update;

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value as Json;
use tflatch_auth::management::ProbeResult;
use tflatch_catalog::LeaseApi;

pub(crate) use azure_acl::find_by_name;
pub(crate) use records::record_store;
pub(crate) use remote::Remote;

use crate::holders::Holders;
use crate::retry::Retry;
use crate::snapshot::{Edit, Snapshot};
use crate::{AccessStatus, Result};

/// How long a write whose sender died may still be on its way.
pub(crate) const WRITE_DELAY: Duration = Duration::from_secs(2);

const USE_A_TUNNEL: &str = "go through a pod that the network allows, with `tflatch run --tunnel`";
const RUN_INSIDE: &str = "run from inside the cluster's network";

/// One firewall's API. Each call is one attempt, and [`crate::Error::Busy`] asks for another.
pub(crate) trait FirewallApi: Send + Sync {
    fn read(&self) -> Result<Snapshot>;

    /// Makes an edit to what was read. Where that takes time, it returns the update's path.
    fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>>;

    /// Looks for what else the last write changed, once its update has ended.
    fn after_update(&self, _: &Retry, _: Option<&Holders>) -> Result<()> {
        Ok(())
    }

    /// The status of an IP address that is not on the list, if it must not be added.
    fn instead_of_a_rule(&self, _: &Snapshot, _: Ipv4Addr) -> Option<AccessStatus> {
        None
    }

    /// Tries to connect as a provider would.
    fn probe(&self, snapshot: &Snapshot) -> ProbeResult;

    /// Whether a write that was made from an outdated read takes effect all the same.
    fn accepts_stale_writes(&self) -> bool {
        false
    }

    /// How long after a write a read may show neither the change nor an update under way.
    fn status_delay(&self) -> Duration {
        WRITE_DELAY
    }

    /// A sentence on why a listed IP address may be blocked, if this service has its own reason.
    fn why_still_blocked(&self, _: &Snapshot) -> Option<String> {
        None
    }
}

pub(crate) fn adapter(remote: Remote) -> Arc<dyn FirewallApi> {
    match remote.firewall.kind().api {
        LeaseApi::AzureStorage | LeaseApi::AzureKeyVault => Arc::new(azure_acl::AzureAcl(remote)),
        LeaseApi::AzureSql | LeaseApi::AzurePostgresql => {
            Arc::new(azure_database::AzureDatabase(remote))
        }
        LeaseApi::Aks => Arc::new(aks::Aks(remote, Mutex::default())),
        LeaseApi::Eks => Arc::new(eks::Eks(remote, Mutex::default())),
        LeaseApi::Gke => Arc::new(gke::Gke(remote)),
        LeaseApi::CloudSql => Arc::new(cloud_sql::CloudSql(remote)),
        LeaseApi::SecurityGroup => Arc::new(security_group::SecurityGroup(remote)),
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn entries(list: &Json) -> impl Iterator<Item = &Json> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

/// Azure is not consistent about the case of its own enumerations.
fn equals(value: &Json, word: &str) -> bool {
    text(value).eq_ignore_ascii_case(word)
}

/// The resource's state, if it is one of those in which an update is under way.
fn busy_in(state: &Json, states: &[&str]) -> Option<String> {
    let is_busy = states.iter().any(|busy| equals(state, busy));
    is_busy.then(|| format!("an update is under way ({})", text(state)))
}

/// A copy of an object with one field set.
fn with(object: &Json, field: &str, value: Json) -> Json {
    let mut fields = object.as_object().cloned().unwrap_or_default();
    fields.insert(field.to_owned(), value);
    fields.into()
}

/// A copy of an object without the fields at these dotted paths. `*` is every element or field.
fn without(object: &Json, paths: &[&str]) -> Json {
    fn remove(value: &mut Json, path: &str) {
        match (value, path.split_once('.')) {
            (Json::Array(all), Some(("*", rest))) => {
                for one in all {
                    remove(one, rest);
                }
            }
            (Json::Object(all), Some(("*", rest))) => {
                for one in all.values_mut() {
                    remove(one, rest);
                }
            }
            (Json::Object(fields), Some((name, rest))) => {
                if let Some(field) = fields.get_mut(name) {
                    remove(field, rest);
                }
            }
            (Json::Object(fields), None) => drop(fields.remove(path)),
            _ => {}
        }
    }
    let mut copy = object.clone();
    for path in paths {
        remove(&mut copy, path);
    }
    copy
}
