//! The only way that this crate touches files, so that a caller decides what it can see.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// The largest configuration or variables file that is read.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// What a name in a folder stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Anything that is neither of the others.
    File,
    /// A folder.
    Folder,
    /// A symbolic link, to whatever it may be.
    Link,
}

/// A tree of files, addressed by absolute paths.
pub trait Files: Send + Sync {
    /// The bytes of a regular file of at most [`MAX_FILE_BYTES`].
    fn read(&self, file: &Path) -> io::Result<Vec<u8>>;
    /// The names in a folder, sorted.
    fn list(&self, folder: &Path) -> io::Result<Vec<(String, EntryKind)>>;
    /// The path of something that exists, with no links and no `..` in it.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;
}

/// This machine's files.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Files for Disk {
    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        // Asked before opening, because opening a pipe blocks.
        let metadata = fs::metadata(file)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > MAX_FILE_BYTES {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(io::Error::other(format!(
                "it is over the limit of {limit} MiB"
            )));
        }
        let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or_default());
        fs::File::open(file)?
            .take(MAX_FILE_BYTES)
            .read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_dir() => EntryKind::Folder,
                kind if kind.is_symlink() => EntryKind::Link,
                _ => EntryKind::File,
            };
            entries.push((entry.file_name().to_string_lossy().into_owned(), kind));
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(entries)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }
}

/// Files held in memory, under [`Memory::ROOT`].
#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Memory {
    /// The folder that relative paths start from.
    pub const ROOT: &str = "/";

    /// Adds or replaces a file.
    pub fn insert(&mut self, path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.files
            .insert(Path::new(Self::ROOT).join(path), bytes.into());
    }
}

impl<P: AsRef<Path>, B: Into<Vec<u8>>> FromIterator<(P, B)> for Memory {
    fn from_iter<I: IntoIterator<Item = (P, B)>>(files: I) -> Self {
        let mut memory = Self::default();
        for (path, bytes) in files {
            memory.insert(path, bytes);
        }
        memory
    }
}

impl Files for Memory {
    fn read(&self, file: &Path) -> io::Result<Vec<u8>> {
        let bytes = self.files.get(&self.resolve(file)?);
        bytes.cloned().ok_or(io::ErrorKind::IsADirectory.into())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(String, EntryKind)>> {
        let entries: BTreeMap<String, EntryKind> = (self.files.keys())
            .filter_map(|path| {
                let mut below = path.strip_prefix(folder).ok()?.iter();
                let name = below.next()?.to_string_lossy().into_owned();
                let kind = below.next().map_or(EntryKind::File, |_| EntryKind::Folder);
                Some((name, kind))
            })
            .collect();
        Ok(entries.into_iter().collect())
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let resolved = lexical(path);
        let exists = self.files.keys().any(|file| file.starts_with(&resolved));
        exists
            .then_some(resolved)
            .ok_or(io::ErrorKind::NotFound.into())
    }
}

/// An absolute path with `.` and `..` worked out by its text alone.
pub fn lexical(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => {}
            other => resolved.push(other),
        }
    }
    resolved
}
