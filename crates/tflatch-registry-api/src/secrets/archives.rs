//! Searches the archives within a module, such as a backup or a function's code.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use tflatch_logs::{ReadThrough, read_through};
use zip::ZipArchive;

use super::paths::{is_library, is_sample};
use super::{Found, Scanner, Scope, Search, Secret};
use crate::Format;

/// The zip library keeps the whole index in memory.
const INDEX_BYTES: u64 = 32 << 20;
/// What an entry counts for besides its content, so that empty ones reach the limit too.
const ENTRY_BYTES: u64 = 1 << 10;
const LONGEST_NAME: u64 = 4 << 10;

impl Scanner<'_> {
    /// A damaged archive is searched as far as it can be read.
    pub(super) fn archive(
        &self,
        search: Search,
        format: Format,
        content: &mut dyn Read,
    ) -> io::Result<Option<Found>> {
        let layers = search.layers + 1;
        let search = Search { layers, ..search };
        let found = match format {
            Format::Zip => self.zip(search, content),
            Format::Tar => self.tar(search, content),
            _ => {
                let (path, _) = search.path.rsplit_once('.').unwrap_or((search.path, ""));
                let mut content = limited(format.decompress(content), &self.bytes_left);
                self.file(Search { path, ..search }, &mut content)
            }
        };
        if self.bytes_left.get() == 0 {
            self.exceeded_limit.set(true);
        }
        found
    }

    fn zip(&self, search: Search, content: &mut dyn Read) -> io::Result<Option<Found>> {
        let mut copy = tempfile::tempfile_in(self.temporary_folder)?;
        io::copy(content, &mut copy)?;
        let index_left = Cell::new(INDEX_BYTES);
        let Ok(mut zip) = ZipArchive::new(limited(BufReader::new(copy), &index_left)) else {
            self.exceeded_limit.update(|it| it || index_left.get() == 0);
            return Ok(None);
        };
        index_left.set(u64::MAX);
        if zip.index_for_name("tfplan").is_some() {
            return Ok(Some(Secret::SavedPlan.into()));
        }
        for index in 0..zip.len() {
            let name = zip.name_for_index(index).and_then(Result::ok);
            let name = name.unwrap_or_default().into_owned();
            let found = match zip.by_index(index) {
                Ok(mut entry) => self.entry(search, &name, &mut entry)?,
                // A password hides the content, but not the name.
                Err(_) => self.entry(search, &name, &mut io::empty())?,
            };
            if found.is_some() || self.bytes_left.get() == 0 {
                return Ok(found);
            }
        }
        Ok(None)
    }

    fn tar(&self, search: Search, content: &mut dyn Read) -> io::Result<Option<Found>> {
        let (mut tar, mut long_name) = (tar::Archive::new(content), None);
        // The library would read a long name into memory, whatever its length.
        for mut entry in tar.entries()?.raw(true).map_while(Result::ok) {
            let kind = entry.header().entry_type();
            if kind.is_gnu_longname() || kind.is_pax_local_extensions() {
                let mut bytes = Vec::new();
                limited(entry, &Cell::new(LONGEST_NAME)).read_to_end(&mut bytes)?;
                let text = String::from_utf8_lossy(&bytes);
                let path = text
                    .lines()
                    .find_map(|line| Some(line.split_once(" path=")?.1));
                let whole = kind.is_gnu_longname().then(|| text.trim_end_matches('\0'));
                long_name = whole.or(path).map(str::to_owned);
                continue;
            }
            let short_name = || String::from_utf8_lossy(&entry.header().path_bytes()).into_owned();
            let name = long_name.take().unwrap_or_else(short_name);
            if !kind.is_dir()
                && let Some(found) = self.entry(search, &name, &mut entry)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn entry(
        &self,
        search: Search,
        name: &str,
        content: &mut dyn Read,
    ) -> io::Result<Option<Found>> {
        self.bytes_left
            .update(|left| left.saturating_sub(ENTRY_BYTES));
        let path = &name.replace('\\', "/");
        // Libraries ship test keys and `.env` files, and no entry can be left out of an archive.
        let scope = if is_library(path) || is_sample(path) {
            Scope::Refused
        } else {
            search.scope
        };
        let search = Search {
            path,
            scope,
            ..search
        };
        let found = self.file(search, &mut limited(content, &self.bytes_left))?;
        let found = found.filter(|it| it.secret != Secret::EnvFile || !is_library(path));
        Ok(found.map(|Found { secret, entry }| Found {
            secret,
            entry: Some(entry.map_or_else(|| path.clone(), |inner| format!("{path}/{inner}"))),
        }))
    }
}

/// A reader that ends at the first error, or when the shared byte budget is used up.
fn limited<R: Read>(
    source: R,
    left: &Cell<u64>,
) -> ReadThrough<R, impl FnMut(&mut R, &mut [u8]) -> io::Result<usize>> {
    read_through(source, |source, buffer| {
        let amount = source.take(left.get()).read(buffer).unwrap_or(0);
        left.update(|left| left.saturating_sub(amount as u64));
        Ok(amount)
    })
}
