//! moto, which plays AWS.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::sync::OnceLock;

use super::{Server, command};
use crate::net::wire;
use crate::{Request, Response};

const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 5000);

static MOTO: OnceLock<Server> = OnceLock::new();

/// Passes a request on, and starts moto for the first.
pub(crate) fn forward(request: &Request) -> Response {
    MOTO.get_or_init(|| {
        let mut moto = command("moto_server");
        moto.args([
            "--host",
            &ADDRESS.ip().to_string(),
            "--port",
            &ADDRESS.port().to_string(),
        ]);
        moto.env("MOTO_EC2_LOAD_DEFAULT_AMIS", "false");
        Server::start("moto", &mut moto, || TcpStream::connect(ADDRESS).is_ok())
    });
    wire::send(ADDRESS, request).expect("moto answers")
}

/// Forgets what the last scenario made.
pub(crate) fn reset() {
    if MOTO.get().is_some() {
        let reply = forward(&Request::new("POST", "localhost", "/moto-api/reset"));
        assert!(reply.is_success(), "moto did not reset: {}", reply.text());
    }
}
