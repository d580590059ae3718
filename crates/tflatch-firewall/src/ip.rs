//! IP addresses and ranges, and finding this machine's own.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Subnets};
use tflatch_auth::{Machine, management};

use crate::{Error, Result};

/// The service that is asked for this machine's IP address unless the user names another.
pub const LOOK_UP_SERVICE: &str = "https://checkip.amazonaws.com";

/// One IPv4 address, with or without `/32`. A lease never opens a range.
pub fn parse_ip(text: &str) -> Result<Ipv4Addr> {
    let bare = text.trim().trim_end_matches("/32");
    let problem = match bare.parse() {
        Ok(IpAddr::V4(ip)) if !ip.is_unspecified() => return Ok(ip),
        Ok(IpAddr::V6(_)) => "is IPv6, which most of these firewalls do not accept",
        _ => "is not a single IP address",
    };
    let shown: String = text.chars().take(60).collect();
    Err(Error::Failed(format!(
        "{shown:?} {problem}; give this machine's IPv4 address with --ip"
    )))
}

/// An IP address or a CIDR block. A bare address equals its `/32`.
pub fn parse_range(text: &str) -> Option<IpNet> {
    let block = text.parse::<IpNet>().map(|block| block.trunc());
    block
        .ok()
        .or_else(|| Some(text.parse::<IpAddr>().ok()?.into()))
}

/// The IP addresses from `first` to `last`: as a CIDR block if they are one, or else as `FIRST-LAST`.
pub(crate) fn range_between(first: &str, last: &str) -> String {
    let ends = first.parse().ok().zip(last.parse().ok());
    let blocks = ends.map(|(first, last)| Ipv4Subnets::new(first, last, 0).collect::<Vec<_>>());
    match blocks.as_deref() {
        Some([block]) => block.to_string(),
        _ => format!("{first}-{last}"),
    }
}

/// Asks a service that answers with the caller's IP address as plain text.
pub(crate) fn look_up_ip(service: &str) -> Result<Ipv4Addr> {
    let answer = management::get_first_line(service, &Machine::current()).map_err(|error| {
        Error::Failed(format!(
            "cannot look up this machine's IP address: {error}; give it with --ip, or name another service with --ip-lookup"
        ))
    })?;
    parse_ip(&answer).map_err(|error| Error::Failed(format!("the look-up's answer {error}")))
}

/// The IPv4 address that a list's entry stands for, if it stands for only one.
pub(crate) fn single_ip(entry: &str) -> Option<Ipv4Addr> {
    match parse_range(entry)? {
        IpNet::V4(range) if range.prefix_len() == 32 => Some(range.addr()),
        _ => None,
    }
}
