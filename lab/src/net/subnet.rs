//! A network namespace for each IP address that a [`crate::Machine`] calls from.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;

use crate::support::{lock, system};

/// They hold nothing of a scenario's, so a worker keeps them.
static MADE: Mutex<BTreeSet<Ipv4Addr>> = Mutex::new(BTreeSet::new());

/// The namespace whose only link leads to the worker's, where its packets come from `address`.
pub(crate) fn of(address: Ipv4Addr) -> Result<PathBuf> {
    let mut made = lock(&MADE);
    let name = format!("lab{:08x}", address.to_bits());
    if made.insert(address) {
        for step in [
            format!("netns add {name}"),
            format!("link add {name} up type veth peer name eth0 netns {name}"),
            format!("route add {address} dev {name}"),
            format!("-n {name} address add {address} dev eth0"),
            format!("-n {name} link set lo up"),
            format!("-n {name} link set eth0 up"),
            format!("-n {name} route add default dev eth0"),
        ] {
            system(&format!("ip {step}"))?;
        }
    }
    Ok(PathBuf::from("/run/netns").join(name))
}
