//! Proxy, DNS, TCP and TLS, in that order.

use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use crate::proxy::Proxy;
use crate::socket::{Duplex, describe};
use crate::{ClientOptions, ErrorKind, Network, ProxySource, Result, Url, UrlExt, parse_url, tls};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const METADATA_CONNECT_LIMIT: Duration = Duration::from_secs(1);

pub(crate) fn dial(network: &Network, options: &ClientOptions, target: &Url) -> Result<Duplex> {
    let proxy = options.proxy.select(target, &network.environment)?;
    let mut duplex = first_hop(network, options, proxy.as_ref(), target)?;
    match proxy {
        Some(proxy) if !target.is_https() && !proxy.is_socks() => {
            duplex.stream = Box::new(proxy.forwarding(duplex.stream, target));
        }
        Some(proxy) => proxy.tunnel(&mut duplex, target)?,
        None => {}
    }
    secure(network, options, target, duplex)
}

/// A connection to the proxy, or to the target if there is none.
pub(crate) fn first_hop(
    network: &Network,
    options: &ClientOptions,
    proxy: Option<&Proxy>,
    target: &Url,
) -> Result<Duplex> {
    let limit = if matches!(options.proxy, ProxySource::MetadataService) {
        METADATA_CONNECT_LIMIT
    } else {
        CONNECT_LIMIT
    };
    let Some(proxy) = proxy else {
        return connect(network, target, &allowed_addresses(network, target)?, limit);
    };
    // A name that only the proxy can resolve is left to the proxy's own rules.
    if network.allowed.is_some()
        && let Err(refusal) = allowed_addresses(network, target)
        && refusal.kind() == ErrorKind::AddressNotAllowed
    {
        return Err(refusal);
    }
    resolve(network, &proxy.url)
        .and_then(|addresses| connect(network, &proxy.url, &addresses, limit))
        .and_then(|duplex| secure(network, &ClientOptions::default(), &proxy.url, duplex))
        .map_err(|error| proxy.failure(format!("is unreachable: {error}")))
}

fn secure(
    network: &Network,
    options: &ClientOptions,
    url: &Url,
    mut duplex: Duplex,
) -> Result<Duplex> {
    if url.is_https() {
        duplex.stream = tls::handshake(network, options, url, duplex.stream)?;
    }
    Ok(duplex)
}

/// The IP addresses that a request to `url` might connect to, to pin another program to them.
pub fn addresses(network: &Network, url: &str) -> Result<Vec<IpAddr>> {
    let addresses = allowed_addresses(network, &parse_url(url)?)?;
    Ok(addresses.iter().map(SocketAddr::ip).collect())
}

/// The addresses of a host that may be connected to.
fn allowed_addresses(network: &Network, url: &Url) -> Result<Vec<SocketAddr>> {
    let mut addresses = resolve(network, url)?;
    if let (Some(allowed), Some(first)) = (&network.allowed, addresses.first().map(SocketAddr::ip))
    {
        addresses.retain(|address| allowed(address.ip()));
        if addresses.is_empty() {
            return Err(
                ErrorKind::AddressNotAllowed.error(format!("{first} is not a public address"))
            );
        }
    }
    Ok(addresses)
}

fn connect(
    network: &Network,
    url: &Url,
    addresses: &[SocketAddr],
    limit: Duration,
) -> Result<Duplex> {
    let mut failure = io::Error::from(io::ErrorKind::TimedOut);
    for (address, untried) in addresses.iter().zip((1..=addresses.len()).rev()) {
        // An address that drops packets must not use up the time of the next.
        let share = if untried > 1 {
            network.time_left() / 2
        } else {
            network.time_left()
        };
        match TcpStream::connect_timeout(address, share.min(limit).max(Duration::from_millis(1))) {
            Ok(tcp) => return Ok(Duplex::new(tcp, network)),
            Err(error) => failure = error,
        }
    }
    let why = match failure.kind() {
        io::ErrorKind::TimedOut => {
            "no answer, as when a firewall drops this machine's packets".to_owned()
        }
        _ => describe(&failure),
    };
    Err(ErrorKind::Connect.error(format!("cannot connect to {}: {why}", url.server())))
}

fn resolve(network: &Network, url: &Url) -> Result<Vec<SocketAddr>> {
    if let Some(ip) = url.ip() {
        return Ok(vec![SocketAddr::new(ip, url.tcp_port())]);
    }
    // The system's resolver takes no time limit, so it gets a thread that can be left behind.
    let (sender, receiver) = mpsc::channel();
    let name = (url.hostname().to_owned(), url.tcp_port());
    thread::spawn(move || sender.send(name.to_socket_addrs().map(Vec::from_iter)));
    match receiver.recv_timeout(network.time_left()) {
        Ok(Ok(addresses)) if !addresses.is_empty() => Ok(addresses),
        Ok(_) => Err(ErrorKind::Dns.error(format!("{} does not resolve", url.hostname()))),
        Err(_) => Err(ErrorKind::Dns.error(format!("{} did not resolve in time", url.hostname()))),
    }
}
