//! Blocking HTTP that connects as Go programs do and says which step failed.
//!
//! `ureq` speaks the protocol. The connection under it is made here, because the step that fails
//! (proxy, DNS, TCP or TLS) is the answer that `whoami --live` exists to give.

mod certificate;
mod client;
mod dial;
mod duplex;
mod proxy;
mod request;
mod response;
mod tls;
pub mod transfer;
mod url;

pub(crate) use certificate::{Certificate, ClientIdentity, Trust};
pub(crate) use client::Client;
pub(crate) use dial::{Link, dial_duplex};
pub use duplex::{Duplex, Onward};
pub(crate) use proxy::Via;
pub(crate) use request::Request;
pub(crate) use response::Response;
pub(crate) use url::{Url, escape, escape_path, host_label, shown_url, with_query};
