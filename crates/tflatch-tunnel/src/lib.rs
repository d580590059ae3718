//! A local proxy that sends chosen hosts through a short-lived Kubernetes pod.
//!
//! ```text
//! terraform ─ CONNECT, SOCKS5 ─▶ proxy ─┬─ port-forward ─▶ API server ─▶ relay pod ─▶ chosen host
//!                                       └─ direct, or the proxy that was set ─▶ any other host
//! ```
//!
//! [`Prepared::new`] chooses the hosts and the cluster. [`Tunnel::open`] checks permissions, starts
//! the pod and listens. Each connection then has a thread and a port-forward of its own, so TCP
//! does the flow control and a slow connection does not delay the others.

mod cluster;
mod env_file;
mod error;
mod hosts;
mod manifest;
mod notices;
mod prepare;
mod proxy;
mod pump;
mod reap;
mod records;
mod relay;
mod secret;
mod target;
mod tunnel;
mod variables;

pub use cluster::ClusterSettings;
pub use env_file::EnvFile;
use error::Cause;
pub use error::{Error, Result};
pub use hosts::HostPattern;
pub use manifest::{DEFAULT_IMAGE, Label, PodSettings, Toleration};
pub use notices::Notice;
pub use prepare::{Prepared, Settings};
pub use reap::reap;
pub use records::{Record, Records, RelayStatus};
pub use relay::ROLE;
pub use tunnel::Tunnel;

/// Locks, whether or not a thread failed while it held the lock.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
