//! A CI runner that shares nothing with the others but the clouds.

use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Stdio};

use crate::net::{self, subnet};
use crate::support::{self, write};
use crate::{Lab, Runner, programs};

/// The machine's first process. `$0` is its name, and `$1` its `resolv.conf`. `wait` reaps orphans.
const INIT: &str = r#"mount --bind "$1" /etc/resolv.conf && echo "$0" >/proc/sys/kernel/hostname && echo ready && { sleep infinity & wait; }"#;

/// An IP address, a host name, a `HOME` and processes of its own.
///
/// Dropping it kills every process on it at once, as when a hosted runner is destroyed.
pub struct Machine<'lab> {
    runner: Runner<'lab>,
    unshare: Child,
}

impl<'lab> Machine<'lab> {
    pub(crate) fn start(lab: &'lab Lab, name: &str, address: Ipv4Addr) -> Self {
        let network = subnet::of(address).expect("the kernel has veth devices");
        let folder = support::path("scenario/machines").join(name);
        let resolver = folder.join("resolv.conf");
        write(&resolver, format!("nameserver {}\n", net::FRONT));
        let mut unshare = programs::command("nsenter")
            .arg(format!("--net={}", network.display()))
            .args(["unshare", "--uts", "--pid", "--mount-proc", "--kill-child"])
            .args(["sh", "-c", INIT, name])
            .arg(resolver)
            .stdout(Stdio::piped())
            .spawn()
            .expect("util-linux has nsenter");
        let output = BufReader::new(unshare.stdout.take().expect("it is piped"));
        assert!(output.lines().next().is_some(), "{name} did not start");
        let runner = lab.runner().on_machine(name, unshare.id());
        Self {
            runner: runner.env("HOME", folder),
            unshare,
        }
    }

    /// Runs commands on this machine. They cannot reach a server on the lab's loopback address.
    pub fn runner(&self) -> Runner<'lab> {
        self.runner.clone()
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        let _ = self.unshare.kill();
        let _ = self.unshare.wait();
    }
}
