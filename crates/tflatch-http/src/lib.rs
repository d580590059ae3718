//! Blocking HTTP that connects as Go programs do and says which step failed.
//!
//! `ureq` speaks the protocol. The connection under it is made here, because the step that fails
//! (proxy, DNS, TCP or TLS) is the answer that `whoami --live` exists to give.
//!
//! Nothing is sent twice and no redirect is followed: only the caller knows whether a request may
//! be repeated, and which headers may go to another host.

mod certificate;
mod client;
mod dial;
mod duplex;
mod error;
mod network;
mod options;
mod proxy;
mod reply;
mod request;
mod socket;
mod tls;
mod urls;

pub use certificate::{Certificate, ClientIdentity, Trust};
pub use client::{Body, Client};
pub use dial::addresses;
pub use duplex::Traffic;
pub use error::{Error, ErrorKind, Result};
pub use network::{Environment, Network};
pub use options::ClientOptions;
pub use proxy::{ProxySetting, ProxySource};
pub use reply::Reply;
pub use request::Request;
pub use socket::Duplex;
pub use tls::tls_config;
pub use url::Url;
pub use urls::{UrlExt, escape, escape_path, host_label, parse_url, shown_url, with_query};
