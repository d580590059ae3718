//! Runs the stages of `--staged`.
