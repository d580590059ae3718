//! Packs a module's folder.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tflatch_report::{printable, slashed};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Error;
use super::ignore_rules::IgnoreRules;
use super::required::RequiredFiles;
use super::scan::leave_out_secrets;
use super::walk::{Reason, Selection};

/// A module as a zip file, which is removed when this is dropped.
pub struct PackedModule {
    pub(super) archive: NamedTempFile,
    /// The paths in it, sorted.
    pub files: Vec<String>,
    /// The files and folders that were left out.
    pub left_out: BTreeMap<String, Reason>,
    /// What the publisher should know about the choice of files.
    pub warnings: Vec<String>,
}

impl PackedModule {
    /// Packs a folder. A symbolic link is packed as its target, which must be in the folder too.
    /// The files at the `allowed` paths in it may hold a key or a credential.
    pub fn of(folder: &Path, allowed: &[PathBuf]) -> Result<Self, Error> {
        if folder.is_file() {
            return Err(Error::Input(format!(
                "{} is a file; give the module's folder, and unpack it first if it is an archive",
                printable(&slashed(folder))
            )));
        }
        let rules = IgnoreRules::of(folder)?;
        let mut selection = Selection::of(folder, &rules)?;
        let required = RequiredFiles::of(&selection, folder)?;
        required.check(&mut selection, &rules, folder)?;
        let unwritable = |cause: io::Error| {
            Error::Input(format!(
                "cannot write a temporary file: {cause}; set TMPDIR"
            ))
        };
        let archive = NamedTempFile::new().map_err(unwritable)?;
        leave_out_secrets(&mut selection, folder, &required, allowed)?;
        let mut zip = ZipWriter::new(BufWriter::new(archive.as_file()));
        for name in &selection.files {
            let path = folder.join(name);
            add(&mut zip, name, &path).map_err(Error::reading(&path))?;
        }
        let finished = zip.finish().map_err(io::Error::from);
        (finished.and_then(|mut file| file.flush())).map_err(unwritable)?;
        Ok(Self {
            archive,
            files: selection.files,
            left_out: selection.left_out,
            warnings: selection.warnings,
        })
    }
}

fn add(zip: &mut ZipWriter<BufWriter<&File>>, name: &str, path: &Path) -> io::Result<()> {
    let mut file = File::open(path)?;
    let mode = if tflatch_os::is_executable(&file.metadata()?) {
        0o755
    } else {
        0o644
    };
    zip.start_file(name, SimpleFileOptions::DEFAULT.unix_permissions(mode))?;
    io::copy(&mut file, zip).map(drop)
}
