//! Small things that every part of the lab needs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::secrets;

/// Where a worker keeps everything. It is in memory, and goes when the worker's namespace does.
pub(crate) const HOME: &str = "/run/lab";

/// A path below [`HOME`].
pub(crate) fn path(relative: impl AsRef<Path>) -> PathBuf {
    Path::new(HOME).join(relative)
}

/// Writes a file and the folders above it.
pub(crate) fn write(file: &Path, contents: impl AsRef<[u8]>) {
    file.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, contents))
        .unwrap_or_else(|error| panic!("cannot write {}: {error}", file.display()));
}

/// Copies a folder's files, leaving out what `terraform init` put there.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_file() {
            fs::copy(entry.path(), target)?;
        } else if entry.file_type()?.is_dir() && entry.file_name() != ".terraform" {
            copy_tree(&entry.path(), &target)?;
        }
    }
    Ok(())
}

/// Locks, whether or not a failed scenario held the lock before.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Polls until `ready`. The limit is generous, because only a broken lab reaches it.
pub fn wait_until(what: &str, mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(
            start.elapsed() < Duration::from_mins(3),
            "gave up waiting until {what}"
        );
        sleep(Duration::from_millis(100));
    }
}

/// Lower-case hexadecimal.
pub(crate) fn hex(bytes: impl AsRef<[u8]>) -> String {
    let digits = bytes
        .as_ref()
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Runs one of the system's programs, to set up a namespace.
pub(crate) fn system(line: &str) -> Result<()> {
    let mut words = line.split(' ');
    let path = std::env::var("PATH").unwrap_or_default();
    let status = Command::new(words.next().unwrap_or_default())
        .args(words)
        .env("PATH", format!("{path}:/usr/sbin:/sbin"))
        .status()
        .with_context(|| format!("cannot run `{line}`; install iproute2 and util-linux"))?;
    ensure!(status.success(), "`{line}` ended with {status}");
    Ok(())
}

/// A new path among the scenario's evidence.
pub(crate) fn scratch(name: &str) -> PathBuf {
    let folder = path("scenario/runs");
    fs::create_dir_all(&folder).expect("the lab's folder is writable");
    folder.join(format!("{}-{name}", secrets::random(8)))
}

/// Every file in a folder and the folders below it. Links are not followed.
pub(crate) fn files_below(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_below(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files
}
