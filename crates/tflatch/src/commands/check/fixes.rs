//! What `--fix` and `--diff` print.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use tflatch_config::lexical;
use tflatch_report::{Safety, count, list, printable, slashed};
use tflatch_rules::fix::Fixed;

pub(super) fn write_diff(fixed: &Fixed, here: &Path) -> io::Result<()> {
    // Neither `git apply` nor `patch` takes a path with `..`, so paths start from a folder above all the files.
    let parents = fixed
        .files
        .iter()
        .map(|file| leading_parents(&file.source.path));
    let up = parents.max().unwrap_or_default();
    let top = lexical(&here.join(&up));
    for file in &fixed.files {
        let path = lexical(&here.join(&file.source.path));
        let diff = file.diff(path.strip_prefix(&top).unwrap_or(&path));
        io::stdout().write_all(diff.as_bytes())?;
    }
    write_summary(fixed, "Would fix")?;
    let mut notes = io::stderr().lock();
    for skipped in &fixed.report.skipped {
        writeln!(notes, "skipped: {skipped}")?;
    }
    if top != here {
        let up = slashed(&up);
        writeln!(
            notes,
            "Paths in the diff start from {up}; pipe it to `git -C {up} apply` or `patch -p1 -d {up}`."
        )?;
    }
    for file in &fixed.files {
        if let Some(why) = file.why_unpatchable() {
            let path = slashed(&file.source.path);
            writeln!(
                notes,
                "warning: the diff of {} is only for reading, as {why}; make the change with --fix",
                printable(&path)
            )?;
        }
    }
    Ok(())
}

/// The `..` that a path starts with.
fn leading_parents(path: &Path) -> PathBuf {
    let parts = path.components();
    parts
        .take_while(|part| *part == Component::ParentDir)
        .collect()
}

/// Lists the fixes that were made, refused, or left for `--unsafe-fixes`.
pub(super) fn write_summary(fixed: &Fixed, verb: &str) -> io::Result<()> {
    let mut out = anstream::stderr().lock();
    for fix in &fixed.applied {
        writeln!(
            out,
            "{verb} {} at {}: {}",
            fix.rule,
            printable(&fix.place),
            printable(&fix.title)
        )?;
        fix.caveat
            .iter()
            .try_for_each(|caveat| writeln!(out, "  note: {caveat}"))?;
    }
    for finding in &fixed.report.findings {
        if let Some(reason) = finding.refusal() {
            let line = format!(
                "Cannot fix {} at {}: {reason}",
                finding.rule, finding.primary.span
            );
            writeln!(out, "{}", printable(&line))?;
        }
    }
    let findings = fixed.report.findings.iter();
    let left = findings.filter(|finding| {
        finding
            .fix
            .as_ref()
            .is_some_and(|fix| fix.safety == Safety::Unsafe)
    });
    let left: Vec<_> = left.map(|finding| finding.rule).collect();
    match (fixed.applied.len(), left.len()) {
        (0, 0) => writeln!(out, "No file changes."),
        (_, 0) => Ok(()),
        (_, number) => writeln!(
            out,
            "{} left for --unsafe-fixes ({}); `--diff --unsafe-fixes` shows the changes.",
            count(number, "fix"),
            list(BTreeSet::from_iter(left))
        ),
    }
}
