//! The temporary file in a module's folder that adds leased rules to its lists.
//!
//! Terraform merges override files in the order of their names, and the last restatement of a block
//! wins. Roots that share a module may run at once, so each new file sorts last and repeats what
//! the others add to the same lists.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tflatch_catalog::{AllowList, LeaseKind};
use tflatch_config::syntax::Block;
use tflatch_config::{Disk, Files, Resource};

use super::Marker;
use super::splice::{Addition, restated};
use crate::override_name;

const HEADER: &str = "\
# `tflatch run` wrote this to keep a leased firewall rule, and removes it when the run ends.
# If no run is under way, delete it: it hides edits to the blocks below.
";
const ADDS: &str = "# adds: ";

/// An override file that is not written yet.
pub(crate) struct OverrideFile {
    /// The module's folder.
    pub(crate) folder: PathBuf,
    markers: String,
    lists: BTreeMap<String, (Arc<Block>, &'static LeaseKind, &'static AllowList)>,
    additions: Vec<Addition>,
}

impl OverrideFile {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            markers: String::new(),
            lists: BTreeMap::new(),
            additions: Vec::new(),
        }
    }

    pub(super) fn add_markers(&mut self, markers: &[Marker]) {
        self.markers.extend(markers.iter().map(Marker::line));
    }

    pub(super) fn add(
        &mut self,
        resource: &Resource,
        list: &'static AllowList,
        kind: &'static LeaseKind,
        addition: Addition,
    ) {
        self.lists
            .insert(addition.list.clone(), (resource.block.clone(), kind, list));
        if !self.additions.contains(&addition) {
            self.additions.push(addition);
        }
    }

    /// Makes the file, after `announce` has been told its path.
    pub(crate) fn write(
        &self,
        lease: &str,
        announce: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        // Not every file system locks a folder, and then only two runs at one instant clash.
        let _lock = File::open(&self.folder).and_then(|folder| folder.lock().map(|()| folder));
        let mut others: Vec<_> = Disk
            .list(&self.folder)?
            .into_iter()
            .map(|(name, _)| name)
            .collect();
        others.retain(|name| override_name::lease_of(name).is_some());
        let path = self.folder.join(override_name::next(lease, &others));

        let texts: Vec<_> = others
            .iter()
            .filter_map(|name| fs::read_to_string(self.folder.join(name)).ok())
            .collect();
        let lines = texts.iter().flat_map(|text| text.lines());
        let theirs = lines.filter_map(|line| serde_json::from_str(line.strip_prefix(ADDS)?).ok());
        announce(&path)?;
        File::create_new(&path)?.write_all(self.text(theirs).as_bytes())?;
        Ok(path)
    }

    fn text(&self, theirs: impl Iterator<Item = Addition>) -> String {
        // Another run's rule on our own firewall is left out, as our apply could write it back too late.
        let elsewhere = theirs.filter(|other| {
            self.additions
                .iter()
                .all(|own| own.firewall != other.firewall)
        });
        let all: Vec<_> = self.additions.iter().cloned().chain(elsewhere).collect();
        let comments = self
            .additions
            .iter()
            .map(|own| format!("{ADDS}{}\n", serde_json::to_string(own).unwrap_or_default()));
        let blocks = self.lists.iter().filter_map(|(name, (block, kind, list))| {
            let additions: Vec<_> = all
                .iter()
                .filter(|addition| addition.list == *name)
                .cloned()
                .collect();
            restated(block, kind, list, &additions)
        });
        [HEADER.to_owned(), self.markers.clone()]
            .into_iter()
            .chain(comments)
            .chain(blocks)
            .collect()
    }
}
