//! Who holds the rules of a firewall whose rules have no labels.
//!
//! Each holder keeps a record of its own beside the firewall, so no two machines edit one record. A
//! record is only a name: `tflatch-203.0.113.7-5f1c09ab-20260301T120000Z-89abcdef` has the IP
//! address, the lease, its end, and a checksum of the firewall's id. It is written before the rule
//! is added, and deleted after the rule is gone.

use std::net::Ipv4Addr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::strtime;

use crate::label::Label;
use crate::retry::Retry;
use crate::{Error, FirewallRef, Result};

const TIME: &str = "%Y%m%dT%H%M%SZ";
/// The end in a record which says that its holder is closing, whatever its other records say.
const CLOSING: Timestamp = Timestamp::UNIX_EPOCH;
/// The end in a record which says that its holder has no rule, where the others cannot be deleted.
const CLOSED: Timestamp = Timestamp::constant(1, 0);
/// A lease works without records, so it does not wait long for them.
const READ_LIMIT: Duration = Duration::from_secs(3);
/// Long enough for throttling, and for a deployment to finish, which Azure will not delete before.
const PATIENT_LIMIT: Duration = Duration::from_secs(30);

/// A set of names that is kept beside a firewall, and that Terraform does not manage.
pub(crate) trait RecordStore: Send + Sync {
    fn list(&self) -> Result<Vec<String>>;
    fn put(&self, name: &str) -> Result<()>;
    fn delete(&self, name: &str) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq)]
struct Holder {
    ip: Ipv4Addr,
    lease: String,
    until: Timestamp,
}

impl Holder {
    fn is(&self, ip: Ipv4Addr, lease: &str) -> bool {
        self.ip == ip && self.lease == lease
    }
}

/// The records of one firewall. The cloud may refuse them, which is never an error.
pub(crate) struct Holders {
    store: Box<dyn RecordStore>,
    checksum: String,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    listed: Vec<Holder>,
    /// What this process wrote, which a listing may not show yet.
    written: Vec<Holder>,
    /// Why the last listing failed.
    unlisted: Option<String>,
    /// Why the last write failed, and whether the next one would too.
    unwritten: Option<(String, bool)>,
}

impl Holders {
    pub(crate) fn new(firewall: &FirewallRef, store: Box<dyn RecordStore>) -> Self {
        let mut checksum = flate2::Crc::new();
        checksum.update(firewall.to_string().to_lowercase().as_bytes());
        Self {
            store,
            checksum: format!("{:08x}", checksum.sum()),
            known: Mutex::default(),
        }
    }

    /// Why other machines cannot be told of a lease, or this one of theirs.
    pub(crate) fn refusal(&self) -> Option<String> {
        let known = self.known();
        let unwritten = known.unwritten.as_ref().map(|(why, _)| why);
        unwritten.or(known.unlisted.as_ref()).cloned()
    }

    /// Lists the records again.
    pub(crate) fn refresh(&self, retry: &Retry) {
        // A failure forgets the other holders, and so may take their rule from them.
        let is_shared = self.known().listed.len() > 1;
        let limit = if is_shared { PATIENT_LIMIT } else { READ_LIMIT };
        let names = retry.within(limit).run(|| self.store.list());
        let mut known = self.known();
        known.listed = names
            .iter()
            .flatten()
            .filter_map(|name| self.parse(name))
            .collect();
        known.unlisted = names.err().map(|error| error.to_string());
    }

    /// What the rule for an IP address would be labelled, as of the last listing.
    pub(crate) fn label(&self, ip: Ipv4Addr) -> Option<Label> {
        let mut records = self.records();
        let closed: Vec<_> = records
            .iter()
            .filter(|record| record.until == CLOSED)
            .cloned()
            .collect();
        records.retain(|record| {
            record.ip == ip && !closed.iter().any(|other| other.is(ip, &record.lease))
        });
        records.sort_by_key(|record| (record.lease.clone(), record.until));
        let ends = records
            .chunk_by(|a, b| a.lease == b.lease)
            .filter_map(|own| {
                let closing = own.iter().find(|record| record.until == CLOSING);
                let decisive = closing.or(own.last())?;
                Some((decisive.lease.clone(), decisive.until))
            });
        (!records.is_empty()).then(|| ends.collect())
    }

    /// Whether a holder that this process does not write for may be editing the firewall.
    pub(crate) fn has_others(&self, own: &[String]) -> bool {
        let now = Timestamp::now();
        self.known().listed.iter().any(|record| {
            !own.contains(&record.lease) && (record.until > now || record.until == CLOSING)
        })
    }

