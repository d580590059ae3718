//! Leases: temporary firewall rules for this machine's IP address.
//!
//! A [`Session`] finds the firewalls that a Terraform call has to pass, adds the rules, keeps
//! Terraform from removing them, and removes them afterwards. [`Leases`] closes, reaps and audits
//! what other processes opened. Nothing here prints: progress is reported as [`Event`]s.
//!
//! A lease's [`Record`] reaches the disk before any rule reaches a cloud, so whoever finds the
//! record can close the lease: the process that opened it, its [`Watchdog`], or a later reap. A file
//! lock makes one process at a time the lease's owner.

mod api;
mod audit;
mod connection;
mod credentials;
mod error;
mod event;
mod firewall;
mod holders;
mod inventory;
mod ip;
mod job;
mod journal;
mod label;
mod lease;
mod leases;
mod override_name;
mod overrides;
mod owner;
mod peers;
mod process;
mod record;
mod retry;
mod root;
mod session;
mod snapshot;
mod status;
mod sweep;
#[cfg(test)]
mod tests;
mod watchdog;

use snapshot::Rule;
use status::AccessStatus;

pub use audit::{Audit, AuditedFirewall, UndeclaredRule};
pub use error::{Error, Result};
pub use event::{Event, Events};
pub use firewall::{FirewallRef, Selector};
pub use ip::{LOOK_UP_SERVICE, parse_ip, parse_range};
pub use job::{Job, is_program, is_terraform};
pub use journal::{Journal, Status, StoredLease};
pub use leases::Leases;
pub use owner::RuleOwner;
pub use record::{Claim, Entry, FirewallTarget, Record};
pub use root::{Action, RootContext, TerraformCall};
pub use session::{Options, OuterRun, Session, has_timed_lease};
pub use sweep::Applied;
pub use watchdog::{Watchdog, watch};
