//! The local proxy: one loopback port that speaks HTTP and SOCKS5, behind a password.

mod http;
mod socks;
#[cfg(test)]
mod tests;

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use tflatch_http::{Duplex, Network, Traffic};
use tflatch_logs::read_through;

use crate::hosts::Routing;
use crate::notices::Notices;
use crate::pump::{LARGE_CHUNK, Pump, SMALL_CHUNK, Upstream};
use crate::relay::Relay;
use crate::secret::Key;
use crate::target::Target;
use crate::{Cause, Error, Result};

/// The user name that goes with the password.
pub(crate) const USER: &str = "tflatch";
const FEW_CONNECTIONS: usize = 16;
const MOST_CONNECTIONS: u16 = 1000;
/// The time for a client to send its password and its request.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);
/// With the Job's removal, within the ten seconds that a cancelled CI job has.
const DRAIN_LIMIT: Duration = Duration::from_secs(5);
const CONNECT_LIMIT: Duration = Duration::from_secs(30);

/// What a client that knows the password has asked for.
struct Request {
    target: Target,
    form: Form,
}

enum Form {
    Socks,
    Connect,
    /// A request in plain HTTP, with its head as the target should get it.
    Plain(Vec<u8>),
}

/// Opens the connection to a target, through the relay or directly.
pub(crate) struct Outbound {
    pub(crate) routing: Routing,
    /// Without one, no host is tunnelled.
    pub(crate) relay: Option<Arc<Relay>>,
    pub(crate) network: Network,
    pub(crate) notices: Notices,
}

/// A listening proxy, which stops accepting when it is dropped.
pub(crate) struct Proxy {
    address: SocketAddr,
    accepting: Option<JoinHandle<()>>,
    server: Arc<Server>,
}

pub(crate) fn bind(address: SocketAddr) -> Result<TcpListener> {
    if !address.ip().is_loopback() {
        return Err(Error::settings(
            format!("{address} is not a loopback address"),
            "the proxy's password travels in the clear, so use one such as 127.0.0.1:8118",
        ));
    }
    let listener = TcpListener::bind(address).map_err(|error| {
        Error::settings(
            format!("cannot listen on {address}: {error}"),
            "choose another port with --listen, or leave it out for a free one",
        )
    })?;
    tflatch_os::socket::set_backlog(&listener, MOST_CONNECTIONS);
    Ok(listener)
}

impl Proxy {
    pub(crate) fn start(socket: TcpListener, password: Key, outbound: Outbound) -> Result<Self> {
        let failed = |error| Cause::Settings.error(format!("cannot start the proxy: {error}"));
        let address = socket.local_addr().map_err(failed)?;
        let server = Arc::new(Server {
            password,
            outbound,
            uploads: Arc::default(),
            is_closed: AtomicBool::new(false),
        });
        let serving = Arc::clone(&server);
        let accepting = thread::Builder::new().spawn(move || serving.accept(&socket));
        Ok(Self {
            address,
            server,
            accepting: Some(accepting.map_err(failed)?),
        })
    }

    /// Waits for uploads to finish, because a client that has already closed cannot wait for them.
    pub(crate) fn drain(&self) {
        let (start, mut idle_checks) = (Instant::now(), 0);
        // Twice, because a connection's thread may not have woken to its last bytes yet.
        while idle_checks < 2 {
            thread::sleep(Duration::from_millis(50));
            let uploads = Arc::strong_count(&self.server.uploads) - 1;
            idle_checks = if uploads == 0 { idle_checks + 1 } else { 0 };
            if uploads > 0 && start.elapsed() > DRAIN_LIMIT {
                let what = format!(
                    "connections that were still sending when the tunnel closed: {uploads}"
                );
                return self.server.outbound.notices.warning(what);
            }
        }
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.is_closed.store(true, Ordering::SeqCst);
        // Only a connection wakes the thread that waits for one.
        let woken = TcpStream::connect_timeout(&self.address, Duration::from_secs(1));
        if let (Ok(_), Some(accepting)) = (woken, self.accepting.take()) {
            let _ = accepting.join();
        }
    }
}

struct Server {
    password: Key,
    outbound: Outbound,
    uploads: Arc<()>,
    is_closed: AtomicBool,
}

