//! Packs a module's folder.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use tempfile::NamedTempFile;
use tflatch_report::{decode, slashed};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::Error;
use crate::names::is_configuration;

/// What Terraform never reads in a called module, and what tends to hold secrets. A `!` line in
/// `.terraformignore` brings any of it back.
const LEFT_OUT: &[&str] = &[
    ".git",
    ".terraform/",
    ".terragrunt-cache/",
    "*.tfstate",
    "*.tfstate.*",
    "*.tfplan",
    "/terraform.tfvars",
    "/terraform.tfvars.json",
    "/*.auto.tfvars",
    "/*.auto.tfvars.json",
    ".env",
    ".env.*",
    "!.env.example",
    "!.env.*tpl",
    ".envrc",
    "crash.log",
    "crash.*.log",
    ".terraformrc",
];
const MOST_FILES: usize = 100_000;

/// A module as a zip file, which is removed when this is dropped.
pub struct PackedModule {
    archive: NamedTempFile,
    /// The paths in it, sorted.
    pub files: Vec<String>,
    /// The files and folders that were left out.
    pub left_out: Vec<String>,
}

impl PackedModule {
    /// Packs a folder. A link is packed as what it leads to, which must be in the folder too.
    pub fn of(folder: &Path) -> Result<Self, Error> {
        let root = fs::canonicalize(folder).map_err(Error::reading(folder))?;
        let mut walk = Walk {
            ignored: ignored(folder)?,
            folder,
            root: &root,
            entered: vec![root.clone()],
            files: Vec::new(),
            left_out: Vec::new(),
        };
        walk.enter(Path::new(""))?;
        if !walk.files.iter().any(|name| is_configuration(name)) {
            return Err(Error::Input(format!(
                "{} holds no .tf file; give the module's folder",
                folder.display()
            )));
        }
        let unwritable = |cause: io::Error| {
            Error::Input(format!(
                "cannot write a temporary file: {cause}; set TMPDIR"
            ))
        };
        let archive = NamedTempFile::new().map_err(unwritable)?;
        let mut zip = ZipWriter::new(BufWriter::new(archive.as_file()));
        for name in &walk.files {
            let path = folder.join(name);
            add(&mut zip, name, &path).map_err(Error::reading(&path))?;
        }
        let finished = zip.finish().map_err(io::Error::from);
        (finished.and_then(|mut file| file.flush())).map_err(unwritable)?;
        Ok(Self {
            archive,
            files: walk.files,
            left_out: walk.left_out,
        })
    }

    pub(super) fn path(&self) -> &Path {
        self.archive.path()
    }
}

fn ignored(folder: &Path) -> Result<Gitignore, Error> {
    let file = folder.join(".terraformignore");
    let bytes = match fs::read(&file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
        bytes => bytes.map_err(Error::reading(&file))?,
    };
    let invalid = |why: &dyn ToString| {
        let (file, why) = (file.display(), why.to_string());
        Error::Input(format!("{file}: {why}; correct it"))
    };
    let (text, _) = decode(bytes).map_err(|_| invalid(&"it is not text"))?;
    let mut rules = GitignoreBuilder::new("");
    for line in LEFT_OUT.iter().copied().chain(text.lines()) {
        rules.add_line(None, line).map_err(|why| invalid(&why))?;
    }
    rules.build().map_err(|why| invalid(&why))
}

struct Walk<'a> {
    folder: &'a Path,
    root: &'a Path,
    ignored: Gitignore,
    /// The real paths of the folders above the one being read.
    entered: Vec<PathBuf>,
    files: Vec<String>,
    left_out: Vec<String>,
}

impl Walk<'_> {
    fn enter(&mut self, relative: &Path) -> Result<(), Error> {
        let folder = self.folder.join(relative);
        let entries = fs::read_dir(&folder).and_then(|entries| {
            (entries.map(|entry| Ok(entry?.file_name()))).collect::<io::Result<Vec<_>>>()
        });
        let mut names = entries.map_err(Error::reading(&folder))?;
        names.sort();
        names
            .iter()
            .try_for_each(|name| self.take(&relative.join(name)))
    }

    /// A link is judged by what it leads to as well, and a plan by its content.
    fn is_left_out(&self, relative: &Path, path: &Path) -> bool {
        let rule = self.ignored.matched(relative, path.is_dir());
        if !rule.is_none() {
            return rule.is_ignore();
        }
        let real = fs::canonicalize(path).unwrap_or_default();
        let target = real.strip_prefix(self.root).unwrap_or(relative);
        let rule = self
            .ignored
            .matched_path_or_any_parents(target, path.is_dir());
        target != relative && rule.is_ignore() || path.is_file() && is_plan(path)
    }

    fn take(&mut self, relative: &Path) -> Result<(), Error> {
        let path = self.folder.join(relative);
        if self.is_left_out(relative, &path) {
            self.left_out.push(slashed(relative));
            return Ok(());
        }
        let refusal = |why: &str| {
            Err(Error::Input(format!(
                "{} {why}; replace it, or name it in .terraformignore",
                path.display()
            )))
        };
        let real = fs::canonicalize(&path).map_err(Error::reading(&path))?;
        if !real.starts_with(self.root) {
            refusal("is a link that leads out of the module")
        } else if self.entered.contains(&real) {
            refusal("is a link to a folder above it")
        } else if relative.to_str().is_none() {
            refusal("has a name that is not UTF-8")
        } else if self.files.len() >= MOST_FILES {
            refusal(&format!("is past the limit of {MOST_FILES} files"))
        } else if real.is_dir() {
            self.entered.push(real);
            self.enter(relative)?;
            self.entered.pop();
            Ok(())
        } else if real.is_file() {
            self.files.push(slashed(relative));
            Ok(())
        } else {
            refusal("is not a regular file")
        }
    }
}

fn is_plan(path: &Path) -> bool {
    let mut start = [0; 2];
    let file = File::open(path).and_then(|mut file| file.read_exact(&mut start).map(|()| file));
    let zip = file.ok().filter(|_| start == *b"PK").map(ZipArchive::new);
    zip.is_some_and(|zip| zip.is_ok_and(|zip| zip.index_for_name("tfplan").is_some()))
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
