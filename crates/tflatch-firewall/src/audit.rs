//! Finds the rules on a firewall that the configuration does not declare, and removes named ones.

use ipnet::IpNet;
use serde::Serialize;
use tflatch_whoami::RootsBelow;

use crate::connection::Connection;
use crate::inventory::Inventory;
use crate::{
    Error, Event, FirewallRef, Leases, Result, RootContext, Rule, RuleOwner, Selector, StoredLease,
};

/// The undeclared rules of some firewalls.
pub struct Audit {
    /// The firewalls that were read.
    pub firewalls: Vec<AuditedFirewall>,
}

/// One firewall, as `lease audit --format json` shows it.
#[derive(Serialize)]
pub struct AuditedFirewall {
    /// The firewall.
    #[serde(rename = "gate")]
    pub firewall: FirewallRef,
    /// Whether the configuration manages it. If not, it declares nothing.
    pub is_managed: bool,
    /// Resources whose lists hold unknown values, which may account for an undeclared rule.
    pub unknown_in: Vec<String>,
    /// Its rules that the configuration does not declare.
    pub undeclared: Vec<UndeclaredRule>,
    #[serde(skip)]
    is_named: bool,
    #[serde(skip)]
    connection: Connection,
}

/// A rule that the configuration does not declare.
#[derive(Serialize)]
pub struct UndeclaredRule {
    /// Its IP address or range.
    pub address: String,
    /// Its name, where rules have one.
    pub name: Option<String>,
    /// Whether it is a lease's.
    pub origin: RuleOwner,
    /// A security group's rule that opens other ports too, and so is never removed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_wider: bool,
    /// Why the configuration may declare it all the same. Such a rule is removed only by force.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unproven: Option<String>,
    #[serde(skip)]
    network: Option<IpNet>,
}

impl Audit {
    /// Compares each selected firewall with the configuration, unless it is `unreadable`.
    pub fn of(
        leases: &Leases,
        root: &RootContext,
        selectors: &[Selector],
        mut unreadable: impl FnMut(Error),
    ) -> Result<Self> {
        let (open_leases, _) = leases.journal.open_leases();
        let inventory = Inventory::of(root);
        let mut firewalls = Vec::new();
        // With no configuration here or below, the user names a firewall that Terraform may not manage.
        let has_configuration =
            root.exists() || RootsBelow::find(&root.configuration.path, false).is_some();
        let mut skipped = None;
        for target in inventory.select(selectors, leases.policy.events)? {
            let read = || -> Result<_> {
                let mut connection = leases.connect(&target, root)?;
                let rules = connection.first_read(leases.policy)?.rules;
                let inventory = has_configuration.then_some(&inventory);
                Ok(AuditedFirewall::new(
                    connection,
                    &rules,
                    inventory,
                    &open_leases,
                ))
            };
            let is_named = selectors.contains(&Selector::One(target.firewall.clone()));
            match read()
                .map_err(|error| Error::cannot(&format!("read {}", target.firewall), &error))
            {
                Ok(audited) => firewalls.push(AuditedFirewall {
                    is_named,
                    ..audited
                }),
                Err(error) if is_named || inventory.declared(&target).is_managed => {
                    unreadable(error);
                }
                // Reading a secret or a state does not take the right to read its firewall.
                Err(error) => {
                    leases.emit(Event::Warning(error.to_string()));
                    skipped = Some(Error::Failed(
                        "no firewall could be read, so nothing was audited".into(),
                    ));
                }
            }
        }
        skipped
            .filter(|_| firewalls.is_empty())
            .into_iter()
            .for_each(unreadable);
        Ok(Self { firewalls })
    }

    /// Whether any undeclared rule is not a lease that is in use. Where the root module manages some
    /// firewalls, the rules of one that it only passes are another's to declare.
    pub fn has_findings(&self) -> bool {
        let manages_any = self.firewalls.iter().any(|audited| audited.is_managed);
        self.firewalls.iter().any(|audited| {
            audited.undeclared.iter().any(|rule| match rule.origin {
                RuleOwner::ActiveLease => false,
                RuleOwner::ExpiredLease => true,
                RuleOwner::Unknown => audited.is_managed || audited.is_named || !manages_any,
            })
        })
    }

