//! `tflatch token eks` beside `aws eks get-token`, both signing with keys from a profile.

use std::fs;
use std::process::Command;

use anyhow::Result;

use super::{Bench, Table, Target, measure};
use crate::tools::AWS_CLI;

const FLAGS: [&str; 6] = [
    "--cluster-name",
    "prod",
    "--region",
    "eu-west-1",
    "--profile",
    "bench",
];

pub(super) fn run(bench: &Bench) -> Result<()> {
    let credentials = bench.scratch().join("credentials");
    fs::write(
        &credentials,
        "[bench]\naws_access_key_id = id\naws_secret_access_key = secret\n",
    )?;
    let cost = |mut command: Command, words: [&str; 2], runs| {
        // Nothing of this machine's own set-up may lead either program to a network.
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_"))
        {
            command.env_remove(name);
        }
        command
            .env("HOME", bench.scratch())
            .env("AWS_SHARED_CREDENTIALS_FILE", &credentials)
            .env("AWS_EC2_METADATA_DISABLED", "true");
        measure(command.args(words).args(FLAGS), runs, &[0])
    };
    let ours = cost(bench.tflatch(), ["token", "eks"], 200)?;
    let theirs = cost(
        Command::new(AWS_CLI.program("aws")?),
        ["eks", "get-token"],
        10,
    )?;

    let mut table = Table::new("An EKS token from a profile's keys");
    table
        .command("tflatch token eks", &ours)
        .command("aws eks get-token", &theirs)
        .figure(
            "times as fast",
            ours.speedup_over(&theirs),
            Target::AtLeast(50.0),
        )
        .figure("peak memory, MB", ours.peak_mb, Target::AtMost(15.0));
    println!("{table}");
    Ok(())
}
