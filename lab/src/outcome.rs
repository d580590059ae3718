//! What a command did.

use std::fmt;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Output;
use std::time::Instant;

use serde_json::Value;

use crate::support;

/// A command's exit code and output, as it printed them: with colours, boxes and wrapped lines.
#[derive(Clone, Debug)]
#[must_use = "say whether it passes or fails"]
pub struct Outcome {
    /// The program and its arguments.
    pub command: String,
    /// The exit code, unless a signal ended it.
    pub code: Option<i32>,
    /// Standard output.
    pub stdout: String,
    /// Standard error.
    pub stderr: String,
    /// The `TF_LOG=trace` file of a Terraform or OpenTofu run.
    pub trace: Option<PathBuf>,
}

impl Outcome {
    /// Also adds it to the scenario's transcript.
    pub(crate) fn record(command: String, output: &Output, start: Instant) -> Self {
        let outcome = Self {
            command,
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            trace: None,
        };
        let entry = format!("{outcome}({:.1?})\n\n", start.elapsed());
        File::options()
            .create(true)
            .append(true)
            .open(support::path("scenario/transcript.txt"))
            .and_then(|mut file| file.write_all(entry.as_bytes()))
            .expect("the transcript is writable");
        outcome
    }

    /// Both streams, as a CI log holds them.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Whether the output holds `text`, whatever colours, boxes and line breaks are in between.
    pub fn contains(&self, text: &str) -> bool {
        words(&self.output()).contains(&words(text))
    }

    /// Asserts exit code 0.
    #[track_caller]
    pub fn passes(&self) -> &Self {
        self.exits(0)
    }

    /// Asserts an exit code.
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert!(self.code == Some(code), "expected exit {code} of\n{self}");
        self
    }

    /// Asserts a failure whose output holds `text`.
    #[track_caller]
    pub fn fails_with(&self, text: &str) -> &Self {
        assert!(
            self.code != Some(0),
            "expected a failure with {text:?} of\n{self}"
        );
        self.says(text)
    }

    /// Asserts that the output holds `text`.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.contains(text), "expected {text:?} from\n{self}");
        self
    }

    /// Asserts a plan that passes, and neither creates, replaces nor destroys anything.
    #[track_caller]
    pub fn replaces_nothing(&self) -> &Self {
        let in_place = self.contains("Plan: 0 to add,") && self.contains(", 0 to destroy.");
        assert!(
            self.passes().contains("No changes.") || in_place,
            "expected only updates from\n{self}"
        );
        self
    }

    /// Standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("expected JSON ({error}) from\n{self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "$ {}\n{}",
            self.command,
            without_colours(&self.output()).trim_end()
        )?;
        match self.code {
            Some(code) => write!(out, "exit {code} "),
            None => write!(out, "killed "),
        }
    }
}

fn without_colours(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    first
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, rest)| rest)))
        .collect()
}

fn words(text: &str) -> String {
    without_colours(text)
        .split_whitespace()
        .filter(|word| *word != "│")
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_wrapped_and_coloured_error_reads_as_one_line() {
        let boxed = "\x1b[31m│\x1b[0m \x1b[1mError: \x1b[0mService\n\x1b[31m│\x1b[0m Unavailable\n";
        assert_eq!(super::words(boxed), "Error: Service Unavailable");
    }
}
