//! A file for each relay that may exist, so that one whose tflatch was killed can be found.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::manifest::{is_job_name, is_namespace};
use crate::{Cause, Error, Result};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 1 << 20;
const DAMAGED_HELP: &str =
    "look for its relay with `kubectl get jobs -A -l tflatch-relay`, then delete the file";
/// How long after its deadline a cluster has surely removed a Job.
const REMOVAL_DELAY: SignedDuration = SignedDuration::from_mins(2);

/// How the cluster was found, which is how to find it again. It holds no credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum ClusterSource {
    /// A context of a kubeconfig.
    Kubeconfig {
        /// The files, as absolute paths.
        files: Vec<PathBuf>,
        /// The context.
        context: String,
    },
    /// A provider of a root module.
    Provider {
        /// The root's folder, as an absolute path.
        folder: PathBuf,
        /// The provider's address.
        provider: String,
    },
    /// The service account of the pod that tflatch ran in.
    Pod,
}

/// One relay.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// The name of its Job.
    pub job: String,
    /// The Job's namespace.
    pub namespace: String,
    /// The API server's URL.
    pub server: String,
    /// How that server was found.
    pub(crate) source: ClusterSource,
    /// The process that started it.
    pub pid: u32,
    /// When the cluster ends it, in whole seconds.
    pub deadline: Timestamp,
}

/// What is known of a relay without asking its cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "kebab-case")]
pub enum RelayStatus {
    /// The tflatch that started it is still running.
    InUse,
    /// That tflatch has exited, and the Job may still exist.
    Abandoned,
    /// That tflatch has exited, and the deadline is long past.
    Expired,
}

/// The folder of records.
#[derive(Clone, Debug)]
pub struct Records {
    folder: PathBuf,
}

impl Record {
    pub(crate) fn new(
        job: &str,
        namespace: &str,
        server: String,
        source: ClusterSource,
        deadline: Timestamp,
    ) -> Self {
        Self {
            version: VERSION,
            job: job.to_owned(),
            namespace: namespace.to_owned(),
            server,
            source,
            pid: std::process::id(),
            deadline: Timestamp::from_second(deadline.as_second()).unwrap_or(deadline),
        }
    }
}

impl Records {
    /// The records in tflatch's state folder, which need not exist yet.
    pub fn open() -> Result<Self> {
        let state =
            tflatch_os::state_folder().map_err(|error| Cause::Settings.error(error.to_string()))?;
        Ok(Self {
            folder: state.join("tunnels"),
        })
    }

    /// Every record, or why it cannot be read, in the order of their names.
    pub fn list(&self, now: Timestamp) -> Vec<Result<(Record, RelayStatus)>> {
        let entries = match fs::read_dir(&self.folder) {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Vec::new(),
            Err(error) => return vec![Err(failure("read", &self.folder, &error))],
        };
        let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
        files.sort();
        let found = files.iter().filter_map(|file| match read(file, now) {
            // Its tunnel has just closed.
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            read => {
                Some(read.map_err(|error| failure("read", file, &error).with_help(DAMAGED_HELP)))
            }
        });
        found.collect()
    }

    /// Deletes the record of a relay that is gone.
    pub(crate) fn forget(&self, job: &str) -> Result<()> {
        let file = self.file(job);
        match fs::remove_file(&file) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(failure("remove", &file, &error))
            }
            _ => Ok(()),
        }
    }

    /// The record appears whole and locked, or not at all. The lock marks it as in use, and lasts
    /// as long as the returned file.
    pub(crate) fn hold(&self, record: &Record) -> Result<File> {
        let write = || {
            fs::create_dir_all(&self.folder)?;
            let draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            serde_json::to_writer_pretty(&draft, record)?;
            draft.as_file().lock_shared()?;
            io::Result::Ok(draft.persist(self.file(&record.job))?)
        };
        write().map_err(|error| {
            failure("keep a record in", &self.folder, &error)
                .with_help("`tflatch lease list` will not show this relay; set TFLATCH_STATE_DIR")
        })
    }

    fn file(&self, job: &str) -> PathBuf {
        self.folder.join(format!("{job}.json"))
    }
}

fn read(path: &Path, now: Timestamp) -> io::Result<(Record, RelayStatus)> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    (&file).take(MAX_BYTES).read_to_end(&mut bytes)?;
    let json: serde_json::Value = serde_json::from_slice(&bytes)?;
    if json["version"].as_u64() > Some(VERSION.into()) {
        return Err(io::Error::other("a newer tflatch wrote it"));
    }
    let record: Record = serde_json::from_value(json)?;
    let is_relay = is_job_name(&record.job)
        && is_namespace(&record.namespace)
        && path.file_stem().is_some_and(|stem| *stem == *record.job);
    if !is_relay {
        return Err(io::Error::other("it does not name a relay"));
    }
    let status = match file.try_lock() {
        Err(TryLockError::WouldBlock) => RelayStatus::InUse,
        Err(TryLockError::Error(error)) => return Err(error),
        Ok(()) if now.duration_since(record.deadline) > REMOVAL_DELAY => RelayStatus::Expired,
        Ok(()) => RelayStatus::Abandoned,
    };
    Ok((record, status))
}

fn failure(verb: &str, path: &Path, error: &io::Error) -> Error {
    Error::settings(
        format!("cannot {verb} {}: {error}", path.display()),
        "check its permissions, or set TFLATCH_STATE_DIR",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const JOB: &str = "tflatch-tunnel-0123456789";
    const DEADLINE: Timestamp = Timestamp::constant(1_000_000, 0);

    fn record() -> Record {
        Record::new(
            JOB,
            "ci",
            "https://api.test".into(),
            ClusterSource::Pod,
            DEADLINE + SignedDuration::from_millis(600),
        )
    }

    #[test]
    fn a_record_is_in_use_then_abandoned_then_expired() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records {
            folder: folder.path().join("tunnels"),
        };
        assert_eq!(records.list(DEADLINE), []);
        let held = records.hold(&record()).unwrap();
        let later = DEADLINE + SignedDuration::from_hours(1);
        assert_eq!(records.list(later), [Ok((record(), RelayStatus::InUse))]);
        drop(held);
        assert_eq!(
            records.list(DEADLINE),
            [Ok((record(), RelayStatus::Abandoned))]
        );
        assert_eq!(records.list(later), [Ok((record(), RelayStatus::Expired))]);
        records.forget(JOB).unwrap();
        assert_eq!(records.list(later), []);
    }

    #[test]
    fn a_record_that_is_not_ours_is_named_and_kept() {
        let folder = tempfile::tempdir().unwrap();
        let records = Records {
            folder: folder.path().into(),
        };
        let good = serde_json::to_string(&record()).unwrap();
        assert!(good.contains(r#""1970-01-12T13:46:40Z""#), "{good}");
        for (text, why) in [
            (
                good.replace(r#""version":1"#, r#""version":2"#),
                "a newer tflatch",
            ),
            (good.replace(JOB, "payroll"), "does not name a relay"),
            (
                good.replace(r#""ci""#, r#""../x""#),
                "does not name a relay",
            ),
            (good[..20].to_owned(), "EOF"),
        ] {
            fs::write(records.file(JOB), text).unwrap();
            let error = records.list(DEADLINE).remove(0).unwrap_err().to_string();
            assert!(error.contains(why) && error.contains(JOB), "{error}");
        }
    }
}
