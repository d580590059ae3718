//! The leases on disk: `ID.jsonl` for each, in which the last whole line counts.
//!
//! A line is only ever appended, so a torn write leaves the line before it in force. The process
//! that owns a lease holds a lock on its file, which the system drops however that process ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;

use crate::record::VERSION;
use crate::{Error, FirewallRef, FirewallTarget, Job, Record, Result};

/// A year of renewals is far smaller.
const SIZE_LIMIT: u64 = 64 << 20;
/// How long a closed lease is kept, so that closing it again is not an error.
const RETENTION: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The folder of leases.
#[derive(Clone, Debug)]
pub struct Journal(PathBuf);

/// A lease as the journal shows it to any process.
#[derive(Clone, Debug)]
pub struct StoredLease {
    /// Its latest record.
    pub record: Record,
    /// What holds it.
    pub status: Status,
}

impl StoredLease {
    /// Whether a run or its time to live keeps it open.
    pub(crate) fn is_active(&self) -> bool {
        matches!(self.status, Status::Running | Status::Timed)
    }
}

/// What keeps a lease open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// A run, or its command.
    Running,
    /// A process that is closing it.
    Closing,
    /// Its time to live.
    Timed,
    /// Nothing, and it has not been closed.
    Overdue,
    /// It is over.
    Closed,
}

impl Status {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Closing => "closing",
            Self::Timed => "timed",
            Self::Overdue => "overdue",
            Self::Closed => "closed",
        }
    }

    /// The status of a lease that no process owns.
    pub(crate) fn of(record: &Record) -> Self {
        if record.is_closed {
            Self::Closed
        } else if record.child.as_ref().is_some_and(Job::is_alive) {
            Self::Running
        } else if record.is_timed && !record.is_closing && record.until > Timestamp::now() {
            Self::Timed
        } else if record.files.is_empty()
            && record.firewalls.iter().all(|entry| entry.claims.is_empty())
        {
            // As when a run is killed before its watchdog has started.
            Self::Closed
        } else {
            Self::Overdue
        }
    }
}

impl Journal {
    /// The journal in tflatch's state folder. Nothing is created before the first lease.
    pub fn of_this_machine() -> Result<Self> {
        let folder =
            tflatch_os::state_folder().map_err(|error| Error::Failed(error.to_string()))?;
        Ok(Self::in_state_folder(&folder))
    }

    pub(crate) fn in_state_folder(folder: &Path) -> Self {
        Self(folder.join("leases"))
    }

    /// Every lease that is not closed, oldest first, and each file that cannot be read.
    pub fn open_leases(&self) -> (Vec<StoredLease>, Vec<Error>) {
        let (mut leases, errors) = self.all_leases();
        leases.retain(|found| found.status != Status::Closed);
        (leases, errors)
    }

    /// Whether an apply has made the configuration list this IP address since a lease began.
    pub(crate) fn was_declared(
        &self,
        target: &FirewallTarget,
        ip: Ipv4Addr,
        since: Timestamp,
    ) -> bool {
        let records = self.all_leases().0.into_iter().map(|found| found.record);
        let mut declared = records
            .filter(|record| record.ip == ip)
            .flat_map(|record| record.declared);
        declared.any(|(other, time)| other.is(target) && time >= since)
    }

    fn all_leases(&self) -> (Vec<StoredLease>, Vec<Error>) {
        let (mut leases, mut errors) = (Vec::new(), Vec::new());
        let files = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return (leases, errors),
            Err(error) => return (leases, vec![Error::journal(&self.0)(error)]),
            Ok(files) => files.flatten().map(|file| file.path()),
        };
        for path in files.filter(|path| path.extension().is_some_and(|end| end == "jsonl")) {
            match inspect(&path) {
                Ok(Some(found))
                    if found.status == Status::Closed
                        && found.record.until.duration_until(Timestamp::now()) > RETENTION =>
                {
                    let _ = fs::remove_file(path);
                }
                Ok(found) => leases.extend(found),
                Err(error) => errors.push(error),
            }
        }
        leases.sort_by_key(|found| found.record.opened);
        (leases, errors)
    }

    /// One lease, closed or not.
    pub(crate) fn find(&self, id: &str) -> Result<StoredLease> {
        let is_id = id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = if is_id {
            inspect(&self.path(id))?
        } else {
            None
        };
        found.ok_or_else(|| {
            Error::Failed(format!(
                "there is no lease {id:?} in {}; `tflatch lease list` shows those of this machine, and `tflatch lease audit` finds another's rules",
                self.0.display()
            ))
        })
    }

    /// The holder of a claim on this IP address, among the open leases that `counts` accepts.
    pub(crate) fn holder_of(
        &self,
        target: &FirewallTarget,
        ip: Ipv4Addr,
        counts: impl Fn(&StoredLease) -> bool,
    ) -> Option<String> {
        let leases = self.open_leases().0;
        let claims = leases.iter().filter(|lease| counts(lease));
        let mut claims = claims.flat_map(|lease| lease.record.claims_on(target));
        Some(claims.find(|claim| claim.ip == ip)?.holder.clone())
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.path(id).exists()
    }

    /// Deletes a closed lease at once.
    pub(crate) fn forget(&self, id: &str) {
        let _ = fs::remove_file(self.path(id));
    }

    /// Where a lease's watchdog says what it did.
    pub(crate) fn log_path(&self) -> PathBuf {
        self.0.join("watchdog.log")
    }

    fn path(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.jsonl"))
    }

    fn make_folder(&self) -> io::Result<()> {
        tflatch_os::make_private_folder(&self.0)
    }

    /// Starts a lease's file. It has its lock and its first line before it has its name.
    pub(crate) fn create(&self, record: Record) -> Result<JournalFile> {
        let path = self.path(&record.id);
        let draft = path.with_extension("new");
        let attempt = || {
            self.make_folder()?;
            let file = File::options()
                .read(true)
                .write(true)
                .create_new(true)
                .open(&draft)?;
            file.lock()?;
            let mut owned = JournalFile {
                file,
                path: path.clone(),
                record,
                last_line: 0..0,
            };
            owned.append(&owned.record.clone())?;
            fs::rename(&draft, &path)?;
            tflatch_os::sync_folder(&self.0)?;
            Ok(owned)
        };
        attempt()
            .map_err(Error::journal(&path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    /// Takes a lease over, unless another process owns it.
    pub(crate) fn take(&self, id: &str) -> Result<Option<JournalFile>> {
        let path = self.path(id);
        let file = File::options()
            .read(true)
            .write(true)
            .open(&path)
            .map_err(Error::journal(&path))?;
        // A process that only reads holds the lock for an instant.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => {
                    let (record, last_line) = read(&file, &path)?;
                    return Ok(Some(JournalFile {
                        file,
                        path,
                        record,
                        last_line,
                    }));
                }
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(error)) => return Err(Error::journal(&path)(error)),
            }
        }
        Ok(None)
    }

    /// One attempt to become the only process of this journal that edits a firewall.
    pub(crate) fn lock(&self, firewall: &FirewallRef) -> Result<File> {
        let path = self.0.join(format!(
            "{}-{}.lock",
            firewall.kind().name,
            firewall.name().to_lowercase()
        ));
        let file = self
            .make_folder()
            .and_then(|()| File::create(&path))
            .map_err(Error::journal(&path))?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => {
                Err(Error::busy("another run on this machine is editing it"))
            }
            Err(TryLockError::Error(error)) => Err(Error::journal(&path)(error)),
        }
    }
}

