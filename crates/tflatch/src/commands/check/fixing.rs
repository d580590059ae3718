//! `--fix` and `--diff`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;
use tflatch_config::{Disk, Files};
use tflatch_report::{Finding, Report, Rewrite, Safety, Severity, count, printable, slashed};
use tflatch_rules::fix::{Settled, settle};

use super::survey::Survey;
use crate::exit::Exit;

/// Prints the diff. The exit code says whether there is one.
pub(super) fn show(survey: &Survey) -> anyhow::Result<Exit> {
    let settled = settled(survey, survey.run()?)?;
    let mut out = std::io::stdout().lock();
    settled
        .files
        .iter()
        .try_for_each(|file| out.write_all(file.diff().as_bytes()))?;
    tell(&settled, "Would fix")?;
    for skipped in &settled.report.skipped {
        writeln!(anstream::stderr(), "skipped: {skipped}")?;
    }
    Ok(if !settled.files.is_empty() {
        Exit::Findings
    } else if settled.report.skipped.is_empty() {
        Exit::Clean
    } else {
        Exit::Failure
    })
}

/// Writes the fixed files, and returns what is left to report.
pub(super) fn apply(survey: &Survey) -> anyhow::Result<Report> {
    let before = survey.run()?;
    let mut verdicts = before.findings.clone();
    let mut settled = settled(survey, before)?;
    let cannot_write = |file: &Rewrite| format!("cannot write {}", slashed(&file.source.path));
    // Every file is written out beside its original first, so that a fix which spans two is not
    // left half made by a full disk or a read-only folder.
    let staged = settled.files.iter().map(|file| {
        stage(file).with_context(|| format!("{}, so nothing was changed", cannot_write(file)))
    });
    for (staged, file) in staged
        .collect::<anyhow::Result<Vec<_>>>()?
        .into_iter()
        .zip(&settled.files)
    {
        staged
            .persist(&file.source.path)
            .with_context(|| cannot_write(file))?;
    }
    tell(&settled, "Fixed")?;
    if survey.has_plan() && !settled.files.is_empty() {
        // A fix changes the files, and not the plan that was made from them.
        verdicts.retain(|finding| finding.severity == Severity::Error);
        let stale = |finding: Finding| {
            Finding {
                fix: None,
                ..finding
            }
            .note("this plan was made before the fixes; plan again")
        };
        settled
            .report
            .findings
            .splice(..0, verdicts.into_iter().map(stale));
    }
    Ok(settled.report)
}

fn settled(survey: &Survey, report: Report) -> anyhow::Result<Settled> {
    let disk: Arc<dyn Files> = Arc::new(Disk);
    settle(
        &disk,
        &survey.project.here,
        survey.allowed_fixes(),
        report,
        |files| survey.run_edited(files),
    )
}

fn stage(file: &Rewrite) -> anyhow::Result<NamedTempFile> {
    let (path, encoding) = (&file.source.path, file.source.encoding);
    ensure!(
        fs::read(path)? == encoding.encode(&file.source.text),
        "it changed while it was being checked; run again"
    );
    let permissions = fs::metadata(path)?.permissions();
    ensure!(!permissions.readonly(), "it is read-only; make it writable");

    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let mut staged = NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
    staged.write_all(&encoding.encode(&file.text))?;
    staged.as_file().set_permissions(permissions)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

fn tell(settled: &Settled, verb: &str) -> std::io::Result<()> {
    let mut out = anstream::stderr().lock();
    for fix in &settled.applied {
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
    for finding in &settled.report.findings {
        if let Some(reason) = finding.refusal() {
            let line = format!(
                "Cannot fix {} at {}: {reason}",
                finding.rule, finding.primary.span
            );
            writeln!(out, "{}", printable(&line))?;
        }
    }
    let offers = settled
        .report
        .findings
        .iter()
        .filter_map(|finding| finding.fix.as_ref());
    match (
        settled.applied.len(),
        offers.filter(|fix| fix.safety == Safety::Unsafe).count(),
    ) {
        (0, 0) => writeln!(out, "No file changes."),
        (_, 0) => Ok(()),
        (_, left) => writeln!(out, "{} left for --unsafe-fixes.", count(left, "fix")),
    }
}
