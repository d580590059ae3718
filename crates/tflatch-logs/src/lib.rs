//! Unwraps a log into diagnostics, and redacts it.