fn inspect(path: &Path) -> Result<Option<StoredLease>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.map_err(Error::journal(path))?,
    };
    let is_owned = matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    let (record, _) = read(&file, path)?;
    let status = match Status::of(&record) {
        _ if record.is_closed => Status::Closed,
        _ if is_owned && record.is_closing => Status::Closing,
        _ if is_owned => Status::Running,
        unowned => unowned,
    };
    Ok(Some(StoredLease { record, status }))
}

/// The last whole record, and the bytes from its start to the end of the file.
fn read(file: &File, path: &Path) -> Result<(Record, std::ops::Range<u64>)> {
    let mut bytes = Vec::new();
    file.take(SIZE_LIMIT)
        .read_to_end(&mut bytes)
        .map_err(Error::journal(path))?;
    let problem = |what: &str| Error::Failed(format!("{} {what}", path.display()));
    if bytes.len() as u64 == SIZE_LIMIT {
        return Err(problem(
            "is over 64 MB, so it cannot be a lease; move it away",
        ));
    }
    let mut start = bytes.len();
    for line in bytes.split_inclusive(|&byte| byte == b'\n').rev() {
        start -= line.len();
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let json: Json = serde_json::from_slice(line).unwrap_or_default();
        if json["version"]
            .as_u64()
            .is_some_and(|version| version > VERSION.into())
        {
            return Err(problem(
                "was written by a newer tflatch; use that one to close it",
            ));
        }
        if let Ok(record) = serde_json::from_value(json) {
            return Ok((record, start as u64..bytes.len() as u64));
        }
    }
    Err(problem(
        "holds no whole record; look for its rule with `tflatch lease audit`, then delete the file",
    ))
}

/// A lease's file, owned by this process.
pub(crate) struct JournalFile {
    file: File,
    path: PathBuf,
    record: Record,
    last_line: std::ops::Range<u64>,
}

impl JournalFile {
    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    /// Returns once the change is on the disk. After a failure the record is as it was.
    pub(crate) fn update(&mut self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = self.record.clone();
        change(&mut record);
        if record != self.record {
            let written = self
                .append(&record)
                .or_else(|error| self.overwrite(&record).ok_or(error));
            written.map_err(Error::journal(&self.path))?;
            self.record = record;
        }
        Ok(())
    }

    /// The line break comes first, so that a torn line before it cannot spoil this one.
    fn append(&mut self, record: &Record) -> io::Result<()> {
        let end = self.last_line.end;
        let gap = if end == 0 { "" } else { "\n" };
        let text = format!("{gap}{}", serde_json::to_string(record)?);
        let written = self.write_at(end, text.as_bytes());
        written.inspect_err(|_| drop(self.file.set_len(end)))?;
        self.last_line = end + gap.len() as u64..end + text.len() as u64;
        Ok(())
    }

    /// On a full disk. Each step of closing makes a record shorter, so it fits over the last.
    fn overwrite(&self, record: &Record) -> Option<()> {
        let room = usize::try_from(self.last_line.end - self.last_line.start).ok()?;
        let mut line = serde_json::to_vec(record)
            .ok()
            .filter(|line| line.len() <= room)?;
        line.resize(room, b' ');
        self.write_at(self.last_line.start, &line).ok()
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(bytes)?;
        file.sync_all()
    }
}

#[cfg(test)]
mod tests;
