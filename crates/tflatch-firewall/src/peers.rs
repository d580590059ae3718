//! What one connection learns of other machines' leases, and how it waits out their writes.

use std::net::Ipv4Addr;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::connection::Connection;
use crate::ip::single_ip;
use crate::retry::Retry;
use crate::snapshot::{Exposure, Snapshot};
use crate::{Error, Result, Rule};

/// The least time that another machine's write is given to arrive.
const SHORTEST_QUIET: Duration = Duration::from_secs(3);
const LONGEST_QUIET: Duration = Duration::from_secs(20);
const BETWEEN_READS: Duration = Duration::from_millis(400);
/// On a list that is never quiet, a rule counts as settled after this many periods.
const MOST_PERIODS: u32 = 4;
const MOST_RESTORATIONS: u32 = 3;

/// What the reads of one firewall have shown so far.
#[derive(Default)]
pub(crate) struct Peers {
    /// The holders that this process writes for.
    pub(crate) own: Vec<String>,
    /// The longest that the cloud has taken to answer a write.
    pub(crate) slowest_write: Duration,
    /// The ranges at the last listing of holders.
    labelled: Option<Vec<String>>,
    /// The ranges that every read has shown.
    constant: Option<Vec<String>>,
    /// One rule for each IP address that has been seen under a lease.
    leased: Vec<Rule>,
    /// Whether the list changed while this process waited for it to be quiet.
    has_moved: bool,
}

/// Tells a machine that keeps adding a rule again, because it has the same IP address and no record
/// of its lease, from a stale write. That brings its own change along, and is not repeated.
#[derive(Default)]
pub(crate) struct Restorations {
    /// The list from which the rule was last removed, and whether a read has shown it gone since.
    before: Option<(Vec<String>, bool)>,
    in_a_row: u32,
}

impl Restorations {
    pub(crate) fn note_removed(&mut self) {
        if let Some((_, was_gone)) = &mut self.before {
            *was_gone = true;
        }
    }

    /// Call it with each list that the rule is about to be removed from.
    pub(crate) fn are_deliberate(&mut self, snapshot: &Snapshot) -> bool {
        let now = ranges(snapshot);
        match self.before.replace((now.clone(), false)) {
            Some((before, true)) if before == now => self.in_a_row += 1,
            Some((before, false)) if before == now => {}
            _ => self.in_a_row = 0,
        }
        self.in_a_row >= MOST_RESTORATIONS
    }
}

impl Connection {
    pub(crate) fn peers(&self) -> MutexGuard<'_, Peers> {
        self.peers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads the firewall, and labels each unlabelled rule from its holders' records. They are
    /// listed again if the list has changed, or if they must be `fresh`.
    pub(crate) fn read_with_holders(&self, fresh: bool, retry: &Retry) -> Result<Snapshot> {
        let mut snapshot = self.read()?;
        let is_used = snapshot.exposure == Exposure::AllowList || !snapshot.rules.is_empty();
        if let Some(holders) = self.holders.as_ref().filter(|_| is_used) {
            let listed = ranges(&snapshot);
            if fresh || self.peers().labelled.as_ref() != Some(&listed) {
                holders.refresh(retry);
                // A rule whose lease closed between the two calls would look as if added by hand.
                let mut single = snapshot.rules.iter().filter_map(Rule::ip);
                if single.any(|ip| holders.label(ip).is_none()) {
                    snapshot = self.read()?;
                    if ranges(&snapshot) != listed {
                        return Err(Error::busy("another machine is editing the list"));
                    }
                }
                self.peers().labelled = Some(listed);
            }
            for rule in &mut snapshot.rules {
                rule.name = rule
                    .ip()
                    .and_then(|ip| Some(holders.label(ip)?.to_string()));
            }
        }
        self.remember(&snapshot);
        Ok(snapshot)
    }

    fn remember(&self, snapshot: &Snapshot) {
        let (mut peers, listed) = (self.peers(), ranges(snapshot));
        let constant = peers.constant.get_or_insert_with(|| listed.clone());
        constant.retain(|range| listed.contains(range));
        for rule in snapshot.rules.iter().filter(|rule| rule.label().is_some()) {
            if peers.leased.iter().all(|seen| seen.range != rule.range) {
                peers.leased.push(rule.clone());
            }
        }
    }

    /// Every leased rule that a read has shown.
    pub(crate) fn leases_seen(&self) -> Vec<Rule> {
        self.peers().leased.clone()
    }

    /// Whether every read so far has shown a rule for this IP address.
    pub(crate) fn has_always_listed(&self, ip: Ipv4Addr) -> bool {
        let peers = self.peers();
        peers
            .constant
            .iter()
            .flatten()
            .any(|range| single_ip(range) == Some(ip))
    }

    /// Whether another machine is known to use the firewall.
    pub(crate) fn is_contended(&self) -> bool {
        let peers = self.peers();
        let is_other = |rule: &Rule| {
            rule.label().is_some_and(|label| {
                label
                    .holders()
                    .any(|id| peers.own.iter().all(|own| own != id))
            })
        };
        peers.has_moved
            || peers.leased.iter().any(is_other)
            || self
                .holders
                .as_ref()
                .is_some_and(|holders| holders.has_others(&peers.own))
    }

    /// Whether the cloud refuses the records by which machines would know of each other.
    pub(crate) fn lacks_records(&self) -> bool {
        self.holders
            .as_ref()
            .is_some_and(|holders| holders.refusal().is_some())
    }

    /// Where the cloud accepts a stale write, one that another machine has under way can undo an
    /// edit that a read has confirmed. Once the list has been as `snapshot` shows it for longer than
    /// a write takes, every later write starts from that list.
    ///
    /// It is [`Error::Busy`] if one of the rules that `matters` picks comes or goes.
    pub(crate) fn wait_until_quiet(
        &self,
        snapshot: &Snapshot,
        matters: impl Fn(&Rule) -> bool,
        retry: &Retry,
    ) -> Result<()> {
        if !self.api.accepts_stale_writes() {
            return Ok(());
        }
        let picked =
            |snapshot: &Snapshot| snapshot.rules.iter().filter(|rule| matters(rule)).count();
        let began = Instant::now();
        let (mut last, mut since) = (ranges(snapshot), began);
        // A machine that has no record by now will read the list as it is now.
        if let Some(holders) = &self.holders {
            holders.refresh(retry);
        }
        loop {
            let period = self.quiet_period();
            retry.pause(period.saturating_sub(since.elapsed()).min(BETWEEN_READS))?;
            let is_over = since.elapsed() >= period || began.elapsed() >= period * MOST_PERIODS;
            let now = self.read()?;
            if let Some(why) = now.busy {
                // The list may change when that update ends.
                return Err(Error::busy(why));
            } else if ranges(&now) != last {
                self.peers().has_moved = true;
                (last, since) = (ranges(&now), Instant::now());
                if picked(&now) != picked(snapshot) {
                    return Err(Error::busy("another machine is editing the list"));
                }
            } else if is_over {
                return Ok(());
            }
        }
    }

    fn quiet_period(&self) -> Duration {
        let write = self.peers().slowest_write;
        if self.is_contended() || self.lacks_records() {
            (write * 3).clamp(SHORTEST_QUIET, LONGEST_QUIET)
        } else {
            write.min(SHORTEST_QUIET)
        }
    }
}

fn ranges(snapshot: &Snapshot) -> Vec<String> {
    let mut ranges: Vec<_> = snapshot
        .rules
        .iter()
        .map(|rule| rule.range.clone())
        .collect();
    ranges.sort();
    ranges
}
