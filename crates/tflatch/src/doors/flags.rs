//! The flags that say how to lease.

use std::net::Ipv4Addr;
use std::str::FromStr;
use std::time::Duration;

use tflatch_lease::{Gate, LOOK_UP_SERVICE, parse_address};
use tflatch_report::parse_duration_in;

const LONGEST: Duration = Duration::from_hours(7 * 24);

#[derive(clap::Args)]
pub(crate) struct LeaseFlags {
    /// The IPv4 address to let in [default: ask the look-up service]
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub(crate) ip: Option<Ipv4Addr>,

    /// A service that answers with the caller's address as plain text
    #[arg(long, value_name = "URL", env = "TFLATCH_IP_LOOKUP", hide_env_values = true, default_value = LOOK_UP_SERVICE)]
    pub(crate) ip_lookup: String,

    /// The time to live of a lease or a relay, which a run renews for as long as it lasts
    #[arg(long, value_name = "DURATION", default_value = "2h", value_parser = duration)]
    pub(crate) ttl: Duration,

    #[command(flatten)]
    pub(crate) wait: WaitFlag,

    /// Show what would change, and do none of it
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Clone, Copy, clap::Args)]
pub(crate) struct WaitFlag {
    /// The longest wait for one gate [default: 30m for an update, 3m for a rule to take effect]
    #[arg(long = "wait", value_name = "DURATION", env = "TFLATCH_WAIT", value_parser = duration)]
    pub(crate) limit: Option<Duration>,
}

/// Which gates are meant.
#[derive(Clone, Debug)]
pub(crate) enum Open {
    /// Those of the configuration.
    Auto,
    One(Gate),
}

impl FromStr for Open {
    type Err = tflatch_lease::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "auto" {
            Ok(Self::Auto)
        } else {
            text.parse().map(Self::One)
        }
    }
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    parse_duration_in(text, &(Duration::from_secs(1)..=LONGEST))
}
