//! One server for every stand-in: it routes by host name, and records what it is asked.

use std::collections::BTreeSet;
use std::fmt;
use std::io;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use rustls::{ServerConnection, StreamOwned};

use super::http::{Request, Response};
use super::{FRONT, NAME_SERVER, dns, tls, wire};
use crate::api_models;
use crate::support::lock;

/// The host that stands for a proxy. Its stand-in gets what is sent to [`PROXY_PORT`].
pub(crate) const PROXY_HOST: &str = "proxy.lab.test";
pub(crate) const PROXY_PORT: u16 = 3128;

/// A request that a stand-in saw, and its answer.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// What was asked.
    pub request: Request,
    /// What was answered.
    pub response: Response,
}

impl fmt::Display for Exchange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request {
            method,
            host,
            caller,
            ..
        } = &self.request;
        write!(
            out,
            "{caller} {} {method} {host} {}",
            self.response.status,
            self.request.target()
        )
    }
}

type Handler = Arc<dyn Fn(&Request) -> Option<Response> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Front {
    routes: Mutex<Vec<(String, Handler)>>,
    exchanges: Mutex<Vec<Exchange>>,
    /// Those that an API model covers, kept apart because a scenario may take the others.
    to_validate: Mutex<Vec<Exchange>>,
}

impl Front {
    pub(crate) fn open() -> io::Result<Arc<Self>> {
        let front = Arc::new(Self::default());
        for port in [80, 443, PROXY_PORT] {
            let listener = TcpListener::bind((FRONT, port))?;
            let front = Arc::clone(&front);
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let front = Arc::clone(&front);
                    thread::spawn(move || front.converse(client, port));
                }
            });
        }
        // The second is for machines, which have a loopback address of their own.
        for address in [NAME_SERVER, FRONT] {
            let names = UdpSocket::bind((address, 53))?;
            let known = Arc::clone(&front);
            thread::spawn(move || dns::serve(&names, |host| known.serves(host)));
        }
        Ok(front)
    }

    pub(crate) fn serves(&self, host: &str) -> bool {
        !self.handlers(host).is_empty()
    }

    /// Forgets the last scenario's stand-ins and requests.
    pub(crate) fn clear(&self) {
        lock(&self.routes).clear();
        lock(&self.exchanges).clear();
        lock(&self.to_validate).clear();
    }

    /// The newest handler for a host is asked first, and `None` passes to the one before.
    pub(crate) fn route<R: Into<Option<Response>>>(
        &self,
        hosts: &str,
        handler: impl Fn(&Request) -> R + Send + Sync + 'static,
    ) {
        let handler: Handler = Arc::new(move |request| handler(request).into());
        lock(&self.routes).push((hosts.to_owned(), handler));
    }

    pub(crate) fn exchanges(&self) -> Vec<Exchange> {
        lock(&self.exchanges).clone()
    }

    pub(crate) fn take_exchanges(&self, hosts: &str) -> Vec<Exchange> {
        lock(&self.exchanges)
            .extract_if(.., |seen| matches(hosts, &seen.request.host))
            .collect()
    }

    pub(crate) fn take_api_violations(&self) -> BTreeSet<String> {
        let exchanges = std::mem::take(&mut *lock(&self.to_validate));
        api_models::api_violations(&exchanges)
    }

    fn converse(&self, client: TcpStream, port: u16) -> Result<()> {
        let caller = client.peer_addr()?.ip();
        client.set_nodelay(true)?;
        let answer = |request: &Request| self.answer(request);
        match port {
            443 => {
                let connection = ServerConnection::new(tls::for_any_name())?;
                wire::serve(StreamOwned::new(connection, client), caller, answer)
            }
            PROXY_PORT => wire::serve(client, caller, |request| {
                answer(&Request {
                    host: PROXY_HOST.to_owned(),
                    ..request.clone()
                })
            }),
            _ => wire::serve(client, caller, answer),
        }
    }

    fn answer(&self, request: &Request) -> Response {
        let response = self
            .handlers(&request.host)
            .iter()
            .find_map(|handler| handler(request));
        let response = response.unwrap_or_else(|| Response::empty(404));
        let exchange = Exchange {
            request: request.clone(),
            response: response.clone(),
        };
        if api_models::api_of(request).is_some() {
            lock(&self.to_validate).push(exchange.clone());
        }
        lock(&self.exchanges).push(exchange);
        response
    }

    fn handlers(&self, host: &str) -> Vec<Handler> {
        let routes = lock(&self.routes);
        let matching = routes
            .iter()
            .rev()
            .filter(|(hosts, _)| matches(hosts, host));
        matching.map(|(_, handler)| Arc::clone(handler)).collect()
    }
}

/// `hosts` is a host name, or `*` and how the names end.
fn matches(hosts: &str, host: &str) -> bool {
    hosts
        .strip_prefix('*')
        .map_or(hosts == host, |ending| host.ends_with(ending))
}
