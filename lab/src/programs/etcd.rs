//! One etcd for both API servers.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Server, command};
use crate::net::wire;
use crate::{Request, support};

const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 2379);

/// Starts etcd if need be, and returns its URL.
pub(super) fn url() -> String {
    static ETCD: OnceLock<Server> = OnceLock::new();
    let url = format!("http://{ADDRESS}");
    ETCD.get_or_init(|| {
        let mut etcd = command("etcd");
        etcd.arg("--data-dir").arg(support::path("etcd"));
        etcd.args([
            "--listen-client-urls",
            &url,
            "--advertise-client-urls",
            &url,
        ]);
        let health = Request::new("GET", "localhost", "/health");
        Server::start("etcd", &mut etcd, || {
            wire::send(ADDRESS, &health).is_ok_and(|reply| reply.is_success())
        })
    });
    url
}

/// The keys below `/FOLDER/`, in the base64 that etcd's gateway speaks.
pub(super) fn keys(folder: &str) -> BTreeSet<String> {
    let range = json!({
        "key": BASE64_STANDARD.encode(format!("/{folder}/")),
        "range_end": BASE64_STANDARD.encode(format!("/{folder}0")),
        "keys_only": true,
    });
    let reply = call("/v3/kv/range", &range);
    let entries = reply["kvs"].as_array().into_iter().flatten();
    entries
        .filter_map(|entry| entry["key"].as_str().map(str::to_owned))
        .collect()
}

pub(super) fn delete(key: &str) {
    call("/v3/kv/deleterange", &json!({ "key": key }));
}

fn call(path: &str, body: &Value) -> Value {
    let request = Request::new("POST", "localhost", path).with_json(body);
    let reply = wire::send(ADDRESS, &request).expect("etcd answers");
    assert!(reply.is_success(), "etcd refused {path}: {}", reply.text());
    reply.value()
}