    /// Records a holder until `end`, unless its record lasts until `needed`. Returns whether it wrote.
    pub(crate) fn hold(
        &self,
        (ip, lease): (Ipv4Addr, &str),
        [needed, end]: [Timestamp; 2],
        retry: &Retry,
    ) -> bool {
        let lasts = || self.label(ip).and_then(|label| label.end_of(lease)) >= Some(needed);
        if lasts() || matches!(self.known().unwritten, Some((_, true))) {
            return false;
        }
        // Another process of this machine may have renewed it.
        self.refresh(retry);
        let is_written = !lasts() && self.put(ip, lease, end, retry);
        if is_written {
            self.delete(|old| old.is(ip, lease) && old.until != end, retry);
        }
        is_written
    }

    /// Tells the other holders of a rule not to leave it to this one. Returns whether that worked.
    pub(crate) fn mark_closing(&self, ip: Ipv4Addr, lease: &str, retry: &Retry) -> bool {
        self.put(ip, lease, CLOSING, retry)
    }

    /// Deletes a holder's records.
    pub(crate) fn release(&self, ip: Ipv4Addr, lease: &str, retry: &Retry) {
        let is_own = |record: &Holder| record.is(ip, lease);
        let is_marked = || {
            self.records()
                .iter()
                .any(|record| is_own(record) && record.until == CLOSED)
        };
        if !self.delete(is_own, retry) && !is_marked() {
            // Or a rule that someone adds for this IP address later would pass for an expired lease.
            self.put(ip, lease, CLOSED, retry);
        }
    }

    /// Deletes the records of holders that were over when `read` was, once their rules are gone.
    pub(crate) fn delete_lapsed(
        &self,
        read: Timestamp,
        is_spared: impl Fn(Ipv4Addr) -> bool,
        retry: &Retry,
    ) {
        let has_lapsed = |record: &Holder| {
            let end = self
                .label(record.ip)
                .and_then(|label| label.end_of(&record.lease));
            end.is_none_or(|end| end < read) && !is_spared(record.ip)
        };
        self.delete(has_lapsed, retry);
    }

    fn put(&self, ip: Ipv4Addr, lease: &str, until: Timestamp, retry: &Retry) -> bool {
        let record = Holder {
            ip,
            lease: lease.to_owned(),
            until,
        };
        let name = self.name(&record);
        let outcome = retry.within(READ_LIMIT).run(|| self.store.put(&name));
        let mut known = self.known();
        known.written.extend(outcome.is_ok().then_some(record));
        let failure = |error: Error| {
            (
                error.to_string(),
                !matches!(error, Error::Busy { .. } | Error::Interrupted),
            )
        };
        known.unwritten = outcome.err().map(failure);
        known.unwritten.is_none()
    }

    /// Returns whether all that `is_unwanted` picks are gone.
    fn delete(&self, is_unwanted: impl Fn(&Holder) -> bool, retry: &Retry) -> bool {
        let mut unwanted = self.records();
        unwanted.retain(is_unwanted);
        // The records that overrule the others go last, or those would count again.
        unwanted.sort_by_key(|record| (record.until == CLOSED, record.until == CLOSING));
        unwanted.iter().all(|record| {
            let name = self.name(record);
            let outcome = retry.within(PATIENT_LIMIT).run(|| self.store.delete(&name));
            let is_gone = matches!(outcome, Ok(()) | Err(Error::Gone(_)));
            let Known {
                listed,
                written,
                unwritten,
                ..
            } = &mut *self.known();
            if let Err(error @ Error::Cloud(_)) = outcome {
                // Records that cannot be deleted would pile up.
                *unwritten = Some((error.to_string(), true));
            }
            for records in [listed, written] {
                records.retain(|other| !is_gone || other != record);
            }
            is_gone
        })
    }

    fn records(&self) -> Vec<Holder> {
        let known = self.known();
        let unlisted = known
            .written
            .iter()
            .filter(|own| !known.listed.contains(own));
        known.listed.iter().chain(unlisted).cloned().collect()
    }

    fn name(&self, Holder { ip, lease, until }: &Holder) -> String {
        format!(
            "tflatch-{ip}-{lease}-{}-{}",
            until.strftime(TIME),
            self.checksum
        )
    }

    fn parse(&self, name: &str) -> Option<Holder> {
        let ["tflatch", ip, lease, until, checksum] = name.split('-').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let until = strtime::parse(TIME, until).ok()?.to_datetime().ok()?;
        let record = Holder {
            ip: ip.parse().ok()?,
            lease: lease.to_owned(),
            until: jiff::tz::Offset::UTC.to_timestamp(until).ok()?,
        };
        let is_id = lease.bytes().all(|byte| byte.is_ascii_hexdigit());
        (is_id && checksum == self.checksum).then_some(record)
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
