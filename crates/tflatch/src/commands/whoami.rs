//! `tflatch whoami`.

use crate::exit::Exit;

/// Not built yet.
#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_: &Args) -> anyhow::Result<Exit> {
    anyhow::bail!("`tflatch whoami` is not built yet")
}
