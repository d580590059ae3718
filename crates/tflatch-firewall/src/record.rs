//! What the journal keeps of a lease. No secret is part of it.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tflatch_access::RouteId;

use crate::{FirewallRef, Job};

/// The version of this format.
pub(crate) const VERSION: u32 = 1;

/// One lease at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub(crate) version: u32,
    /// Eight hexadecimal digits.
    pub id: String,
    /// The IP address that it allows.
    #[serde(rename = "address")]
    pub ip: Ipv4Addr,
    /// When it began.
    pub opened: Timestamp,
    /// When its time is up, unless a run renews it.
    pub until: Timestamp,
    /// Whether it lasts until then with no process to hold it.
    pub(crate) is_timed: bool,
    /// Whether someone has begun to close it.
    pub(crate) is_closing: bool,
    /// Whether all that it added is gone.
    pub(crate) is_closed: bool,
    /// The command that runs under it.
    pub(crate) child: Option<Job>,
    /// Its firewalls.
    #[serde(rename = "gates")]
    pub firewalls: Vec<Entry>,
    /// The temporary files that are removed when it ends.
    pub(crate) files: Vec<PathBuf>,
    /// The firewalls on which an apply under it made the configuration list its IP address, and
    /// when. An earlier lease must leave that rule too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) declared: Vec<(FirewallTarget, Timestamp)>,
}

impl Record {
    pub(crate) fn new(ip: Ipv4Addr, ttl: Duration) -> Self {
        Self {
            version: VERSION,
            id: format!("{:08x}", fastrand::u32(..)),
            ip,
            opened: Timestamp::now(),
            until: after(ttl),
            is_timed: false,
            is_closing: false,
            is_closed: false,
            child: None,
            firewalls: Vec::new(),
            files: Vec::new(),
            declared: Vec::new(),
        }
    }

    pub(crate) fn claims_on(&self, target: &FirewallTarget) -> &[Claim] {
        let entry = self.firewalls.iter().find(|entry| entry.target.is(target));
        entry.map_or(&[], |entry| &entry.claims)
    }
}

/// The time that is `length` from now, rounded up to a whole second as a label holds it.
pub(crate) fn after(length: Duration) -> Timestamp {
    let seconds = i64::try_from(length.as_secs()).unwrap_or(i64::MAX);
    let end = Timestamp::now().as_second().saturating_add(seconds);
    Timestamp::from_second(end.saturating_add(1)).unwrap_or(Timestamp::MAX)
}

/// What a lease has on one firewall.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// The firewall.
    #[serde(flatten)]
    pub target: FirewallTarget,
    /// The rules that the lease has to remove.
    pub claims: Vec<Claim>,
}

/// A firewall, and the credential that manages it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirewallTarget {
    /// The firewall.
    #[serde(rename = "gate")]
    pub firewall: FirewallRef,
    #[serde(rename = "sign_in")]
    pub(crate) credential: CredentialSource,
}

impl FirewallTarget {
    /// Whether both name one firewall, whichever credential each has.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.credential, &other.credential);
        self.firewall == other.firewall
            && ours.region == theirs.region
            && ours.account == theirs.account
    }

    /// The same, where one of them may not have been tied to its AWS region and account yet.
    pub(crate) fn may_be(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.credential, &other.credential);
        let agree = |a: &Option<String>, b: &Option<String>| a.is_none() || b.is_none() || a == b;
        self.firewall == other.firewall
            && agree(&ours.region, &theirs.region)
            && agree(&ours.account, &theirs.account)
    }
}

/// Where a credential is chosen, so that another process can choose it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CredentialSource {
    /// The root module's folder, if there is one.
    pub(crate) root: Option<PathBuf>,
    /// The block whose credential is used, such as `provider.aws.west`.
    pub(crate) client: String,
    /// That block's route, in the map of the process that found the firewall.
    #[serde(skip)]
    pub(crate) route: Option<RouteId>,
    /// The AWS region, which an id there does not hold.
    pub(crate) region: Option<String>,
    /// The AWS account. In another one, the firewall would seem to be gone.
    pub(crate) account: Option<String>,
}

/// A rule that is on a firewall, or may be, because of a lease.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// The rule's IP address.
    #[serde(rename = "address")]
    pub ip: Ipv4Addr,
    /// The id in the rule's label. Leases that share a rule share the first one's.
    pub(crate) holder: String,
    /// False while a write may be on its way to the cloud.
    #[serde(rename = "is_settled")]
    pub(crate) is_confirmed: bool,
    /// The update that the cloud began for that write. Until it ends, a read may not show it.
    pub(crate) update: Option<String>,
    /// Whether the rule goes even if it has no label, and is of no use to a later call. Such is one
    /// that Terraform has copied from another list.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_stray: bool,
}

impl Claim {
    /// One for which no write is on its way.
    pub(crate) fn new(ip: Ipv4Addr, holder: &str) -> Self {
        Self {
            ip,
            holder: holder.to_owned(),
            is_confirmed: true,
            update: None,
            is_stray: false,
        }
    }
}
