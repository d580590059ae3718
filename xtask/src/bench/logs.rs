//! The `logs` benchmark.

use anyhow::{Result, bail};

use super::Bench;

pub(super) fn run(_bench: &Bench) -> Result<()> {
    bail!("this benchmark is not written yet")
}
