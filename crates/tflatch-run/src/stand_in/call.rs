//! What tflatch does when it is called by Terraform's name.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use tflatch_firewall::{Action, is_terraform};

use super::{Link, Message, SEEN, SOCKET};
use crate::{Error, Invocation};

/// If this process was started through a stand-in's link, turns it into the run of that call.
/// Returns only if it was not, or with the reason that it cannot.
pub fn stand_in() -> Result<(), Error> {
    let words: Vec<_> = env::args_os().collect();
    let called = Path::new(words.first().map_or("".as_ref(), OsString::as_os_str));
    let Some(name) = called
        .file_name()
        .filter(|name| is_terraform(&name.to_string_lossy()))
    else {
        return Ok(());
    };
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let links = match called.parent() {
        Some(parent) if parent != "" => vec![called.to_owned()],
        _ => folders.iter().map(|folder| folder.join(name)).collect(),
    };
    let socket_of = |link: &Path| Some(link.parent()?.with_file_name(SOCKET));
    let found = links.iter().find_map(|link| {
        Some((
            link,
            socket_of(link).filter(|socket| socket.exists() && link.exists())?,
        ))
    });
    let failed = |cause: io::Error| {
        Error::Refused(format!(
            "{} was not started, because the `tflatch run` around it cannot be reached ({cause}); start the run again",
            name.display()
        ))
    };
    let (link, socket) = found.ok_or_else(|| failed(io::ErrorKind::NotFound.into()))?;
    let outer = Link::connect(&socket).map_err(failed)?;
    outer.send(&Message::Called);

    // The program may be a version manager's, which looks on `PATH` again.
    let folders: Vec<_> = folders
        .into_iter()
        .filter(|folder| folder.with_file_name(SOCKET) != socket)
        .collect();
    let set = outer
        .briefing
        .programs
        .iter()
        .find(|(other, _)| other == link);
    let program = set
        .map(|(_, program)| program.clone())
        .or_else(|| find_program(name.as_ref(), &folders));
    let program = program.ok_or_else(|| {
        Error::Refused(format!(
            "{} is no longer on PATH; check what the script does to PATH",
            name.display()
        ))
    })?;
    let arguments = &words[1..];
    let real = [program.clone().into()]
        .into_iter()
        .chain(arguments.iter().cloned());
    let invocation = Invocation::parse(real.collect(), |name| env::var(name).ok());
    let (mut command, called) =
        if invocation.action() == Action::Local || env::var_os(SEEN).is_some() {
            (Command::new(&program), program.as_path())
        } else {
            // Started through the link, it keeps Terraform's name, by which the outer run finds it.
            let mut command = Command::new(link);
            command.arg("run").arg("--within").arg(&socket);
            command.args(&outer.briefing.flags).arg("--").arg(&program);
            command
                .envs(outer.briefing.variables.iter().cloned())
                .env(SEEN, "1");
            (command, Path::new("tflatch"))
        };
    command
        .args(arguments)
        .env("PATH", env::join_paths(folders).unwrap_or_default());
    let cause = tflatch_os::become_command(&mut command, called);
    Err(Error::Refused(format!(
        "cannot run {}: {cause}; check that file",
        program.display()
    )))
}

/// The first program of this name in some folders.
pub(super) fn find_program(name: &Path, folders: &[PathBuf]) -> Option<PathBuf> {
    let is_program = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && tflatch_os::is_executable(&file))
    };
    let path = folders
        .iter()
        .map(|folder| folder.join(name))
        .find(is_program)?;
    std::path::absolute(path).ok()
}
