//! tflatch's own lines on standard error. A failure to write them never stops a command, which may
//! still have a lease to close.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use tflatch_report::{printable, quoted};
use tflatch_run::Link;

const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();

static OUTER_RUN: OnceLock<Link> = OnceLock::new();

/// A line that is marked, so that it stands out from a wrapped command's.
pub(crate) fn say(line: impl Display) {
    print(&format!("tflatch: {}\n", quoted(&line.to_string())));
}

/// A warning that is marked in the same way.
pub(crate) fn warn(line: impl Display) {
    let line = quoted(&line.to_string());
    print(&format!("tflatch: {WARNING}warning{WARNING:#}: {line}\n"));
}

/// A warning from a command that wraps no other.
pub(crate) fn warning(line: &str) {
    print(&format!(
        "{WARNING}warning{WARNING:#}: {}\n",
        printable(line)
    ));
}

/// `code` is empty, or such as `[key-missing]`.
pub(crate) fn error(code: &str, message: &str) {
    print(&format!("{ERROR}error{code}{ERROR:#}: {message}\n"));
}

pub(crate) fn print(text: &str) {
    match OUTER_RUN.get() {
        Some(link) => link.print(text),
        None => drop(anstream::stderr().write_all(text.as_bytes())),
    }
}

/// Connects to the run of the script that has called Terraform, and prints through that from now
/// on. The call's own streams belong to the script, which may parse them.
pub(crate) fn join_outer_run(socket: &Path) -> std::io::Result<&'static Link> {
    let link = Link::connect(socket)?;
    Ok(OUTER_RUN.get_or_init(|| link))
}
