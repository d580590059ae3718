//! Names the cause of a failed run.
