//! HTTP for bodies of any size, with the proxies, CAs and diagnoses of every other request here.
//!
//! Nothing is tried twice and no redirect is followed: a stream can be read only once, and only
//! the caller knows which headers may go to another host.

use std::io::{self, Read};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use ureq::http::{self, HeaderMap, StatusCode};
use ureq::{BodyReader, SendBody};

use super::client::Broken;
use super::dial::{admitted, describe};
pub use super::url::shown_url;
use super::{Link, Response, Trust, Url, tls};
use crate::{Cause, Machine, Origin, Result, Session, Setting};

/// As much of a refusal as is read.
const REFUSAL_LIMIT: u64 = 64 << 10;

/// A way to send requests. Each has a connection and a time limit of its own.
#[derive(Clone)]
pub struct Transfer {
    session: Session,
    limit: Duration,
    link: Link,
}

/// A body to send, and its length.
pub type Body<'a> = (&'a mut dyn Read, u64);

impl Transfer {
    /// A request and its reply may take `limit` in all, and be silent for `stall`.
    pub fn new(machine: Machine, limit: Duration, stall: Duration) -> Self {
        let mut session = Session::new(machine, limit);
        session.stall = stall;
        Self {
            session,
            limit,
            link: Link::default(),
        }
    }

    /// Connects only to addresses that `admits`, judged after the name is resolved. Any other is
    /// an error of [`Cause::Firewall`], which nothing else here gives before a reply.
    pub fn fenced(mut self, admits: impl Fn(IpAddr) -> bool + Send + Sync + 'static) -> Self {
        self.session.fence = Some(Arc::new(admits));
        self
    }

    /// The same with another time limit.
    pub fn within(&self, limit: Duration) -> Self {
        Self {
            limit,
            ..self.clone()
        }
    }

    pub(crate) fn over(&self, link: Link) -> Self {
        Self {
            link,
            ..self.clone()
        }
    }

    pub(crate) fn session(&self, limit: Duration) -> Session {
        self.session.renewed(limit)
    }

    /// The addresses that a request to `url` might connect to, for another program to be held to.
    pub fn addresses(&self, url: &str) -> Result<Vec<IpAddr>> {
        let addresses = admitted(&self.session(self.limit), &Url::parse(url)?)?;
        Ok(addresses.iter().map(std::net::SocketAddr::ip).collect())
    }

    /// Sends a request. Any reply is a success here, whatever its status.
    pub fn send(&self, mut request: http::Request<()>, body: Option<Body>) -> Result<Reply> {
        let url = Url::parse(&request.uri().to_string())?;
        let values = request.headers().values();
        let secrets = (values.filter(|value| value.is_sensitive()))
            .filter_map(|value| Some(value.to_str().ok()?.rsplit(' ').next()?.to_owned()))
            .filter(|secret| !secret.is_empty())
            .collect();
        let client = self.session(self.limit).client(self.link.clone());
        let sent = match body {
            Some((reader, length)) => {
                (request.headers_mut()).insert(http::header::CONTENT_LENGTH, length.into());
                (client.agent).run(request.map(|()| SendBody::from_reader(reader)))
            }
            None => client.agent.run(request),
        };
        let (head, body) = sent
            .map_err(|error| {
                let (Broken::Before(error) | Broken::Midway(error)) = Broken::of(error, &url);
                error
            })?
            .into_parts();
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body: body.into_reader(),
            server: url,
            secrets,
        })
    }

    /// Settings for TLS in another protocol, which trust the system's CAs or those in a file.
    pub fn tls(&self, ca_file: Option<&str>) -> Result<ClientConfig> {
        let file = ca_file.map(|path| Setting::known(Origin::named(path), path));
        let trust = file.map(|file| Trust::file(&file, &self.session.machine));
        self.tls_with(trust.transpose()?.unwrap_or_default())
    }

    /// Settings for TLS that encrypt, and believe any server.
    pub fn unverified_tls(&self) -> Result<ClientConfig> {
        self.tls_with(Trust::Anyone(Origin::named("the caller")))
    }

    fn tls_with(&self, trust: Trust) -> Result<ClientConfig> {
        let link = Link {
            trust,
            ..Link::default()
        };
        tls::config(&self.session, &link)
            .map_err(|error| Cause::Tls.error(format!("cannot set up TLS: {error}")))
    }
}

/// A reply whose body is yet to be read.
pub struct Reply {
    /// Its status.
    pub status: StatusCode,
    headers: HeaderMap,
    body: BodyReader<'static>,
    server: Url,
    secrets: Vec<String>,
}

impl Reply {
    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The length that the body is said to have.
    pub fn length(&self) -> Option<u64> {
        self.header("content-length")?.parse().ok()
    }

    /// The reply, or else a cloud service's refusal in its own words.
    pub fn ok(mut self) -> Result<Self> {
        if self.status.is_success() {
            return Ok(self);
        }
        let mut bytes = Vec::new();
        // The status says enough if the body is cut short.
        let _ = (&mut self.body).take(REFUSAL_LIMIT).read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let response = Response {
            status: self.status,
            body: text.trim_start_matches('\u{feff}').to_owned().into(),
            server: self.server,
            headers: self.headers,
            received: jiff::Timestamp::now(),
            secrets_sent: self.secrets.into(),
        };
        Err(response.refusal(response.cause()))
    }
}

impl Read for Reply {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.body.read(buffer).map_err(|error| {
            let message = format!("{} broke off its reply: {}", self.server, describe(&error));
            io::Error::new(error.kind(), message)
        })
    }
}
