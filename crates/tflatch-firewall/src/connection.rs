//! One firewall with its adapter, and the steps that are the same for every service.

use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tflatch_auth::management::{CloudClient, ProbeResult};

use crate::api::{FirewallApi, Remote, adapter, record_store};
use crate::holders::Holders;
use crate::peers::{Peers, Restorations};
use crate::retry::{Retry, RetryPolicy};
use crate::snapshot::{Edit, Exposure, Snapshot};
use crate::{AccessStatus, Error, FirewallTarget, Result, Rule};

/// It stays authenticated, so that closing a lease needs no new credential.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) target: FirewallTarget,
    pub(crate) api: Arc<dyn FirewallApi>,
    /// What waits for updates. A firewall in memory has none.
    pub(crate) remote: Option<Remote>,
    /// Set on AWS, where an id holds neither the region nor the account.
    pub(crate) aws: Option<Arc<CloudClient>>,
    /// Set where rules have no labels.
    pub(crate) holders: Option<Arc<Holders>>,
    pub(crate) peers: Arc<Mutex<Peers>>,
}

impl Connection {
    /// Sends nothing yet. An AWS target with no region takes the credential's.
    pub(crate) fn new(mut target: FirewallTarget, mut client: CloudClient) -> Self {
        let is_aws = target.firewall.kind().provider == "aws";
        let region = &mut target.credential.region;
        if is_aws && region.is_none() {
            *region = client.scope();
        }
        if let Some(region) = region {
            client = client.in_region(region);
        }
        let client = Arc::new(client);
        let remote = Remote::new(&target.firewall, client.clone());
        Self {
            holders: record_store(&remote)
                .map(|store| Holders::new(&target.firewall, store).into()),
            peers: Arc::default(),
            api: adapter(remote.clone()),
            remote: Some(remote),
            aws: is_aws.then_some(client),
            target,
        }
    }

    /// Reads the firewall, and ties the target to the AWS account that it is found in.
    pub(crate) fn first_read(&mut self, policy: RetryPolicy) -> Result<Snapshot> {
        let retry = policy.start(&self.target.firewall);
        let snapshot = retry.run(|| self.read_with_holders(true, &retry))?;
        self.target.credential.account = snapshot.account().map(str::to_owned);
        Ok(snapshot)
    }

    /// In another AWS account the same name is another resource or none, so that is an error.
    pub(crate) fn read(&self) -> Result<Snapshot> {
        let snapshot = self.api.read();
        let (Some(client), Some(expected)) = (&self.aws, &self.target.credential.account) else {
            return snapshot;
        };
        let found = match snapshot.as_ref().map(Snapshot::account) {
            Ok(Some(account)) => Some(account.to_owned()),
            Ok(None) | Err(Error::Gone(_)) => client.account().map_err(Error::from_call)?,
            Err(_) => None,
        };
        match found.filter(|found| found != expected) {
            Some(found) => Err(Error::Failed(format!(
                "it is in AWS account {expected}, and the credential here is for {found}; use the run's credential"
            ))),
            None => snapshot,
        }
    }

    /// Reads the firewall, and is [`Error::Busy`] while an update is under way.
    pub(crate) fn read_when_idle(&self, fresh: bool, retry: &Retry) -> Result<Snapshot> {
        let mut snapshot = self.read_with_holders(fresh, retry)?;
        let busy = snapshot.busy.take();
        busy.map_or(Ok(snapshot), |why| Err(Error::busy(why)))
    }

    /// Waits for the cloud to finish an update, and looks for what else it changed.
    pub(crate) fn wait_for(&self, update: &str, retry: &Retry) -> Result<()> {
        // While the update runs, no holder whose rule it overwrites can have closed.
        let holders = self
            .holders
            .as_deref()
            .filter(|_| self.api.accepts_stale_writes());
        if let Some(holders) = holders {
            holders.refresh(retry);
        }
        if let Some(remote) = &self.remote {
            remote.wait_for(update, self.api.status_delay(), retry)?;
        }
        self.api.after_update(retry, holders)
    }

