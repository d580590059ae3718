//! This machine's relays, for `lease list` and `lease reap`.

use std::io::{self, Write};

use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tflatch_report::printable;
use tflatch_tunnel::{Record, Records, RelayStatus};

use super::failure;
use crate::console::say;
use crate::exit::{self, Exit};
use crate::input::ConfigurationArgs;

type Relay = (Record, RelayStatus);

/// The records that can be read. The others are reported, and decide the exit code.
pub(crate) fn list() -> anyhow::Result<(Vec<Relay>, Exit)> {
    let (mut relays, mut exit) = (Vec::new(), Exit::Clean);
    for found in Records::open()?.list(Timestamp::now()) {
        match found {
            Ok(relay) => relays.push(relay),
            Err(error) => exit = exit::report(&failure(error)),
        }
    }
    Ok((relays, exit))
}

pub(crate) fn as_json(relays: &[Relay]) -> Json {
    let one = |(record, status): &Relay| {
        json!({
            "job": record.job,
            "namespace": record.namespace,
            "server": record.server,
            "status": status.to_string(),
            "pid": record.pid,
            "until": format!("{:.0}", record.deadline),
        })
    };
    relays.iter().map(one).collect()
}

pub(crate) fn write_text(relays: &[Relay], out: &mut impl Write) -> io::Result<()> {
    for (record, status) in relays {
        let server = printable(&record.server);
        writeln!(
            out,
            "{}  {status}  until {:.0}",
            record.job, record.deadline
        )?;
        writeln!(
            out,
            "  a relay in the namespace {} on {server}",
            record.namespace
        )?;
    }
    Ok(())
}

/// Removes each relay whose tflatch has exited.
pub(crate) fn reap(configuration: &ConfigurationArgs) -> anyhow::Result<Exit> {
    let mut exit = Exit::Clean;
    for reaped in tflatch_tunnel::reap(&Records::open()?, configuration) {
        match reaped {
            Ok(outcome) => say(outcome),
            Err(error) => exit = exit::report(&failure(error)),
        }
    }
    Ok(exit)
}
