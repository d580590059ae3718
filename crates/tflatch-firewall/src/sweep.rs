//! Looks at what an apply really did with leased IP addresses.
//!
//! The journal has only what tflatch wrote. Terraform may also have written a leased IP address: to
//! a firewall's successor, to a list that copies another, or back to a list that its lease has left.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;

use tflatch_catalog::services::utilities;
use tflatch_config::plan::{ResourceChange, Stored};
use tflatch_config::{Plan, Value};
use tflatch_report::{list, printable};

use crate::inventory::{Inventory, Object, holds_a_list, mentions};
use crate::lease::Lease;
use crate::overrides::Marker;
use crate::{Error, Event, FirewallTarget, Leases, Result, RootContext};

/// How an apply went.
#[derive(Clone, Copy, Default)]
pub struct Applied<'a> {
    /// The end of what it printed.
    pub printed: &'a [u8],
    /// Whether it succeeded, and was neither a destroy nor only a refresh.
    pub is_complete: bool,
    /// Whether it may have left out some resources.
    pub is_targeted: bool,
    /// The state that it could not save, if that is still so.
    pub unsaved: Option<&'a Plan>,
}

/// One look at the state after an apply.
pub(crate) struct Sweep<'a, 'l> {
    pub(crate) leases: &'a Leases<'l>,
    /// One whose state has not been read since the apply.
    pub(crate) root: &'a RootContext<'a>,
    /// Every leased rule that Terraform could see.
    pub(crate) markers: &'a [Marker],
    pub(crate) applied: Applied<'a>,
}

/// Where one IP address was found.
#[derive(Default)]
struct Found {
    /// The objects that have it because of a lease.
    leased: BTreeSet<String>,
    /// The firewalls to remove it from, and whether it is a stray there, which has no label.
    unwanted: Vec<(FirewallTarget, bool)>,
    /// The objects that have it, and that no lease can remove it from.
    left: BTreeSet<String>,
}

impl Sweep<'_, '_> {
    /// Gives the lease a claim on each rule that it must remove. It is [`Error::NotClosed`] if an IP
    /// address has gone where no lease can remove it.
    pub(crate) fn run(&self, lease: &mut Lease) -> Result<()> {
        let state = self
            .applied
            .unsaved
            .map_or_else(|| self.root.state().read(), |state| Ok(Some(state)));
        if let Err(why) = state {
            self.leases.emit(Event::Warning(format!(
                "the new state was not read, because {why}; if the apply replaced a firewall or copied its list, look for the leased IP address with `tflatch lease audit`"
            )));
        }
        let inventory = Inventory::with_state(self.root, state.ok().flatten(), state.is_ok());
        let ips: BTreeSet<_> = self.markers.iter().map(|marker| marker.ip).collect();
        let mut failures = Vec::new();
        for ip in ips {
            let found = if state.is_ok() {
                self.find(&inventory, ip)
            } else {
                self.assume_written(&inventory, ip, &mut failures)
            };
            let is_leased = |stored: &Stored| found.leased.contains(&stored.address);
            inventory.without(&[ip], is_leased, |clean| {
                self.report_outputs(&inventory, clean, ip);
                self.leave_declared(clean, lease, ip)
            })?;
            let markers = self.markers.iter().filter(|marker| marker.ip == ip);
            let holders: BTreeSet<_> = markers.flat_map(|marker| marker.holders.clone()).collect();
            for (target, is_stray) in found.unwanted {
                if let Err(error) = self.claim(
                    lease,
                    &target,
                    ip,
                    &Vec::from_iter(holders.clone()),
                    is_stray,
                ) {
                    failures.push(format!(
                        "{ip} MAY STILL BE ALLOWED on {}: {error}",
                        target.firewall
                    ));
                }
            }
            failures.extend(found.left.iter().map(|address| {
                format!("{ip} IS STILL IN {address}, which refers to a leased firewall's list; remove it there, and have that resource use the list's variable or local value instead")
            }));
        }
        if failures.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = failures.iter().map(|failure| printable(failure)).collect();
        Err(Error::NotClosed(format!(
            "the apply wrote a leased IP address that tflatch cannot remove\n  {}",
            lines.join("\n  ")
        )))
    }

