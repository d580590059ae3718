//! The folders that someone at the top of a repository may have meant.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use tflatch_report::{list, shell_word, slashed};

/// `whoami` is run in home folders too, where a whole search would take minutes.
const MOST_ENTRIES: usize = 20_000;

/// What a folder holds.
#[derive(Default)]
struct Listing {
    is_unit: bool,
    is_module: bool,
    folders: Vec<PathBuf>,
}

/// A note that names the Terragrunt units below a folder with no Terraform files. If nothing
/// `was_read` there and there are no units, it names the folders that have such files.
pub(super) fn pointer(top: &Path, was_read: bool) -> Option<String> {
    let mut budget = MOST_ENTRIES;
    let top = Some(Listing::of(top, &mut budget)).filter(|top| !top.is_module)?;
    let mut waiting = VecDeque::from(top.folders);
    let (mut units, mut modules) = (Vec::new(), Vec::new());
    while budget > 0
        && let Some(folder) = waiting.pop_front()
    {
        let listing = Listing::of(&folder, &mut budget);
        if listing.is_unit {
            // A `terragrunt.hcl` above others holds what they share.
            units.retain(|above| !folder.starts_with(above));
            units.push(slashed(&folder));
        } else if listing.is_module && !was_read {
            modules.push(slashed(&folder));
        }
        waiting.extend(listing.folders);
    }
    let (what, found) = if units.is_empty() {
        ("configurations", modules)
    } else {
        ("Terragrunt units", units)
    };
    let first = shell_word(found.first()?);
    Some(format!(
        "note: this answer is not for the {what} below ({}); name one, as in `tflatch whoami {first}`",
        list(&found)
    ))
}

impl Listing {
    /// Links, hidden folders and folders of shared modules are passed over.
    fn of(folder: &Path, budget: &mut usize) -> Self {
        let mut listing = Self::default();
        let entries = Path::new(".")
            .join(folder)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        for entry in entries.take(*budget) {
            *budget -= 1;
            let name = entry.file_name();
            let name = name.to_string_lossy();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                let mut endings = [".tf", ".tf.json", ".tofu", ".tofu.json"].into_iter();
                listing.is_module |= endings.any(|ending| name.ends_with(ending));
                listing.is_unit |= name == "terragrunt.hcl";
            } else if !name.starts_with('.') && !matches!(&*name, "modules" | "node_modules") {
                let path = folder.join(&*name);
                listing
                    .folders
                    .push(path.strip_prefix(".").unwrap_or(&path).into());
            }
        }
        listing.folders.sort();
        listing
    }
}
