//! The lease of one tflatch command, from finding its firewalls to closing it.

mod closing;
mod open;
mod owned_lists;
mod reach;
mod saved_plan;
mod self_block;

use std::cell::LazyCell;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use tflatch_access::Runner;
use tflatch_catalog::{AllowList, ListForm};

use crate::connection::Connection;
use crate::inventory::{Candidate, Inventory, Object};
use crate::lease::Lease;
use crate::overrides::Marker;
use crate::retry::RetryPolicy;
use crate::sweep::Sweep;
use crate::{
    Action, Applied, Event, FirewallTarget, Job, Journal, Leases, Record, Result, RootContext,
    Rule, Selector, Status, Watchdog,
};

/// How to lease.
pub struct Options<'a> {
    /// The IP address to allow. Without one, `ip_lookup` is asked when a firewall needs it.
    pub ip: Option<Ipv4Addr>,
    /// The URL of a service that answers with the caller's IP address.
    pub ip_lookup: &'a str,
    /// How long the lease lasts unless it is renewed.
    pub ttl: Duration,
    /// Report what would change, and change nothing.
    pub dry_run: bool,
    /// Go on where the run would be refused.
    pub force: bool,
    /// Whether a tunnel may reach what no lease can open.
    pub has_tunnel: bool,
    /// The addresses that the run leaves out.
    pub excluded: &'a [String],
    /// What `tflatch.toml` says of this machine.
    pub runner: Runner,
    /// The run of the script that makes this call, if one does.
    pub outer: Option<OuterRun>,
    /// Set once a signal has asked this process to end.
    pub stop: &'a AtomicBool,
}

/// A `tflatch run` of a script, as the script's own Terraform calls see it.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct OuterRun {
    /// Its lease on the firewalls that were named.
    pub lease: Option<String>,
}

/// Starts the watchdog of the lease that has this id.
type StartWatchdog<'a> = &'a dyn Fn(&str) -> Result<Watchdog>;

/// Opens firewalls under one lease, which begins only when some firewall needs it. Dropping a
/// session leaves its lease to the watchdog.
pub struct Session<'a> {
    leases: &'a Leases<'a>,
    options: Options<'a>,
    start_watchdog: StartWatchdog<'a>,
    lease: Option<Lease<'a>>,
    watchdog: Option<Arc<Watchdog>>,
    /// How much time a rule must have left to be shared as it is.
    needed: Duration,
    /// Whether this run has held rules before: in an earlier stage, or in an earlier call.
    is_continued: bool,
    found: Found,
}

/// What one preparation has found.
#[derive(Default)]
struct Found {
    /// Whether the user has asked for firewalls to be edited, here or with `lease open`.
    may_write: bool,
    has_saved_plan: bool,
    /// The firewalls that have been looked at.
    seen: Vec<FirewallTarget>,
    /// Those that could be read.
    connections: Vec<Connection>,
    /// Those on which this machine had a claim already.
    shared: Vec<FirewallTarget>,
    /// Those that allow everyone, with the ranges on the list that is not in force.
    open_to_all: Vec<(FirewallTarget, Vec<String>)>,
    /// The leased rules that the run depends on.
    leased: Vec<(FirewallTarget, Rule)>,
    /// The rules that allow this machine and are not leases.
    existing: Vec<(FirewallTarget, Rule)>,
    /// The rules of other active leases.
    other_runners: Vec<(FirewallTarget, Rule)>,
    /// The lists that Terraform may write a leased rule to.
    markers: Vec<Marker>,
}

impl<'a> Session<'a> {
    /// Touches nothing yet.
    pub fn new(
        leases: &'a Leases,
        options: Options<'a>,
        start_watchdog: StartWatchdog<'a>,
    ) -> Self {
        Self {
            leases,
            needed: options.ttl / 4,
            is_continued: options.outer.is_some(),
            options,
            start_watchdog,
            lease: None,
            watchdog: None,
            found: Found::default(),
        }
    }

    /// Opens a lease that outlives this process, until its time is up. A dry run returns none.
    pub fn open_timed(
        &mut self,
        root: &RootContext,
        selectors: &[Selector],
    ) -> Result<Option<Record>> {
        // Nothing will renew it.
        self.needed = self.options.ttl;
        self.open_selected(root, selectors)?;
        if self.owns_a_leased_list(root) {
            self.leases.emit(Event::Warning("this root module manages a leased allow-list, so a plain `terraform apply` would remove the rule and block itself; put `tflatch run --` in front of each plan and apply".into()));
        }
        if self.options.dry_run {
            return Ok(None);
        }
        // A later step expects an id, even if no firewall needed a rule.
        self.options.ip.get_or_insert(Ipv4Addr::UNSPECIFIED);
        let lease = self.lease()?;
        lease.update(|record| record.is_timed = true)?;
        Ok(Some(lease.record()))
    }

