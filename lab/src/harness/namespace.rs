//! A worker's own network, mounts and processes.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Options;
use crate::net::{self, tls};
use crate::support::{self, system, write};

/// The command that starts a program in new namespaces.
pub(super) fn unshare() -> Result<Command> {
    let mut unshare = Command::new("unshare");
    if fs::metadata("/proc/self")?.uid() != 0 {
        unshare.args(["--user", "--map-root-user"]);
    }
    unshare.args([
        "--net",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
    ]);
    Ok(unshare)
}

/// Sets up the addresses, name resolution and files that scenarios rely on.
pub(super) fn furnish(options: &Options) -> Result<()> {
    ensure!(
        std::process::id() == 1,
        "a worker runs only in namespaces of its own"
    );
    mount()?;
    connect()?;
    for folder in ["bin", "logs", "tmp", "../secrets"] {
        fs::create_dir_all(support::path(folder))?;
    }
    for program in fs::read_dir(options.kit.join("bin"))? {
        let program = program?;
        symlink(
            program.path(),
            support::path("bin").join(program.file_name()),
        )?;
    }
    symlink(&options.kit, support::path("kit"))?;
    // A copy, so that a build during the run changes nothing.
    fs::copy(&options.tflatch, support::path("bin/tflatch"))?;
    if let Some(registry) = &options.registry {
        fs::copy(registry, support::path("bin/tflatch-registry"))?;
    }
    write(&support::path("ca.pem"), tls::public_authority().pem());
    let mirror = serde_json::to_string(&options.kit.join("mirror"))?;
    write(
        &support::path("terraformrc"),
        format!(
            "provider_installation {{\n  filesystem_mirror {{\n    path = {mirror}\n  }}\n}}\n"
        ),
    );
    Ok(())
}

fn mount() -> Result<()> {
    let resolver = fs::canonicalize("/etc/resolv.conf").context("cannot find /etc/resolv.conf")?;
    system("mount -t tmpfs lab /run")?;
    let settings = format!("nameserver {}\n", net::NAME_SERVER);
    // Under systemd it is a link into /run, which is now ours to write.
    if resolver.starts_with("/run") {
        write(&resolver, settings);
        return Ok(());
    }
    write(Path::new("/run/resolv.conf"), settings);
    system("mount --bind /run/resolv.conf /etc/resolv.conf")
}

fn connect() -> Result<()> {
    let runner = net::RUNNER_ADDRESS;
    system("ip link set lo up")?;
    system(&format!("ip address add {runner} dev lo"))?;
    for server in net::SERVERS {
        system(&format!("ip address add {server} dev lo"))?;
        // Without this, a server would see its own address as the caller's.
        system(&format!(
            "ip route replace local {server} dev lo table local src {runner}"
        ))?;
    }
    Ok(())
}