    /// With no state to look at, each list that was given the IP address is taken to have it.
    fn assume_written(
        &self,
        inventory: &Inventory,
        ip: Ipv4Addr,
        failures: &mut Vec<String>,
    ) -> Found {
        let mut found = Found::default();
        let is_due = |marker: &&Marker| {
            let is_written = marker
                .is_written
                .unwrap_or_else(|| self.may_have_written(&marker.owner));
            let is_due = if marker.is_dropped {
                self.has_applied(&marker.owner)
            } else {
                is_written
            };
            marker.ip == ip && !marker.owner.is_empty() && is_due
        };
        for marker in self.markers.iter().filter(is_due) {
            match &marker.target {
                Some(target) if inventory.declared(target).lists(ip) => {}
                Some(target) => found.unwanted.push((target.clone(), marker.is_dropped)),
                None => failures.push(format!(
                    "{ip} MAY STILL BE ALLOWED on the new {}; remove it with `tflatch lease audit --remove {ip}`", marker.owner
                )),
            }
        }
        found
    }

    /// Follows an IP address from the leased lists, through one reference after another.
    fn find(&self, inventory: &Inventory, ip: Ipv4Addr) -> Found {
        let markers: Vec<_> = self
            .markers
            .iter()
            .filter(|marker| marker.ip == ip)
            .collect();
        let mut having: Vec<_> = inventory
            .stored()
            .iter()
            .filter(|stored| mentions(stored.json(), ip))
            .collect();
        let mut found = Found::default();
        let targets = markers.iter().filter_map(|marker| marker.target.as_ref());
        found
            .leased
            .extend(targets.flat_map(|target| inventory.showing(target)));
        let owners = having
            .iter()
            .filter(|stored| markers.iter().any(|marker| marker.is_in(&stored.address)));
        found
            .leased
            .extend(owners.map(|stored| stored.address.clone()));
        having.retain(|stored| !stored.is_data());
        loop {
            let (leased, waiting) = (found.leased.clone(), having.len());
            inventory.without(
                &[ip],
                |stored| leased.contains(&stored.address),
                |clean| {
                    having.retain(|stored| {
                        let both = inventory
                            .object_at(&stored.address)
                            .zip(clean.object_at(&stored.address));
                        let Some((object, clean_object)) = both else {
                            return false;
                        };
                        let marker = markers.iter().find(|marker| marker.is_in(&stored.address));
                        match marker {
                            Some(marker) => {
                                self.judge_owner(clean, &object, stored, marker, &mut found);
                            }
                            None if leased.contains(&stored.address) => {}
                            // It may copy one that is only found to be a copy in a later round.
                            None if settings_mention(&clean_object, ip) == Some(true) => {
                                return true;
                            }
                            None => {
                                return !self.judge_copy(clean, &object, stored, ip, &mut found);
                            }
                        }
                        false
                    });
                },
            );
            if having.len() == waiting {
                return found;
            }
        }
    }

    /// A list that had the rule before the apply, or its successor.
    fn judge_owner(
        &self,
        clean: &Inventory,
        object: &Object,
        stored: &Stored,
        marker: &Marker,
        found: &mut Found,
    ) {
        let Some(targets) = clean.firewalls_listing(object, stored.values(), marker.ip) else {
            found.left.insert(stored.address.clone());
            return;
        };
        for target in targets {
            let is_same = marker
                .target
                .as_ref()
                .is_some_and(|old| old.may_be(&target));
            let is_written = match marker.is_written {
                Some(is_written) if is_same => is_written,
                _ => self.may_have_written(&stored.address),
            };
            let is_due = if marker.is_dropped {
                self.has_applied(&stored.address)
            } else {
                is_written
            };
            if is_due && !clean.declared(&target).lists(marker.ip) {
                let known = marker.target.clone().filter(|_| is_same);
                found
                    .unwanted
                    .push((known.unwrap_or(target), marker.is_dropped));
            }
        }
    }

    /// Any other resource, whose own settings do not give the IP address. Returns whether it has
    /// that from a lease.
    fn judge_copy(
        &self,
        clean: &Inventory,
        object: &Object,
        stored: &Stored,
        ip: Ipv4Addr,
        found: &mut Found,
    ) -> bool {
        let refers = stored.depends_on.iter().any(|source| {
            found
                .leased
                .iter()
                .any(|leased| tflatch_config::without_keys(leased) == *source)
        });
        let is_proven = match settings_mention(object, ip) {
            Some(true) => true,
            None if refers => false,
            _ => return false,
        };
        found.leased.insert(stored.address.clone());
        if !self.may_have_written(&stored.address) {
            return true;
        }
        let targets = clean.firewalls_listing(object, stored.values(), ip);
        match targets.filter(|_| holds_a_list(stored)) {
            Some(targets) if is_proven || targets.is_empty() => {
                let undeclared = targets
                    .into_iter()
                    .filter(|target| !clean.declared(target).lists(ip));
                found
                    .unwanted
                    .extend(undeclared.map(|target| (target, true)));
            }
            _ if utilities::stays_on_this_machine(&stored.kind) => {
                self.leases.emit(Event::Warning(format!(
                    "{} has the leased {ip}, because it refers to the firewall's list",
                    stored.address
                )));
            }
            _ => drop(found.left.insert(stored.address.clone())),
        }
        true
    }