    /// Opens the firewalls for a call, and keeps Terraform from removing the rules. Call it again
    /// for each further call, or when more of the state can be read.
    pub fn prepare(&mut self, root: &RootContext, selectors: &[Selector]) -> Result<()> {
        self.open_for(root, selectors)?;
        match (root.call.action, &root.call.saved_plan) {
            (Action::Script, _) => return self.protect_from_unseen_calls(root),
            (action, _) if !action.may_plan() => return Ok(()),
            (_, None) => self.protect_rules(root, selectors.contains(&Selector::Auto))?,
            (_, Some(file)) => {
                self.found.has_saved_plan = true;
                self.refuse_self_block(root, &[])?;
                self.inherit_from_plan(root, file)?;
            }
        }
        let markers = self.all_markers();
        if root.call.action == Action::Apply && !markers.is_empty() && !self.options.dry_run {
            let policy = self.policy();
            let has_other_runner = |connection: &&Connection| {
                let mut others = self.found.other_runners.iter();
                connection.target.firewall.kind().has_labels
                    && others.any(|(target, _)| target.is(&connection.target))
            };
            let watched: Vec<_> = self
                .found
                .connections
                .iter()
                .filter(has_other_runner)
                .cloned()
                .collect();
            let lease = self.lease()?;
            lease.announce_inherited(policy);
            for connection in watched {
                lease.watch(connection);
            }
            self.watchdog
                .iter()
                .for_each(|watchdog| watchdog.note_markers(markers.clone()));
        }
        Ok(())
    }

    /// Opens the firewalls for a call, and no more.
    pub fn open_for(&mut self, root: &RootContext, selectors: &[Selector]) -> Result<()> {
        self.refuse_stale_overrides(root)?;
        if let Some(lease) = &self.lease {
            lease.remove_files()?;
            self.is_continued = true;
        }
        self.found = Found::default();
        self.found.may_write = !selectors.is_empty();
        if !selectors.is_empty() {
            self.open_selected(root, selectors)?;
        }
        if root.call.action.may_plan() || root.call.action == Action::Init {
            self.join_other_leases(root)?;
        }
        Ok(())
    }

