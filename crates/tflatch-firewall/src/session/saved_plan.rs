//! The leased IP addresses that a saved plan has in it, and writes back when it is applied.

use std::net::Ipv4Addr;
use std::path::Path;

use tflatch_config::Plan;
use tflatch_report::slashed;

use super::Session;
use crate::connection::Connection;
use crate::inventory::{Inventory, holds_a_list, list_of, rules_in};
use crate::ip::single_ip;
use crate::overrides::{Marker, writes_list};
use crate::{Error, Event, FirewallTarget, Result, RootContext, Rule};

impl Session<'_> {
    /// Takes on the removal of each leased IP address that the plan writes.
    pub(super) fn inherit_from_plan(&mut self, root: &RootContext, file: &Path) -> Result<()> {
        let mut markers = Marker::all_in(file).map_err(|error| {
            Error::Failed(format!(
                "cannot read {}: {error}; make the plan again",
                slashed(file)
            ))
        })?;
        if !markers.is_empty() {
            // A module's folder may have held the override file of another environment's run.
            let inventory = Inventory::of(root);
            markers.retain(|marker| {
                marker.target.as_ref().is_none_or(|target| {
                    let showing = inventory.showing(target);
                    showing
                        .iter()
                        .any(|address| marker.owner.is_empty() || marker.is_in(address))
                })
            });
        }
        for marker in &mut markers {
            marker.is_written = root.plan.map(|plan| marker.is_written_by(plan));
            if let Some(target) = &mut marker.target {
                target.credential.root = root.absolute_folder();
            }
        }
        let unmarked = root
            .plan
            .map(|plan| Self::undeclared_in(root, plan, &markers));
        for mut marker in markers {
            self.options.ip.get_or_insert(marker.ip);
            let is_due = marker.is_written != Some(false) && !marker.is_dropped;
            if let Some(target) = marker.target.as_ref().filter(|_| is_due) {
                match self.look_up(root, target, marker.ip, true)? {
                    // It may still be that runner's, which the look after the apply will show.
                    Some(connection) if self.is_another_runners(&connection, marker.ip) => {
                        self.lease()?.watch(connection);
                    }
                    Some(connection) => self.inherit(connection, &marker, true)?,
                    None => marker.is_written = Some(false),
                }
            }
            self.found.markers.push(marker);
        }
        for marker in unmarked.into_iter().flatten() {
            let Some(target) = &marker.target else {
                continue;
            };
            match self.look_up(root, target, marker.ip, false) {
                Ok(Some(connection)) if self.found.may_write => self.inherit(connection, &marker, false)?,
                Ok(Some(_)) if self.options.force => continue,
                Ok(Some(_)) => return Err(Error::Refused(target.firewall.message(&format!(
                    "the saved plan would put {} back on the list, although the configuration does not declare it; make a new plan, pass --open auto to have it removed afterwards, or pass --force", marker.ip
                )))),
                Ok(None) => continue,
                Err(error) => {
                    self.leases.warn(target, &format!("the saved plan writes {}, which the configuration does not declare, and the list was not read to see whether that is a lease: {error}", marker.ip));
                    continue;
                }
            }
            self.found.markers.push(marker);
        }
        self.report_removed_runners(root);
        Ok(())
    }

    /// The single IP addresses that the plan writes, that came from a refresh and not from the
    /// configuration, and that no marker names. The plan was made with no lease, or is encrypted.
    fn undeclared_in(root: &RootContext, plan: &Plan, markers: &[Marker]) -> Vec<Marker> {
        let (inventory, mut found) = (Inventory::of(root), Vec::new());
        for change in plan.changes() {
            let list = list_of(&change.kind).filter(|(_, list)| writes_list(change, list.path));
            let Some(((_, list), object)) =
                list.and_then(|list| Some((list, inventory.object_at(&change.address)?)))
            else {
                continue;
            };
            let ips = |values| {
                let rules = object
                    .view
                    .as_ref()
                    .map(|view| rules_in(list, &view.with_values(values)))
                    .unwrap_or_default();
                rules
                    .iter()
                    .flat_map(|(_, ranges)| ranges)
                    .filter_map(|range| single_ip(range))
                    .collect::<Vec<_>>()
            };
            let (before, mut kept) = (ips(change.before()), ips(change.after()));
            let is_marked = |ip| {
                markers
                    .iter()
                    .any(|marker| marker.ip == ip && marker.is_in(&change.address))
            };
            kept.retain(|&ip| before.contains(&ip) && !is_marked(ip));
            inventory.without(&kept, holds_a_list, |clean| {
                for &ip in &kept {
                    for target in inventory
                        .firewalls_listing(&object, change.after(), ip)
                        .into_iter()
                        .flatten()
                    {
                        let declared = clean.declared(&target);
                        if !declared.lists(ip)
                            && (declared.unknown_in.is_empty() || object.ignores(list.path))
                        {
                            let mut marker = Marker::new(
                                None,
                                ip,
                                &Rule::for_ip(ip),
                                &change.address,
                                list.path,
                            );
                            (marker.target, marker.is_written) = (Some(target), Some(true));
                            found.push(marker);
                        }
                    }
                }
            });
        }
        found
    }

    /// Connects to a firewall, unless it is gone or has the IP address by a rule that is no lease.
    fn look_up(
        &self,
        root: &RootContext,
        target: &FirewallTarget,
        ip: Ipv4Addr,
        is_marked: bool,
    ) -> Result<Option<Connection>> {
        let mut connection = self.leases.connect(target, root)?;
        let rules = match connection.first_read(self.policy()) {
            Err(Error::Gone(_)) => return Ok(None),
            snapshot => snapshot?.rules,
        };
        let Some(rule) = rules.iter().find(|rule| rule.is_for(ip)) else {
            return Ok(Some(connection));
        };
        let is_claimed = self
            .leases
            .journal
            .holder_of(&connection.target, ip, |_| true)
            .is_some();
        // With no records, only the plan's own marker can say that a rule is a lease.
        let may_be_leased = connection.lacks_records() && is_marked;
        Ok((rule.label().is_some() || is_claimed || may_be_leased).then_some(connection))
    }

    /// Whether a rule with a label of its own is there now, for another machine.
    fn is_another_runners(&self, connection: &Connection, ip: Ipv4Addr) -> bool {
        let is_own = self.found.leased.iter().any(|(_, rule)| rule.is_for(ip));
        !self.options.dry_run
            && !is_own
            && connection.target.firewall.kind().has_labels
            && connection.has_always_listed(ip)
    }

    fn inherit(&mut self, connection: Connection, marker: &Marker, is_marked: bool) -> Result<()> {
        let (firewall, ip) = (&connection.target.firewall, marker.ip);
        let is_own = self
            .found
            .leased
            .iter()
            .any(|(target, rule)| target.may_be(&connection.target) && rule.is_for(ip));
        if !is_own {
            let how = if is_marked {
                "was leased"
            } else {
                "was on the list"
            };
            self.leases.emit(Event::Outcome(firewall.message(&format!(
                "the saved plan was made while {ip} {how}, so applying it adds that IP address again; tflatch removes it afterwards"
            ))));
        }
        if self.options.dry_run {
            return Ok(());
        }
        self.options.ip.get_or_insert(ip);
        self.lease()?
            .inherit(connection, ip, &marker.holders, !is_marked)
    }

    /// A saved plan cannot be changed to keep a lease that began after it was made.
    fn report_removed_runners(&self, root: &RootContext) {
        let Some(plan) = root.plan.filter(|_| !self.found.other_runners.is_empty()) else {
            return;
        };
        let inventory = Inventory::of(root);
        for (target, rule) in &self.found.other_runners {
            let is_kept = self
                .found
                .markers
                .iter()
                .any(|marker| rule.is_for(marker.ip));
            let is_written = inventory
                .list_owners(target)
                .iter()
                .any(|(list, object, _)| {
                    plan.change(&object.address)
                        .is_some_and(|change| writes_list(change, list.path))
                });
            if is_written && !is_kept {
                self.report_removed_runner(target, rule);
            }
        }
    }
}
