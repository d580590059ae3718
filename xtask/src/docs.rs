//! The generated pages under docs/.

use anyhow::{Result, bail};

/// Writes the generated pages, or with `check` fails when one is stale.
pub fn run(_check: bool) -> Result<()> {
    bail!("no page is generated yet")
}
