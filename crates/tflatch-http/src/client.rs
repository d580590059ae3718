//! Sends requests through `ureq`, over connections that are made here.

use std::io::{self, Read, Write};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport,
};
use ureq::{AsSendBody, SendBody};

use crate::dial::dial;
use crate::socket::{Stream, describe};
use crate::{
    ClientOptions, Error, ErrorKind, Network, Reply, Request, Result, Url, UrlExt, parse_url,
};

/// A body to send, and its length.
pub type Body<'a> = (&'a mut dyn Read, u64);

/// An HTTP client that keeps its connections between requests.
pub struct Client {
    agent: ureq::Agent,
    dialer: Dialer,
}

impl Client {
    /// A client that connects with these options, until the network's deadline.
    pub fn new(network: Network, options: ClientOptions) -> Self {
        let config = Config::builder()
            .proxy(None)
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(concat!("tflatch/", env!("CARGO_PKG_VERSION")))
            .build();
        let dialer = Dialer { network, options };
        Self {
            agent: ureq::Agent::with_parts(config, dialer.clone(), NoResolver),
            dialer,
        }
    }

    /// How it connects.
    pub fn options(&self) -> &ClientOptions {
        &self.dialer.options
    }

    /// The proxy that a request to `url` goes through.
    pub fn proxy_for(&self, url: &Url) -> Result<Option<Url>> {
        let Dialer { network, options } = &self.dialer;
        let proxy = options.proxy.select(url, &network.environment)?;
        Ok(proxy.map(|proxy| proxy.url))
    }

    /// Connects and disconnects, without sending a request.
    pub fn check_connection(&self, url: &Url) -> Result<()> {
        dial(&self.dialer.network, &self.dialer.options, url).map(drop)
    }

    /// Sends a request. Any reply is a success here, whatever its status.
    pub fn send(&self, request: &Request) -> Result<Reply> {
        if request.method == "GET" {
            self.run(request, ())
        } else {
            self.run(request, request.body.as_str())
        }
    }

    /// Sends a request with a streamed body, or none, in place of its own.
    pub fn upload(&self, request: Request, body: Option<Body>) -> Result<Reply> {
        let Some((reader, length)) = body else {
            return self.run(&request, ());
        };
        let request = request.header("content-length", &length.to_string());
        self.run(&request, SendBody::from_reader(reader))
    }

    fn run(&self, request: &Request, body: impl AsSendBody) -> Result<Reply> {
        let server = parse_url(&request.url)?.server();
        let sent = self.agent.run(request.head()?.map(|()| body));
        let (head, body) = sent.map_err(|error| failure(error, &server))?.into_parts();
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body: body.into_reader(),
            server,
            secrets_sent: request.secrets.clone(),
        })
    }
}

fn failure(error: ureq::Error, server: &str) -> Error {
    let not_http = || ErrorKind::BadReply.error(format!("{server} sent a reply that is not HTTP"));
    match error {
        ureq::Error::Other(inner) => inner.downcast().map_or_else(|_| not_http(), |error| *error),
        // In TLS 1.3 the server refuses a client certificate only after the handshake.
        ureq::Error::Io(error) if error.kind() == io::ErrorKind::InvalidData => {
            ErrorKind::Tls.error(format!("{server} ended the TLS session: {error}"))
        }
        ureq::Error::Io(error) => {
            ErrorKind::NoReply.error(format!("{server} did not reply: {}", describe(&error)))
        }
        _ => not_http(),
    }
}

#[derive(Clone, derive_more::Debug)]
#[debug("Dialer")]
struct Dialer {
    network: Network,
    options: ClientOptions,
}

impl Connector for Dialer {
    type Out = Connection;

    fn connect(
        &self,
        details: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, ureq::Error> {
        let wrap = |error: Error| ureq::Error::Other(error.into());
        let url = parse_url(&details.uri.to_string()).map_err(wrap)?;
        let stream = dial(&self.network, &self.options, &url)
            .map_err(wrap)?
            .stream;
        Ok(Some(Connection {
            stream,
            buffers: LazyBuffers::new(64 << 10, 64 << 10),
            is_tls: url.is_https(),
        }))
    }
}

/// A connection as `ureq` sees it. The stream keeps the deadline itself.
#[derive(derive_more::Debug)]
#[debug("Connection")]
struct Connection {
    stream: Box<dyn Stream>,
    buffers: LazyBuffers,
    is_tls: bool,
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.write_all(&self.buffers.output()[..amount])?;
        Ok(self.stream.flush()?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let amount = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    fn is_open(&mut self) -> bool {
        true
    }

    fn is_tls(&self) -> bool {
        self.is_tls
    }
}

/// Behind a proxy, a name must not be resolved here at all.
#[derive(Debug)]
struct NoResolver;

impl Resolver for NoResolver {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        Ok(self.empty())
    }
}
