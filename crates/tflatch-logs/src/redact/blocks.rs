//! Checksums by which a second reading of a file knows that it gets the bytes of the first.

use std::io::{self, Read};

use flate2::Crc;

use crate::readers::chunked;

pub(super) const BLOCK: u64 = 256 << 10;

const CHANGED: &str =
    "it changed while it was read; try again when nothing else writes to it, or pipe it in";

/// Gives no byte of a block until `accept` has taken its checksum. At the end there is none.
pub(super) fn in_blocks(
    mut input: impl Read,
    mut accept: impl FnMut(Option<u32>) -> bool,
) -> impl Read {
    chunked(move || {
        let mut block = Vec::with_capacity(BLOCK.try_into().unwrap_or_default());
        input.by_ref().take(BLOCK).read_to_end(&mut block)?;
        let mut checksum = Crc::new();
        checksum.update(&block);
        let is_accepted = accept((!block.is_empty()).then(|| checksum.sum()));
        is_accepted
            .then_some(block)
            .ok_or_else(|| io::Error::other(CHANGED))
    })
}
