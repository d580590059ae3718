//! `tflatch token`.

use crate::exit::Exit;

/// Not built yet.
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`tflatch token` is not built yet")
}