    /// False only if the plan or the output shows that the apply left an instance alone.
    fn may_have_written(&self, address: &str) -> bool {
        if let Some(plan) = self.root.plan {
            return plan.change(address).is_some_and(ResourceChange::is_pending);
        }
        let says = |step| self.says(address, step);
        !says("Refreshing state") || says("Modifying") || says("Creating")
    }

    /// Whether an instance is now sure to be as its configuration says.
    fn has_applied(&self, address: &str) -> bool {
        let is_planned = match self.root.plan {
            Some(plan) => plan.change(address).is_some(),
            None => {
                !self.applied.is_targeted
                    || ["Refreshing state", "Creating", "Modifying"]
                        .iter()
                        .any(|step| self.says(address, step))
            }
        };
        self.applied.is_complete && is_planned
    }

    fn says(&self, address: &str, step: &str) -> bool {
        let line = format!("{address}: {step}");
        // After a dot, it is the end of an address in a module.
        let printed = self.applied.printed;
        memchr::memmem::find_iter(printed, line.as_bytes())
            .any(|start| !printed[..start].ends_with(b"."))
    }

    /// A rule that the applied configuration declares belongs to Terraform, and no lease removes it.
    fn leave_declared(&self, clean: &Inventory, lease: &Lease, ip: Ipv4Addr) -> Result<()> {
        let record = lease.record();
        let entries = record.firewalls.iter().filter(|_| ip == record.ip);
        for entry in entries.filter(|entry| entry.claims.iter().any(|claim| claim.ip == ip)) {
            // Where rules have labels, Terraform has replaced the lease's rule with its own.
            let mut owners = clean.list_owners(&entry.target);
            owners.retain(|(list, owner, _)| owner.sets(list));
            let is_applied = !owners.is_empty()
                && owners
                    .iter()
                    .all(|(_, owner, _)| self.has_applied(&owner.address));
            if is_applied
                && !entry.target.firewall.kind().has_labels
                && clean.declared(&entry.target).lists(ip)
            {
                lease.leave_declared(&entry.target)?;
                let note = "the rule stays, because the configuration declares it";
                self.leases
                    .emit(Event::Note(entry.target.firewall.message(note)));
            }
        }
        Ok(())
    }

    fn report_outputs(&self, inventory: &Inventory, clean: &Inventory, ip: Ipv4Addr) {
        let (mut copies, own) = (inventory.outputs_with(ip), clean.outputs_with(ip));
        copies.retain(|name| !own.contains(name));
        if !copies.is_empty() {
            self.leases.emit(Event::Warning(format!(
                "the leased {ip} is in the output {}, which refers to the firewall's list; whatever reads that output gets it too",
                list(copies)
            )));
        }
    }

    fn claim(
        &self,
        lease: &mut Lease,
        target: &FirewallTarget,
        ip: Ipv4Addr,
        holders: &[String],
        is_stray: bool,
    ) -> Result<()> {
        let record = lease.record();
        let is_claimed =
            |target: &FirewallTarget| record.claims_on(target).iter().any(|claim| claim.ip == ip);
        if is_claimed(target) {
            return Ok(());
        }
        let mut target = target.clone();
        target.credential.root = self.root.absolute_folder();
        let mut connection = self.leases.connect(&target, self.root)?;
        match connection.first_read(self.leases.policy) {
            Ok(_) if is_claimed(&connection.target) => Ok(()),
            Ok(_) => lease.inherit(connection, ip, holders, is_stray),
            Err(Error::Gone(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// Whether an object's arguments have an IP address in them. None if an unknown one may.
fn settings_mention(object: &Object, ip: Ipv4Addr) -> Option<bool> {
    let settings = object.view.as_ref()?.settings();
    let values: Vec<&Value> = settings.iter().map(|setting| &setting.value).collect();
    if values
        .iter()
        .any(|value| mentions(&value.to_json().to_string(), ip))
    {
        return Some(true);
    }
    values.iter().all(|value| value.is_known()).then_some(false)
}
