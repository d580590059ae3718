//! Other processes, and their groups.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, getpgid, getpgrp, kill_process_group, setsid};

/// Whether [`detach`], [`socket_pair`](crate::socket_pair) and
/// [`standard_files`](crate::standard_files) work.
pub const CAN_DETACH: bool = true;

/// Puts this process out of reach of signals to its parent's group and terminal.
pub fn detach() -> io::Result<()> {
    Ok(setsid().map(drop)?)
}

/// Has a command lead a group of its own, for [`kill_group`].
pub fn start_in_own_group(command: &mut Command) {
    command.process_group(0);
}

/// Kills a child that leads its own group, with all that it has started.
pub fn kill_group(child: &mut Child) -> io::Result<()> {
    let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
    child.kill()
}

/// Whether a signal to this process's group would miss that process.
pub fn has_left_our_group(pid: u32) -> bool {
    to_pid(pid).is_some_and(|pid| getpgid(Some(pid)).is_ok_and(|group| group != getpgrp()))
}

/// When a process started, as text that tells it from a later one with its id. None once it has
/// ended. Journals hold this text, so its form never changes.
pub fn start_time(pid: u32) -> Option<String> {
    let (state, started) = if cfg!(target_os = "linux") {
        from_proc(pid)
    } else {
        from_ps(pid)
    }?;
    (!state.starts_with('Z')).then_some(started)
}

/// Every process, on Linux only.
pub fn process_ids() -> Vec<u32> {
    let folders = fs::read_dir("/proc").into_iter().flatten().flatten();
    folders
        .filter_map(|folder| folder.file_name().to_str()?.parse().ok())
        .collect()
}

/// The name of a process's program, or nothing. Works on Linux only.
pub fn name_of(pid: u32) -> String {
    let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
    name.trim_end().to_owned()
}

/// A process's program, and its arguments from the name that it was called by. Linux only.
pub fn command_of(pid: u32) -> Option<(PathBuf, Vec<OsString>)> {
    let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let words = line.strip_suffix(&[0])?.split(|&byte| byte == 0);
    Some((
        program,
        words.map(|word| OsStr::from_bytes(word).into()).collect(),
    ))
}

/// Whether a process started with a variable whose name has this prefix. Linux only.
pub fn has_variable(pid: u32, name: &str) -> bool {
    let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    variables
        .split(|&byte| byte == 0)
        .any(|variable| variable.starts_with(name.as_bytes()))
}

/// A silent `cat` that keeps no folder in use.
pub(super) fn cat() -> Command {
    let mut cat = Command::new(if Path::new("/bin/cat").exists() {
        "/bin/cat"
    } else {
        "cat"
    });
    cat.current_dir("/").stderr(Stdio::null());
    cat
}

pub(super) fn to_pid(pid: u32) -> Option<Pid> {
    pid.try_into().ok().and_then(Pid::from_raw)
}

fn from_proc(pid: u32) -> Option<(String, String)> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before these fields may hold anything.
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    Some((fields.next()?.to_owned(), fields.nth(18)?.to_owned()))
}

fn from_ps(pid: u32) -> Option<(String, String)> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-o", "state=,lstart=", "-p", &pid.to_string()])
        .envs([("TZ", "UTC"), ("LC_ALL", "C")]);
    let line = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    let (state, started) = line.trim().split_once(' ')?;
    Some((state.to_owned(), started.trim().to_owned()))
}
