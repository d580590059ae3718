//! A stream of bytes to a port on a pod's loopback, through the API server.
//!
//! SPDY comes first, because containerd spends four times the CPU on a WebSocket's upload. The
//! WebSocket is for the gateways that pass nothing else.

mod handshake;
mod spdy;
mod websocket;
mod wire;

use std::io;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tflatch_auth::kubernetes::Api;

use self::handshake::Answer;
use self::wire::Wire;

use crate::{Cause, Error, Result};

const LIMIT: Duration = Duration::from_secs(20);

/// Each with the state of its frame reader.
enum Protocol {
    Spdy(spdy::Reader),
    WebSocket(websocket::Reader),
}

/// Nothing on it blocks.
pub(super) struct PortForward {
    wire: Wire,
    protocol: Protocol,
}

impl PortForward {
    /// `needs_websocket` remembers a server that only a WebSocket reached.
    pub(super) fn open(
        api: &Api,
        namespace: &str,
        pod: &str,
        needs_websocket: &AtomicBool,
    ) -> Result<Self> {
        let path = format!("/api/v1/namespaces/{namespace}/pods/{pod}/portforward");
        if !needs_websocket.load(Ordering::Relaxed) {
            match Self::open_with(api, Protocol::Spdy(spdy::Reader::default()), &path) {
                // A gateway's refusal can have any status.
                Err(error) if matches!(error.cause(), Cause::PortForward | Cause::Permission) => {}
                outcome => return outcome,
            }
        }
        Self::open_with(
            api,
            Protocol::WebSocket(websocket::Reader::default()),
            &path,
        )
        .inspect(|_| needs_websocket.store(true, Ordering::Relaxed))
    }

    fn open_with(api: &Api, protocol: Protocol, path: &str) -> Result<Self> {
        let ask = || {
            let (duplex, request) = api.open(path, LIMIT)?;
            handshake::ask(duplex, &request, &protocol).map_err(|error| open_failure(&error))
        };
        let mut answer = ask()?;
        if matches!(answer, Answer::Refused(401, _)) {
            api.forget_credential();
            answer = ask()?;
        }
        match answer {
            Answer::Upgraded(wire) => Ok(Self { wire, protocol }),
            Answer::Refused(status, words) => Err(refused(status, words)),
        }
    }

    pub(super) fn socket(&self) -> &TcpStream {
        self.wire.duplex.socket()
    }

    /// Sends the parts as one frame, which is taken even when it cannot be sent yet.
    pub(super) fn queue(&mut self, parts: &[&[u8]]) -> io::Result<()> {
        self.wire.queue(match self.protocol {
            Protocol::Spdy(_) => spdy::data(parts),
            Protocol::WebSocket(_) => websocket::data(parts)?,
        })
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.wire.flush()
    }

    /// At least one byte from the port. The stream's end is an error, as the relay never ends it.
    pub(super) fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.protocol {
            Protocol::Spdy(reader) => reader.receive(&mut self.wire, buffer),
            Protocol::WebSocket(reader) => reader.receive(&mut self.wire, buffer),
        }
    }
}

fn open_failure(error: &io::Error) -> Error {
    let why = match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => "no answer in time".to_owned(),
        io::ErrorKind::UnexpectedEof => "the connection was closed".to_owned(),
        _ => error.to_string(),
    };
    Cause::PortForward.error(format!("the port-forward did not open: {why}"))
}

fn refused(status: u16, words: Option<String>) -> Error {
    let cause = match status {
        401 => Cause::Cluster,
        403 => Cause::Permission,
        _ => Cause::PortForward,
    };
    let words = words.map(|words| format!(": {words}")).unwrap_or_default();
    cause.error(format!(
        "the API server answered the port-forward with {status}{words}"
    ))
}