impl Server {
    fn accept(self: Arc<Self>, socket: &TcpListener) {
        for client in socket.incoming() {
            if self.is_closed.load(Ordering::SeqCst) {
                return;
            }
            let served = client.and_then(|client| {
                // Each connection's thread holds one reference.
                if Arc::strong_count(&self) > usize::from(MOST_CONNECTIONS) {
                    return Err(io::Error::other(format!("{MOST_CONNECTIONS} are open")));
                }
                let server = Arc::clone(&self);
                thread::Builder::new().spawn(move || server.serve(&client))
            });
            if let Err(error) = served {
                let refusal = format!("the proxy refused a connection: {error}");
                self.outbound.notices.warning(refusal);
                thread::sleep(Duration::from_millis(20));
            }
        }
    }

    fn serve(self: &Arc<Self>, mut client: &TcpStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        client.set_write_timeout(Some(HANDSHAKE_LIMIT))?;
        let deadline = Instant::now() + HANDSHAKE_LIMIT;
        let mut handshake = BufReader::new(until(deadline, client));
        let request = match handshake.fill_buf()?.first() {
            Some(&socks::VERSION) => socks::read(&mut handshake, &mut client, &self.password)?,
            Some(_) => http::read(&mut handshake, &mut client, &self.password)?,
            None => None,
        };
        let Some(Request { target, form }) = request else {
            return linger(client, handshake);
        };
        let opened = self.outbound.open(&target, &form);
        let refusal = opened.as_ref().err();
        match form {
            Form::Socks => client.write_all(&socks::answer(refusal))?,
            Form::Plain(_) if refusal.is_none() => {}
            Form::Connect | Form::Plain(_) => client.write_all(&http::answer(refusal))?,
        }
        let Ok((mut upstream, mut first)) = opened else {
            return linger(client, handshake);
        };
        first.extend(handshake.buffer());
        drop(handshake);
        let mut response = matches!(form, Form::Plain(_)).then(http::LastResponse::default);
        let chunk_size = if Arc::strong_count(self) <= FEW_CONNECTIONS {
            LARGE_CHUNK
        } else {
            SMALL_CHUNK
        };
        let pump = Pump {
            client,
            upstream: upstream.as_mut(),
            chunk_size,
            rewrite: &mut |chunk| {
                if let Some(response) = &mut response {
                    response.mark(chunk);
                }
            },
            uploads: &self.uploads,
        };
        pump.run(first)
    }
}

/// Closing with bytes unread would reset the connection, and could cost the client its refusal.
fn linger(client: &TcpStream, mut rest: impl Read) -> io::Result<()> {
    client.shutdown(std::net::Shutdown::Write)?;
    io::copy(&mut rest, &mut io::sink()).map(drop)
}

impl Outbound {
    /// The connection to the target, and the bytes to send on it first.
    fn open(&self, target: &Target, form: &Form) -> Result<(Box<dyn Upstream>, Vec<u8>)> {
        let (traffic, head) = match form {
            Form::Socks => (Traffic::Any, &[][..]),
            Form::Connect => (Traffic::Https, &[][..]),
            Form::Plain(head) => (Traffic::Http(head), &head[..]),
        };
        let relay = self.relay.as_ref();
        if let Some(relay) = relay.filter(|_| self.routing.uses_relay(target)) {
            let connection = relay.connect(target);
            let connection = connection.inspect_err(|error| self.notices.failure(error))?;
            return Ok((Box::new(connection), head.to_vec()));
        }
        let network = self.network.renewed(CONNECT_LIMIT);
        let opened = Duplex::open(&network, &target.host, target.port, traffic)
            .map_err(|error| error.to_string())
            .and_then(|upstream| {
                upstream
                    .release()
                    .map(|()| upstream)
                    .map_err(|error| error.to_string())
            });
        let upstream = opened.map_err(|why| {
            let error =
                Cause::Target.error(format!("{target} does not go through the pod, and {why}"));
            if !target.is_local() {
                let help = format!(
                    "if only the cluster can reach it, add --host {}",
                    target.name()
                );
                self.notices.failure(&error.clone().with_help(help));
            }
            error
        })?;
        Ok((Box::new(upstream), Vec::new()))
    }
}

/// Reads from a client that has not authenticated yet, with one deadline for all reads.
fn until(deadline: Instant, client: &TcpStream) -> impl Read {
    read_through(client, move |client, buffer| {
        let left = deadline.checked_duration_since(Instant::now());
        client.set_read_timeout(Some(left.ok_or(io::ErrorKind::TimedOut)?))?;
        client.read(buffer)
    })
}
