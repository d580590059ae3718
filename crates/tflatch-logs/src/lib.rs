//! Terraform and OpenTofu logs: [`read()`] unwraps one into diagnostics, and [`redact()`] makes one
//! safe to share. Both stream, and neither opens a file or a socket.

mod decode;
mod live;
mod needles;
mod prefix;
mod read;
mod readers;
mod redact;

pub use live::redact_live;
pub use read::{Action, Diagnostic, Event, Location, Origin, read};
pub use readers::{ReadThrough, read_through};
pub use redact::{
    Count, Kind, KnownSecrets, Options, Summary, looks_random, redact, redact_file, redact_text,
    secrets_in_source, shaped_credentials,
};

/// A regular expression that is compiled on first use.
#[macro_export]
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a fixed pattern"));
        &*COMPILED
    }};
}
