//! Proxy, DNS, TCP and TLS, in that order.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::{ClientIdentity, Trust, Url, Via, tls};
use crate::{Cause, Result, Session};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const LOCAL_CONNECT_LIMIT: Duration = Duration::from_secs(1);

/// How to connect to a server.
#[derive(Clone, Debug, Default)]
pub(crate) struct Link {
    pub(crate) via: Via,
    pub(crate) trust: Trust,
    pub(crate) identity: Option<ClientIdentity>,
    /// The name to expect in the certificate, when it is not the host.
    pub(crate) server_name: Option<String>,
}

impl Link {
    pub(crate) fn local() -> Self {
        Self {
            via: Via::Local,
            ..Self::default()
        }
    }
}

pub(super) trait Stream: Read + Write + Send + Sync {}
impl<S: Read + Write + Send + Sync> Stream for S {}

pub(super) fn dial(session: &Session, link: &Link, target: &Url) -> Result<Box<dyn Stream>> {
    let limit = if matches!(link.via, Via::Local) {
        LOCAL_CONNECT_LIMIT
    } else {
        CONNECT_LIMIT
    };
    let stream = match link.via.proxy_for(target, &session.machine)? {
        None => connect(session, target, limit)?,
        Some(proxy) => {
            let reached = connect(session, &proxy.url, limit)
                .and_then(|stream| secure(session, &Link::default(), &proxy.url, stream));
            let mut stream =
                reached.map_err(|error| proxy.failure(format!("is out of reach: {error}")))?;
            if !target.is_https() && !proxy.is_socks() {
                return Ok(Box::new(proxy.forwarding(stream, target)));
            }
            proxy.tunnel(&mut stream, target)?;
            stream
        }
    };
    secure(session, link, target, stream)
}

fn secure(
    session: &Session,
    link: &Link,
    url: &Url,
    stream: Box<dyn Stream>,
) -> Result<Box<dyn Stream>> {
    if url.is_https() {
        tls::handshake(session, link, url, stream)
    } else {
        Ok(stream)
    }
}

fn connect(session: &Session, url: &Url, limit: Duration) -> Result<Box<dyn Stream>> {
    let addresses = resolve(session, url)?;
    let mut failure = io::Error::from(io::ErrorKind::TimedOut);
    for (address, untried) in addresses.iter().zip((1..=addresses.len()).rev()) {
        // An address that drops packets must not use up the time of the next.
        let share = if untried > 1 {
            session.time_left() / 2
        } else {
            session.time_left()
        };
        match TcpStream::connect_timeout(address, share.min(limit).max(Duration::from_millis(1))) {
            Ok(socket) => {
                // Only a matter of speed.
                let _ = socket.set_nodelay(true);
                return Ok(Box::new(Timed {
                    socket,
                    session: session.clone(),
                }));
            }
            Err(error) => failure = error,
        }
    }
    let why = match failure.kind() {
        io::ErrorKind::TimedOut => {
            "no answer, as when a firewall drops this machine's packets".to_owned()
        }
        _ => describe(&failure),
    };
    Err(Cause::Unreachable.error(format!("cannot connect to {url}: {why}")))
}

fn resolve(session: &Session, url: &Url) -> Result<Vec<SocketAddr>> {
    if let Some(ip) = url.ip() {
        return Ok(vec![SocketAddr::new(ip, url.port)]);
    }
    // The system's resolver takes no time limit, so it gets a thread that can be left behind.
    let (sender, receiver) = mpsc::channel();
    let name = (url.host.clone(), url.port);
    thread::spawn(move || sender.send(name.to_socket_addrs().map(Vec::from_iter)));
    match receiver.recv_timeout(session.time_left()) {
        Ok(Ok(addresses)) if !addresses.is_empty() => Ok(addresses),
        Ok(_) => Err(Cause::Dns.error(format!("{} does not resolve", url.host))),
        Err(_) => Err(Cause::Dns.error(format!("{} did not resolve in time", url.host))),
    }
}

pub(super) fn describe(error: &io::Error) -> String {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, TimedOut, UnexpectedEof, WouldBlock};
    match error.kind() {
        TimedOut | WouldBlock => "no answer in time".to_owned(),
        UnexpectedEof | ConnectionReset | BrokenPipe => "the connection was closed".to_owned(),
        _ if error.raw_os_error().is_some() => error.kind().to_string(),
        _ => error.to_string(),
    }
}

/// A socket on which no read or write outlasts the session, however slowly the bytes drip.
struct Timed {
    socket: TcpStream,
    session: Session,
}

impl Timed {
    fn time_left(&self) -> io::Result<Duration> {
        Some(self.session.time_left())
            .filter(|left| !left.is_zero())
            .ok_or(io::ErrorKind::TimedOut.into())
    }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(Some(self.time_left()?))?;
        self.socket.read(buffer)
    }
}

impl Write for Timed {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(self.time_left()?))?;
        self.socket.write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}
