//! `tflatch redact`.

use crate::exit::Exit;

/// Not built yet.
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`tflatch redact` is not built yet")
}
