//! The result does not depend on how the input arrives, or on what is around a secret.

use std::io::{self, Read};

use fastrand::Rng;
use proptest::prelude::*;
use tflatch_logs::Options;

use crate::samples::{random, samples};
use crate::{redacted, redacted_with, seeded};

/// Hands over at most `size` bytes at a time.
struct Drip<'a> {
    rest: &'a [u8],
    size: usize,
}

impl Read for Drip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.size);
        self.rest.read(&mut buffer[..length])
    }
}

fn dripped(text: &[u8], size: usize) -> Vec<u8> {
    redacted_with(Drip { rest: text, size }, Options::default())
}

fn every_form(seed: u64) -> String {
    samples(seed)
        .into_iter()
        .flat_map(|sample| [sample.text, "next record\n".into()])
        .collect()
}

#[test]
fn a_secret_may_lie_across_any_two_reads() {
    let log = every_form(1);
    let whole = redacted(&log);
    for size in [1, 2, 3, 7, 64, 1000] {
        assert_eq!(
            String::from_utf8_lossy(&dripped(log.as_bytes(), size)),
            whole,
            "{size} bytes a read"
        );
    }
}

#[test]
fn one_line_may_be_far_longer_than_the_window() {
    let rng = &mut Rng::with_seed(1);
    let fields: Vec<_> = (0..40_000)
        .map(|_| format!("some words, pwd={} ", random('l', 9, rng)))
        .collect();
    let expected: Vec<_> = (1..=fields.len())
        .map(|number| format!("some words, pwd=REDACTED-password-{number} "))
        .collect();
    assert!(dripped(fields.concat().as_bytes(), 4099) == expected.concat().as_bytes());
}

#[test]
fn a_long_line_of_prose_is_not_too_tangled() {
    let log = "cannot fetch token: timed out, ".repeat(40_000);
    assert!(dripped(log.as_bytes(), 1 << 16) == log.as_bytes());
}

#[test]
fn one_secret_may_be_far_longer_than_the_window() {
    let long = "x1".repeat(5 << 20);
    for (before, after) in [
        ("Authorization: Bearer ", "\nnext"),
        ("{\"token\":\"", "\",\"a\":1}"),
    ] {
        let safe = dripped([before, &long, after].concat().as_bytes(), 1 << 16);
        assert!(safe == [before, "REDACTED-token-1", after].concat().as_bytes());
    }
}

#[test]
fn utf_16_comes_back_as_utf_16() {
    let log = format!("\u{FEFF}╷ Zürich 🔑\r\n{}", every_form(2));
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        let wide = |text: &str| {
            text.encode_utf16()
                .chain([0xD800])
                .flat_map(bytes_of)
                .chain([7])
                .collect::<Vec<_>>()
        };
        assert!(dripped(&wide(&log), 333) == wide(&redacted(&log)));
    }
}

#[test]
fn input_that_would_take_hours_is_refused() {
    let log = "auth=".repeat(100_000) + "\n";
    let refusal = tflatch_logs::redact(log.as_bytes(), io::sink(), Options::default());
    assert_eq!(
        refusal.map_err(|error| error.kind()),
        Err(io::ErrorKind::InvalidData)
    );
}

#[test]
fn nothing_gives_nothing() {
    assert_eq!(redacted(""), "");
}

#[test]
fn input_may_end_where_a_mapping_starts() {
    for text in ["data:{", "data: # note"] {
        assert_eq!(redacted(text), text);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn junk_is_kept_and_hides_nothing(start in "\u{FF}?", junk in prop::collection::vec(any::<u8>(), 0..600)) {
        let mark: &[u8] = if start.is_empty() { b"" } else { b"\xFF\xFE" };
        let log = |value: &str| [mark, &junk, b"\nX-Vault-Token: ", value.as_bytes(), b"\n", &junk].concat();
        prop_assert_eq!(dripped(&log("abc123"), 50), log("REDACTED-vault-token-1"));
    }
}
