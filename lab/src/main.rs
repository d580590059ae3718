//! The lab's binary: every scenario under `scenarios/`. Start it with `cargo xtask lab`.

use std::process::ExitCode;

use tflatch_lab::Scenario;

include!(concat!(env!("OUT_DIR"), "/scenarios.rs"));

fn main() -> anyhow::Result<ExitCode> {
    tflatch_lab::main(SCENARIOS)
}
