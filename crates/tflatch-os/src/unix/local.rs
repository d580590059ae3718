//! What joins the processes of one run: a socket, links to this program, and open files.

use std::fs::{self, File};
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A socket that has a file name.
pub struct Listener(UnixListener);

impl Listener {
    /// Listens at a path, which must be shorter than about 100 bytes.
    pub fn bind(path: &Path) -> io::Result<Self> {
        UnixListener::bind(path).map(Self)
    }

    /// Waits for the next connection.
    pub fn accept(&self) -> io::Result<File> {
        Ok(OwnedFd::from(self.0.accept()?.0).into())
    }
}

/// Connects to a [`Listener`].
pub fn connect(path: &Path) -> io::Result<File> {
    Ok(OwnedFd::from(UnixStream::connect(path)?).into())
}

/// This machine's name.
pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// Makes a symbolic link.
pub fn link(original: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(original, link)
}

/// Turns this process into `command`, which is told that it was called by `name`.
pub fn become_command(command: &mut Command, name: &Path) -> io::Error {
    command.arg0(name).exec()
}

/// Closes every file but the standard three. Call it before this process opens one of its own.
///
/// A process that outlives its parent would otherwise hold the locks and pipes of a script.
pub fn close_inherited_files() {
    let entries = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let numbers: Vec<RawFd> = entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect();
    for number in numbers.into_iter().filter(|&number| number > 2) {
        // The listing's own file is closed already.
        let _ = nix::unistd::close(number);
    }
}

/// An empty file that is never on a disk, and a path by which other processes can open it for as
/// long as this one holds it. Linux only.
pub fn memory_file() -> io::Result<(File, PathBuf)> {
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;
        let file = rustix::fs::memfd_create("tflatch", rustix::fs::MemfdFlags::CLOEXEC)?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        // `/proc` may be missing, or be that of another process namespace.
        let (ours, there) = (rustix::fs::fstat(&file)?, rustix::fs::stat(&path)?);
        if (ours.st_dev, ours.st_ino) != (there.st_dev, there.st_ino) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        Ok((file.into(), path.into()))
    }
    #[cfg(not(target_os = "linux"))]
    Err(io::ErrorKind::Unsupported.into())
}
