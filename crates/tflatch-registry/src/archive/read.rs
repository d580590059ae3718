//! Unpacks zip and tar files within the limits. The kind is told from the bytes, not the name.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::rc::Rc;

use ring::digest::{Context, SHA256};
use tar::EntryType;
use tflatch_catalog::registry::Code;
use tflatch_logs::{ReadThrough, read_through};
use tflatch_registry_api::Format;
use zip::ZipArchive;

use super::{Node, Slice, path};
use crate::failure::{Because, Failure, Result};
use crate::scratch::{Blob, pour, unwritable};
use crate::settings::Limits;

/// What a library may read of headers and padding, which it keeps in memory.
const HEADER_BYTES: u64 = 1 << 20;

struct Unpacker {
    heap: File,
    length: u64,
    entries: usize,
    nodes: BTreeMap<String, Node>,
    limits: Limits,
}

pub(super) fn unpack(
    archive: &Blob,
    heap: File,
    limits: Limits,
) -> Result<(File, BTreeMap<String, Node>)> {
    let mut start = Vec::new();
    (archive.open()?.take(512).read_to_end(&mut start)).map_err(unwritable)?;
    let mut unpacker = Unpacker {
        heap,
        length: 0,
        entries: 0,
        nodes: BTreeMap::new(),
        limits,
    };
    match Format::of(&start) {
        Some(Format::Zip) => unpacker.zip(archive),
        Some(format) => unpacker.tar(format.decompress(archive.open()?)),
        None if start.is_empty() => Err(Code::ArchiveUnreadable.because("the file is empty")),
        None if start.trim_ascii_start().starts_with(b"<") => Err(Code::ArchiveUnreadable
            .because("the file is a web page, not an archive")
            .with_fix(
                "give the archive's own address, with its token in `headers` if it needs a sign-in",
            )),
        None => Err(Code::ArchiveUnreadable.because("the file is not an archive")),
    }?;
    Ok((unpacker.heap, unpacker.nodes))
}

impl Unpacker {
    fn zip(&mut self, archive: &Blob) -> Result<()> {
        let mut zip = open_zip(archive, self.limits)?;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).map_err(damaged)?;
            let path = path::normal(&entry.name().map_err(damaged)?)?;
            if entry.is_symlink() {
                self.add(path, Node::Link(link_target(&mut entry)?));
            } else if !entry.is_dir() {
                let (mode, length) = (entry.unix_mode().unwrap_or_default(), entry.size());
                self.file(path, mode, length, &mut entry)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, reader: impl Read) -> Result<()> {
        let allowance = Rc::new(Cell::new(HEADER_BYTES));
        let mut tar = tar::Archive::new(metered(reader, Rc::clone(&allowance)));
        for entry in tar.entries().map_err(damaged_tar)? {
            let mut entry = entry.map_err(damaged_tar)?;
            self.entries += 1;
            self.limits.check_entries(self.entries)?;
            let path = path::normal(&String::from_utf8_lossy(&entry.path_bytes()))?;
            let target = entry.link_name_bytes().unwrap_or_default();
            let target = String::from_utf8_lossy(&target).into_owned();
            match entry.header().entry_type() {
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    let (mode, length) = (entry.header().mode().unwrap_or_default(), entry.size());
                    allowance.set(length);
                    self.file(path, mode, length, &mut entry)?;
                }
                EntryType::Symlink => {
                    path::check_length(&target)?;
                    self.add(path, Node::Link(target));
                }
                EntryType::Link => {
                    let to_top = "../".repeat(path.matches('/').count());
                    self.add(path, Node::Link(to_top + &path::normal(&target)?));
                }
                EntryType::Directory | EntryType::XGlobalHeader => {}
                _ => {
                    return Err(Code::ArchiveUnreadable
                        .because(format!("`{path}` is a device or a pipe"))
                        .with_fix("leave it out"));
                }
            }
            allowance.set(HEADER_BYTES);
        }
        // A compressed stream's checksum is at its very end.
        allowance.set(16 * HEADER_BYTES);
        io::copy(&mut tar.into_inner(), &mut io::sink())
            .map(drop)
            .map_err(damaged_tar)
    }

    fn file(&mut self, path: String, mode: u32, length: u64, bytes: &mut dyn Read) -> Result<()> {
        let (start, mut digest) = (self.length, Context::new(&SHA256));
        self.limits.check_unpacked(start.saturating_add(length))?;
        pour(&mut bytes.take(length + 1), damaged, |bytes| {
            digest.update(bytes);
            self.length += bytes.len() as u64;
            self.heap.write_all(bytes).map_err(unwritable)
        })?;
        if self.length - start != length {
            return Err(damaged(format!(
                "`{path}` is not as long as its header says"
            )));
        }
        let slice = Slice {
            start,
            length,
            sha256: hex::encode(digest.finish()),
            is_executable: mode & 0o100 != 0,
        };
        self.add(path, Node::File(slice));
        Ok(())
    }

    fn add(&mut self, path: String, node: Node) {
        if !path.is_empty() && !path::is_ignored(&path) {
            self.nodes.insert(path, node);
        }
    }
}

/// The library reads the whole index at once, so that is bounded before its entries are counted.
pub(super) fn open_zip(archive: &Blob, limits: Limits) -> Result<ZipArchive<impl Read + Seek>> {
    let index_bytes = (limits.entries as u64).saturating_mul(1 << 10);
    let allowance = Rc::new(Cell::new(index_bytes.saturating_add(HEADER_BYTES)));
    let zip = ZipArchive::new(metered(
        BufReader::new(archive.open()?),
        Rc::clone(&allowance),
    ));
    let zip = zip.map_err(|error| match allowance.get() {
        0 => damaged("it has no index within reach, or one of far too many entries"),
        _ => damaged(error),
    })?;
    allowance.set(u64::MAX);
    limits.check_entries(zip.len())?;
    Ok(zip)
}

pub(super) fn link_target(entry: impl Read) -> Result<String> {
    let mut bytes = Vec::new();
    (entry.take(path::LONGEST as u64).read_to_end(&mut bytes)).map_err(damaged)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub(super) fn damaged(why: impl Display) -> Failure {
    Code::ArchiveUnreadable
        .because(format!("the archive cannot be read: {why}"))
        .with_fix("pack it again, with no password, and check that all of it is sent")
}

/// The tar library's errors quote the bytes that it could not parse.
fn damaged_tar(error: io::Error) -> Failure {
    match error.kind() {
        io::ErrorKind::Other => damaged("it holds no tar file, or a damaged one"),
        _ => damaged(error),
    }
}

/// Fails once it has read more than its allowance, which its owner tops up.
fn metered<R: Read>(
    source: R,
    allowance: Rc<Cell<u64>>,
) -> ReadThrough<R, impl FnMut(&mut R, &mut [u8]) -> io::Result<usize>> {
    read_through(source, move |source, buffer| {
        let amount = source.read(buffer)?;
        let left = allowance.get().checked_sub(amount as u64);
        allowance.set(left.unwrap_or(0));
        let overdrawn = || io::Error::new(io::ErrorKind::InvalidData, "a header is over 1 MiB");
        left.map(|_| amount).ok_or_else(overdrawn)
    })
}