    /// Sends one edit. Where that takes time, it returns the update's path.
    pub(crate) fn write(&self, snapshot: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let began = Instant::now();
        let outcome = self.api.write(snapshot, edit);
        let slowest = &mut self.peers().slowest_write;
        *slowest = began.elapsed().max(*slowest);
        outcome
    }

    /// `is_claimed` says whether the journal has a claim on this IP address. Where rules have no
    /// labels and the cloud refuses records, nothing else tells a lease from any other rule.
    pub(crate) fn status(
        &self,
        snapshot: &Snapshot,
        ip: Ipv4Addr,
        is_claimed: bool,
    ) -> AccessStatus {
        let status = match snapshot.exposure {
            Exposure::Open => AccessStatus::NeedsNoRule("open to all, so nothing is added".into()),
            Exposure::Private(why, _) if self.api.probe(snapshot) == ProbeResult::Allowed => {
                AccessStatus::NeedsNoRule(format!(
                    "{why}, and this machine can connect without a lease"
                ))
            }
            Exposure::Private(why, instead) => {
                AccessStatus::Unreachable(format!("a lease cannot help, because {why}; {instead}"))
            }
            Exposure::AllowList => AccessStatus::on_list(&snapshot.rules, ip, |rule| {
                rule.label().is_some() || (is_claimed && !self.target.firewall.kind().has_labels)
            }),
        };
        match status {
            AccessStatus::Blocked => self.api.instead_of_a_rule(snapshot, ip).unwrap_or(status),
            _ => status,
        }
    }

    /// Edits the firewall until a fresh read has nothing to remove, and returns the removed rules.
    /// `ip` is one that must not come back even if the first read does not show it.
    pub(crate) fn rewrite(
        &self,
        retry: &Retry,
        ip: Option<Ipv4Addr>,
        edit_for: impl Fn(&[Rule]) -> Edit,
    ) -> Result<Vec<Rule>> {
        let (mut removed, mut failure) = (Vec::<Rule>::new(), None);
        let mut restorations = Restorations::default();
        retry.run(|| {
            let snapshot = self.read_when_idle(true, retry)?;
            let edit = edit_for(&snapshot.rules);
            let Some(first) = edit.remove.first() else {
                restorations.note_removed();
                if ip.is_none() && removed.is_empty() {
                    return Ok(());
                }
                let matters = |rule: &Rule| {
                    ip.is_some_and(|ip| rule.is_for(ip))
                        || removed.iter().any(|gone| gone.range == rule.range)
                };
                return self.wait_until_quiet(&snapshot, matters, retry);
            };
            if restorations.are_deliberate(&snapshot) {
                return Err(Error::Restored(first.range.clone()));
            } else if let Some(why) = failure.take() {
                return Err(Error::UpdateFailed(format!("{why} ({} is still on the list)", first.range)));
            }
            let empties_list = edit.remove.len() == snapshot.rules.len();
            if empties_list && self.target.firewall.kind().is_open_while_empty {
                return Err(Error::Failed(format!("{} is the last IP address on the list, and an empty list is open to all; add the IP addresses that should have access first", first.range)));
            }
            if edit.add.is_none() {
                // Some APIs take one rule at a time.
                removed.retain(|gone| snapshot.rules.iter().all(|rule| rule.range != gone.range));
                removed.extend_from_slice(&edit.remove);
            }
            if let Some(update) = self.write(&snapshot, &edit)? {
                match self.wait_for(&update, retry) {
                    // It may have changed the list before it failed, which the next read shows.
                    Err(Error::UpdateFailed(why)) => failure = Some(why),
                    outcome => outcome?,
                }
            }
            Err(Error::busy("the rule is still on the list"))
        })?;
        if let Some(why) = failure {
            retry.warn(&format!(
                "the rule has left the list, but {}",
                Error::UpdateFailed(why)
            ));
        }
        Ok(removed)
    }
}
