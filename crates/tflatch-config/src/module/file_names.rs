//! Which files of a folder Terraform and OpenTofu read, and in what order.

use crate::{EntryKind, Tool};

type Entry = (String, EntryKind);

/// Splits `main.tofu.json` into `main`, `tofu` and `.json`.
fn split(name: &str) -> Option<(&str, &str, &str)> {
    let (rest, json) = name
        .strip_suffix(".json")
        .map_or((name, ""), |rest| (rest, ".json"));
    let (stem, extension) = rest.rsplit_once('.')?;
    let hidden = name.starts_with('.');
    (!hidden && matches!(extension, "tf" | "tofu")).then_some((stem, extension, json))
}

pub(crate) fn is_tofu(name: &str) -> bool {
    split(name).is_some_and(|(_, extension, _)| extension == "tofu")
}

pub(crate) fn is_override(name: &str) -> bool {
    split(name).is_some_and(|(stem, ..)| stem == "override" || stem.ends_with("_override"))
}

/// A file that `tflatch run` keeps beside the user's while a lease is open.
fn is_for_a_lease(name: &str) -> bool {
    name.starts_with("zz_tflatch_") && is_override(name)
}

/// The user's configuration files, with override files last. `x.tofu` hides `x.tf`, unless the tool is
/// known to be Terraform.
pub(crate) fn configuration_files(entries: &[Entry], tool: Option<Tool>) -> Vec<&Entry> {
    let reads_tofu = tool != Some(Tool::Terraform);
    let exists = |name: String| entries.binary_search_by(|entry| entry.0.cmp(&name)).is_ok();
    let is_read = |(name, kind): &&Entry| match split(name) {
        None => false,
        Some(_) if *kind == EntryKind::Folder || is_for_a_lease(name) => false,
        Some((_, "tofu", _)) => reads_tofu,
        Some((stem, _, json)) => !(reads_tofu && exists(format!("{stem}.tofu{json}"))),
    };
    let mut files: Vec<&Entry> = entries.iter().filter(is_read).collect();
    files.sort_by_key(|(name, _)| is_override(name));
    files
}

/// The variable files that are read without being named, weakest first.
pub(crate) fn variable_files(entries: &[Entry]) -> Vec<&Entry> {
    let is_auto =
        |name: &str| name.ends_with(".auto.tfvars") || name.ends_with(".auto.tfvars.json");
    let is_read = |(name, kind): &&Entry| {
        let is_default = matches!(name.as_str(), "terraform.tfvars" | "terraform.tfvars.json");
        *kind != EntryKind::Folder && (is_default || is_auto(name))
    };
    let mut files: Vec<&Entry> = entries.iter().filter(is_read).collect();
    files.sort_by_key(|(name, _)| is_auto(name));
    files
}