    /// Runs `work` while a second thread renews the lease and restores any rule that is removed.
    pub fn renew_during<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.lease {
            Some(lease) => lease.renew_during(work),
            None => work(),
        }
    }

    /// Whether the user has asked for firewalls to be edited, here or with `lease open`.
    pub fn may_write(&self) -> bool {
        self.found.may_write
    }

    /// Whether Terraform would remove a leased rule if it ran in this root module with no override file.
    pub fn owns_a_leased_list(&self, root: &RootContext) -> bool {
        self.found.leased.iter().any(|(target, rule)| {
            let inventory = Inventory::without_backend(root);
            let owners = inventory.list_owners(target);
            let is_set = |(list, object, is_sure): &(&AllowList, Object, bool)| {
                *is_sure && !matches!(list.form, ListForm::Resources) && object.sets(list)
            };
            owners.iter().any(is_set) && !inventory.declared(target).includes(rule)
        })
    }

    /// Opens the firewalls again after an apply that has blocked this machine.
    pub fn reopen(&mut self, root: &RootContext, selectors: &[Selector]) -> Result<()> {
        let markers = self.all_markers();
        let opened = self.open_for(root, selectors);
        self.found.markers = markers;
        opened
    }

    /// Call this after an apply, with a `root` whose state has not been read since. It finds each
    /// list that Terraform has written a leased IP address to, so that closing removes that too.
    pub fn sweep(&mut self, root: &RootContext, applied: Applied) -> Result<()> {
        let mut markers = self.all_markers();
        let Some(lease) = self.lease.as_mut().filter(|_| !markers.is_empty()) else {
            return Ok(());
        };
        for marker in &mut markers {
            // Another runner's labelled rule that never left the list is still that runner's.
            let has_stayed = |target: &FirewallTarget| {
                target.firewall.kind().has_labels && lease.has_always_seen(target, marker.ip)
            };
            if marker.target.as_ref().is_some_and(has_stayed) {
                marker.is_written = Some(false);
            }
        }
        let swept = Sweep {
            leases: self.leases,
            root,
            markers: &markers,
            applied,
        }
        .run(lease);
        self.watchdog
            .iter()
            .for_each(|watchdog| watchdog.note_markers(Vec::new()));
        swept
    }

    /// Ends one call of a script. A rule that the next call may need stays, and the watchdog keeps
    /// it until the outer run ends.
    pub fn hand_over(self) -> Result<()> {
        let (Some(lease), Some(watchdog)) = (self.lease, self.watchdog) else {
            return Ok(());
        };
        let id = lease.record().id;
        if lease.close_unneeded(self.leases)? {
            drop(lease);
            if !watchdog.hold(self.options.ttl) {
                self.leases.close_unless_running(&id)?;
            }
        } else if lease.record().declared.is_empty() {
            // Nobody has its id, and a script may make thousands of calls.
            self.leases.journal.forget(&id);
        }
        Ok(())
    }

    /// Removes the lease's rules and override files, if it has begun.
    pub fn close(self) -> Result<()> {
        self.lease.map_or(Ok(()), |lease| lease.close(self.leases))
    }

    /// This machine's leases.
    pub fn leases(&self) -> &Leases<'_> {
        self.leases
    }

    /// The lease's id, if it has begun.
    pub fn lease_id(&self) -> Option<String> {
        Some(self.lease.as_ref()?.record().id)
    }

    /// The lease's watchdog, if it has begun.
    pub fn watchdog(&self) -> Option<Arc<Watchdog>> {
        self.watchdog.clone()
    }

    /// Records the command that runs under the lease, so that nobody closes it while that lives.
    pub fn record_child(&self, child: Job) {
        if let Some(lease) = &self.lease {
            // On a full disk the watchdog still knows of the child.
            let _ = lease.update(|record| record.child = Some(child));
        }
    }

    /// The lease, with its watchdog already running.
    fn lease(&mut self) -> Result<&mut Lease<'a>> {
        if let Some(lease) = self.lease.take() {
            return Ok(self.lease.insert(lease));
        }
        let lease = self.leases.begin(self.ip()?, self.options.ttl)?;
        let lease = self.lease.insert(lease);
        self.watchdog = Some((self.start_watchdog)(&lease.record().id)?.into());
        Ok(lease)
    }

    fn ip(&mut self) -> Result<Ipv4Addr> {
        let known = self.own_ip()?;
        Ok(*self.options.ip.insert(known))
    }

    /// A signal ends any wait under this policy.
    fn policy(&self) -> RetryPolicy<'a> {
        RetryPolicy {
            stop: Some(self.options.stop),
            ..self.leases.policy
        }
    }

    /// A lease from `lease open` or from the outer run must not expire during this call, nor be
    /// removed by it.
    fn join_other_leases(&mut self, root: &RootContext) -> Result<()> {
        let journal = &self.leases.journal;
        let outer = self
            .options
            .outer
            .as_ref()
            .and_then(|outer| journal.find(outer.lease.as_ref()?).ok());
        for record in outer
            .map(|outer| outer.record)
            .into_iter()
            .chain(timed_leases(journal))
        {
            self.found.may_write |= !record.is_timed;
            // Only the state may have a firewall's name, and the other lease has opened the backend.
            let inventory = LazyCell::new(|| match root.call.action {
                Action::Plan | Action::Apply => Inventory::of(root),
                _ => Inventory::without_backend(root),
            });
            let is_used = |target: &FirewallTarget| {
                was_opened_in(target, root)
                    || inventory.backend_in(&target.firewall).is_some()
                    || !inventory.showing(target).is_empty()
            };
            let entries = record.firewalls.into_iter();
            let candidates: Vec<_> = entries
                .filter(|entry| !entry.claims.is_empty() || !record.is_timed)
                .map(|entry| entry.target)
                .filter(is_used)
                .map(Candidate::optional)
                .collect();
            if !candidates.is_empty() && *self.options.ip.get_or_insert(record.ip) == record.ip {
                self.found.may_write = true;
                self.open(root, candidates)?;
            }
        }
        Ok(())
    }
}

/// Whether `lease open` holds a firewall open for this root module.
pub fn has_timed_lease(root: &RootContext) -> bool {
    Journal::of_this_machine().is_ok_and(|journal| {
        timed_leases(&journal)
            .flat_map(|record| record.firewalls)
            .any(|entry| was_opened_in(&entry.target, root))
    })
}

fn timed_leases(journal: &Journal) -> impl Iterator<Item = Record> + use<> {
    let leases = journal.open_leases().0.into_iter();
    leases
        .filter(|lease| lease.status == Status::Timed)
        .map(|lease| lease.record)
}

fn was_opened_in(target: &FirewallTarget, root: &RootContext) -> bool {
    let (here, there) = (
        root.call.folder.canonicalize().ok(),
        &target.credential.root,
    );
    there
        .as_ref()
        .is_some_and(|there| there.canonicalize().ok() == here)
}
