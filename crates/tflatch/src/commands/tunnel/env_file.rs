//! `--env-file`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// A private file that appears whole once the tunnel is ready, so that a script can wait for it.
pub(super) struct EnvFile<'a> {
    path: &'a Path,
}

/// Removes the file when it is dropped.
pub(super) struct Published<'a>(&'a Path);

impl<'a> EnvFile<'a> {
    /// Fails now, before a pod is started, if the file could not be written.
    pub(super) fn reserve(path: &'a Path) -> anyhow::Result<Self> {
        anyhow::ensure!(
            path.symlink_metadata().is_err(),
            "{} exists; remove it, or name another --env-file",
            path.display()
        );
        anyhow::ensure!(
            !path.to_string_lossy().ends_with(std::path::is_separator),
            "{} is a folder; --env-file takes a file",
            path.display()
        );
        let this = Self { path };
        this.draft().map_err(|error| this.failure(&error))?;
        Ok(this)
    }

    pub(super) fn publish(self, text: &str) -> anyhow::Result<Published<'a>> {
        let write = || {
            let mut draft = self.draft()?;
            draft.write_all(text.as_bytes())?;
            io::Result::Ok(draft.persist_noclobber(self.path)?)
        };
        write().map_err(|error| self.failure(&error))?;
        Ok(Published(self.path))
    }

    fn draft(&self) -> io::Result<tempfile::NamedTempFile> {
        let path = std::path::absolute(self.path)?;
        tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))
    }

    fn failure(&self, error: &io::Error) -> anyhow::Error {
        let (path, cause) = (self.path.display(), error.kind());
        anyhow::anyhow!(
            "cannot write {path}: {cause}; give --env-file a file in a folder that you can write to"
        )
    }
}

impl Drop for Published<'_> {
    fn drop(&mut self) {
        // What is left is a password to a proxy that no longer listens.
        let _ = fs::remove_file(self.0);
    }
}
