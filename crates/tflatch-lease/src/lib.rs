//! Temporary firewall rules, their journal and their watchdog.
//!
//! A [`Lease`] lets one address through some [`Gate`]s. Its [`Record`] reaches the disk before any
//! rule reaches a cloud, so whoever finds the record can finish the job: the process that opened
//! it, its [`Watchdog`], or a later reap. One process at a time owns a lease, by a file lock.

mod address;
mod door;
mod error;
mod gate;
mod job;
mod journal;
mod label;
mod lease;
mod leases;
mod patience;
mod process;
mod record;
mod tenure;
mod watchdog;

pub use address::{LOOK_UP_SERVICE, look_up_address, parse_address};
pub use door::{Mode, Reading, Rule, parse_range};
pub use error::{Error, Result};
pub use gate::{Gate, Kind};
pub use job::{Job, is_program};
pub use journal::{Found, Journal, Status};
pub use label::Label;
pub use lease::{Entrance, Lease, Outcome, Standing};
pub use leases::{Cloud, Leases};
use process::Process;
pub use record::{Claim, Entry, Record, SignIn, Site};
pub use tenure::Tenure;
pub use tflatch_os::ignores;
pub use watchdog::{Watchdog, watch};