    /// Removes these ranges from the firewalls that are sure not to declare them, or with `force`
    /// from all that do not seem to. If one of them cannot be removed anywhere, or must not be, this
    /// is [`Error::Refused`] and nothing is.
    pub fn remove(&mut self, leases: &Leases, ranges: &[IpNet], force: bool) -> Result<()> {
        ranges
            .iter()
            .try_for_each(|range| self.check_removal(*range, force))?;
        let mut firewalls = self.firewalls.iter_mut();
        firewalls.try_for_each(|audited| audited.remove(leases, ranges, force))
    }

    fn undeclared(&self) -> impl Iterator<Item = &UndeclaredRule> {
        self.firewalls
            .iter()
            .flat_map(|audited| &audited.undeclared)
    }

    fn check_removal(&self, range: IpNet, force: bool) -> Result<()> {
        let rules = || self.undeclared().filter(|rule| rule.network == Some(range));
        Err(Error::Refused(if rules().next().is_none() {
            format!(
                "{range} is not among the undeclared IP addresses, so nothing was removed; run `tflatch lease audit` to see them"
            )
        } else if rules().all(|rule| rule.is_wider) {
            format!(
                "the rule for {range} opens other ports too, so nothing was removed; edit it in EC2"
            )
        } else if rules().any(|rule| rule.origin == RuleOwner::ActiveLease) {
            format!(
                "{range} belongs to a lease that is in use, so nothing was removed; close that lease, or wait until it expires"
            )
        } else if let Some(why) = rules().find_map(|rule| rule.unproven.as_ref())
            && !rules().any(|rule| rule.is_removable(force))
        {
            format!("{range} may be declared, so nothing was removed: {why}, or pass --force")
        } else {
            return Ok(());
        }))
    }
}

impl UndeclaredRule {
    fn is_removable(&self, force: bool) -> bool {
        !self.is_wider && (force || self.unproven.is_none())
    }
}

impl AuditedFirewall {
    fn new(
        connection: Connection,
        rules: &[Rule],
        inventory: Option<&Inventory>,
        leases: &[StoredLease],
    ) -> Self {
        let target = &connection.target;
        let declared = inventory
            .map(|inventory| inventory.declared(target))
            .unwrap_or_default();
        // EKS shows this block where nothing is listed.
        let is_default = matches!(rules, [only] if only.range == "0.0.0.0/0")
            && declared.ranges.is_empty()
            && target.firewall.kind().is_open_while_empty;
        let undeclared = rules
            .iter()
            .filter(|rule| !is_default && !declared.includes(rule))
            .map(|rule| {
                let origin = RuleOwner::of(rule, target, leases);
                // A rule that a lease added is the lease's, whatever the configuration says.
                let doubted = inventory
                    .zip(rule.network())
                    .filter(|_| origin == RuleOwner::Unknown);
                UndeclaredRule {
                    address: rule.range.clone(),
                    name: rule.name.clone(),
                    origin,
                    is_wider: rule.is_wider,
                    unproven: doubted.and_then(|(inventory, range)| {
                        inventory.may_declare(target, &declared, range)
                    }),
                    network: rule.network(),
                }
            });
        Self {
            firewall: target.firewall.clone(),
            undeclared: undeclared.collect(),
            is_managed: declared.is_managed,
            unknown_in: declared.unknown_in,
            is_named: false,
            connection,
        }
    }

    fn remove(&mut self, leases: &Leases, ranges: &[IpNet], force: bool) -> Result<()> {
        let removable = self
            .undeclared
            .iter()
            .filter(|rule| rule.is_removable(force));
        let networks = removable.filter_map(|rule| rule.network);
        let named: Vec<_> = networks.filter(|range| ranges.contains(range)).collect();
        if named.is_empty() {
            return Ok(());
        }
        let is_named = |network: Option<IpNet>| network.is_some_and(|range| named.contains(&range));
        let is_unwanted = |rule: &Rule| !rule.is_wider && is_named(rule.network());
        leases
            .remove(&self.connection, "", is_unwanted)
            .map_err(|error| Error::cannot(&format!("edit {}", self.firewall), &error))?;
        self.undeclared
            .retain(|rule| rule.is_wider || !is_named(rule.network));
        Ok(())
    }
}
