//! The network inside a worker's namespace. Nothing in it leads outside.

pub(crate) mod dns;
pub(crate) mod front;
pub(crate) mod http;
pub(crate) mod relay;
pub(crate) mod subnet;
pub(crate) mod tls;
pub(crate) mod wire;

use std::net::Ipv4Addr;

/// The address that every server in the lab sees a command call from.
pub const RUNNER_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 7);

pub(crate) const NAME_SERVER: Ipv4Addr = Ipv4Addr::LOCALHOST;
/// Where every stand-in answers. Go ignores `HTTPS_PROXY` for loopback, hence these addresses.
pub(crate) const FRONT: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 10);
pub(crate) const TARGET_CLUSTER: Ipv4Addr = Ipv4Addr::new(10, 124, 239, 189);
/// Where a rotation moves the target cluster to.
pub(crate) const MOVED_CLUSTER: Ipv4Addr = Ipv4Addr::new(10, 124, 239, 190);
pub(crate) const POD_CLUSTER: Ipv4Addr = Ipv4Addr::new(10, 96, 0, 1);
/// The API server of the cluster that has a node.
pub(crate) const NODE_CLUSTER: Ipv4Addr = Ipv4Addr::new(10, 124, 239, 199);
/// That node, which is also its pods' name server.
pub(crate) const NODE: Ipv4Addr = Ipv4Addr::new(10, 124, 239, 200);

pub(crate) const SERVERS: [Ipv4Addr; 6] = [
    FRONT,
    TARGET_CLUSTER,
    MOVED_CLUSTER,
    POD_CLUSTER,
    NODE_CLUSTER,
    NODE,
];
