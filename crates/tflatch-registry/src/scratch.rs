//! Temporary files. They have no name, so even a killed process leaves none behind.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ring::digest::{Context, SHA256};
use tempfile::TempDir;
use tflatch_catalog::registry::Code;

use crate::failure::{Because, Failure, Result};

/// No upload lasts this long.
const ABANDONED: Duration = Duration::from_hours(2);

#[derive(Clone)]
pub(crate) struct Scratch(PathBuf);

/// A temporary file, with its length and its SHA-256.
pub(crate) struct Blob {
    file: File,
    pub(crate) length: u64,
    digest: Context,
}

impl Scratch {
    /// Makes the data folder if need be, for its owner alone.
    pub(crate) fn open(data_dir: &Path) -> Result<Self> {
        let folder = data_dir.join("tmp");
        let made = tflatch_os::make_private_folder(&folder);
        let folder = (made.and_then(|()| fs::canonicalize(&folder))).map_err(|error| {
            Code::ScratchFailed.because(format!("cannot create {}: {error}", folder.display()))
        })?;
        Ok(Self(folder))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.0).map_err(unwritable)
    }

    pub(crate) fn folder(&self) -> Result<TempDir> {
        (tempfile::Builder::new()
            .prefix("upload-")
            .tempdir_in(&self.0))
        .map_err(unwritable)
    }

    /// A file that starts with these bytes.
    pub(crate) fn blob(&self, bytes: &[u8]) -> Result<Blob> {
        let mut blob = Blob::of(self.file()?)?;
        blob.push(bytes).map(|()| blob)
    }

    /// Removes the folders that killed processes left.
    pub(crate) fn sweep(&self) {
        for entry in fs::read_dir(&self.0).into_iter().flatten().flatten() {
            let changed = entry.metadata().and_then(|metadata| metadata.modified());
            let age = changed.ok().and_then(|time| time.elapsed().ok());
            if entry.file_name().to_string_lossy().starts_with("upload-") && age > Some(ABANDONED) {
                // The next sweep tries again.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

impl Blob {
    /// A file that was written by other means.
    pub(crate) fn of(mut file: File) -> Result<Self> {
        let (mut digest, mut length) = (Context::new(&SHA256), 0);
        file.rewind().map_err(unwritable)?;
        pour(&mut file, unwritable, |bytes| {
            digest.update(bytes);
            length += bytes.len() as u64;
            Ok(())
        })?;
        Ok(Self {
            file,
            length,
            digest,
        })
    }

    /// Appends to a file that has not been read yet.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.digest.update(bytes);
        self.length += bytes.len() as u64;
        self.file.write_all(bytes).map_err(unwritable)
    }

    /// In hexadecimal.
    pub(crate) fn sha256(&self) -> String {
        hex::encode(self.digest.clone().finish())
    }

    /// The file, from its start.
    pub(crate) fn open(&self) -> Result<&File> {
        (&self.file).rewind().map_err(unwritable)?;
        Ok(&self.file)
    }

    pub(crate) fn bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes).map_err(unwritable)?;
        Ok(bytes)
    }
}

/// Hands all of a reader to `take`. Unlike `io::copy`, it tells the reader's errors from the taker's.
pub(crate) fn pour(
    reader: &mut dyn Read,
    unreadable: impl Fn(io::Error) -> Failure,
    mut take: impl FnMut(&[u8]) -> Result<()>,
) -> Result<()> {
    let mut buffer = vec![0; 64 << 10];
    loop {
        match reader.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Ok(amount) => take(&buffer[..amount])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(unreadable(error)),
        }
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is handed to `map_err`")]
pub(crate) fn unwritable(error: io::Error) -> Failure {
    Code::ScratchFailed.because(format!("cannot use a temporary file: {error}"))
}
