//! Permissions, folders and file descriptors.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::process::{Resource, getrlimit, setrlimit};

/// Makes a folder, and any above it, for its owner alone. One that exists is left as it is.
pub fn make_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Leaves a folder to its owner alone.
pub fn make_private(path: &Path) -> io::Result<()> {
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))
}

/// Makes the names in a folder last through a power cut.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Whether a file's owner may run it.
pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Two connected sockets, each of which reads what the other writes.
pub fn socket_pair() -> io::Result<[File; 2]> {
    Ok(<[_; 2]>::from(UnixStream::pair()?).map(|end| OwnedFd::from(end).into()))
}

/// Standard input, output and error, each to be read or written.
pub fn standard_files() -> io::Result<[File; 3]> {
    let own = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
    Ok([own(&io::stdin())?, own(&io::stdout())?, own(&io::stderr())?])
}

/// Raises the limit on open files and sockets to `wanted`, as far as the system allows.
pub fn allow_open_files(wanted: u64) {
    let mut limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < wanted) {
        limit.current = Some(limit.maximum.map_or(wanted, |most| most.min(wanted)));
        // If this is refused, fewer fit.
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
