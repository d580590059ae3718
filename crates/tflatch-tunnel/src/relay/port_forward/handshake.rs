//! The HTTP request that turns a connection to the API server into a port-forward.

use std::io::{self, Read, Write};

use httparse::EMPTY_HEADER;
use secrecy::zeroize::Zeroizing;
use serde_json::Value as Json;
use tflatch_http::{Duplex, Request};
use tungstenite::handshake::client::generate_key;
use tungstenite::handshake::derive_accept_key;
use tungstenite::http::{HeaderValue, Uri};

use super::wire::Wire;
use super::{Protocol, spdy, websocket};
use crate::manifest::PORT;

const LARGEST_HEAD: usize = 32 << 10;

pub(super) enum Answer {
    Upgraded(Wire),
    /// The status, and the server's words if it had any.
    Refused(u16, Option<String>),
}

pub(super) fn ask(
    mut duplex: Duplex,
    request: &Request,
    protocol: &Protocol,
) -> io::Result<Answer> {
    let key = generate_key();
    let accept = derive_accept_key(key.as_bytes());
    let (method, query, asked, expected) = match protocol {
        Protocol::Spdy(_) => {
            let agreed = [
                ("upgrade", "SPDY/3.1"),
                ("x-stream-protocol-version", spdy::PROTOCOL),
            ];
            let asked = [&agreed[..], &[("content-length", "0")]].concat();
            ("POST", String::new(), asked, agreed)
        }
        Protocol::WebSocket(_) => {
            let inner = ("sec-websocket-protocol", websocket::PROTOCOL);
            let asked = vec![
                ("upgrade", "websocket"),
                ("sec-websocket-version", "13"),
                ("sec-websocket-key", &key),
                inner,
            ];
            (
                "GET",
                format!("?ports={PORT}"),
                asked,
                [("sec-websocket-accept", &*accept), inner],
            )
        }
    };
    let request = head(request, method, &query, &asked)
        .ok_or_else(|| io::Error::other("the address or the credential is not plain text"))?;
    duplex.write_all(&request)?;
    duplex.flush()?;

    // A byte at a time, as what follows the head belongs to the new protocol.
    let (mut head, mut byte) = (Vec::new(), [0]);
    while !head.ends_with(b"\r\n\r\n") && head.len() < LARGEST_HEAD {
        duplex.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let mut headers = vec![EMPTY_HEADER; 100];
    let mut reply = httparse::Response::new(&mut headers);
    reply.parse(&head).map_err(io::Error::other)?;
    let is_there = |(name, value): (&str, &str)| {
        let mut headers = reply.headers.iter();
        headers.any(|it| it.name.eq_ignore_ascii_case(name) && it.value == value.as_bytes())
    };
    match reply.code.unwrap_or_default() {
        101 if expected.into_iter().all(is_there) => {
            let mut wire = Wire::new(duplex)?;
            if matches!(protocol, Protocol::Spdy(_)) {
                wire.queue(spdy::opening(PORT))?;
            }
            Ok(Answer::Upgraded(wire))
        }
        101 => Err(io::Error::other("the server switched to another protocol")),
        status => Ok(Answer::Refused(status, server_message(&mut duplex))),
    }
}

fn head(
    request: &Request,
    method: &str,
    query: &str,
    headers: &[(&str, &str)],
) -> Option<Zeroizing<Vec<u8>>> {
    let url: Uri = format!("{}{query}", request.url).parse().ok()?;
    let usual = [
        ("host", url.authority()?.as_str().rsplit('@').next()?),
        ("user-agent", concat!("tflatch/", env!("CARGO_PKG_VERSION"))),
        ("connection", "Upgrade"),
    ];
    let identity = request.headers.iter();
    let identity = identity.map(|(name, value)| (name.as_str(), value.as_str()));
    let mut head = Zeroizing::new(Vec::new());
    write!(head, "{method} {} HTTP/1.1\r\n", url.path_and_query()?).ok()?;
    for (name, value) in usual
        .into_iter()
        .chain(headers.iter().copied())
        .chain(identity)
    {
        HeaderValue::from_str(value).ok()?;
        write!(head, "{name}: {value}\r\n").ok()?;
    }
    head.extend(b"\r\n");
    Some(head)
}

/// The message of the `Status` that came with the head, if one did. It is not worth waiting for.
fn server_message(duplex: &mut Duplex) -> Option<String> {
    let mut body = vec![0; 4096];
    duplex.release().ok()?;
    let length = duplex.read(&mut body).ok()?;
    let start = body[..length].iter().position(|&byte| byte == b'{')?;
    let mut values = serde_json::Deserializer::from_slice(&body[start..length]).into_iter::<Json>();
    Some(values.next()?.ok()?["message"].as_str()?.to_owned())
}
