//! Tests of reading and redacting logs through the public functions.

mod identifiers;
mod read;
mod redact;
mod samples;
mod sensitive;
mod stream;

use proptest::test_runner::{Config, RngSeed};
use tflatch_logs::Options;

fn redacted_with(input: impl std::io::Read, options: Options) -> Vec<u8> {
    let mut output = Vec::new();
    tflatch_logs::redact(input, &mut output, options).expect("memory does not fail");
    output
}

fn redacted(text: &str) -> String {
    tflatch_logs::redact_text(text)
}

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    }
}
