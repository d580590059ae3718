//! A filter that takes the credentials out of a log and leaves every other byte.
//!
//! [`stream`] moves a window over the input. In it, [`finder`] searches for the words that rules
//! start from, and each rule answers with the byte ranges to replace.

mod authorization;
mod bodies;
mod copies;
mod dumps;
mod encoded;
mod extent;
mod field;
mod finder;
mod identifiers;
mod inline;
mod json;
mod kind;
mod lists;
mod named;
mod names;
mod pem;
mod placeholder;
mod secret;
mod sensitive;
mod shapes;
mod slices;
mod spellings;
mod stream;
mod text;
mod unquoted;
mod value;
mod yaml;

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Read, Write};

pub use kind::Kind;

use crate::wide::{Narrow, Widen};

/// What to replace besides credentials.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Account ids, subscriptions, projects, hosts, IP addresses and e-mail addresses.
    pub identifiers: bool,
}

/// What was replaced.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The kinds that were found.
    pub counts: BTreeMap<Kind, Count>,
    /// Whether a plan or state did not close, so that all its values were replaced.
    pub has_cut_document: bool,
}

/// How often one kind was found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Different values.
    pub distinct: u64,
    /// Placeholders written.
    pub places: u64,
}

/// [`redact`] for an input whose start can be read twice.
pub struct Redactor(stream::Stream);

impl Redactor {
    /// One that knows no secret yet.
    pub fn new(options: Options) -> Self {
        Self(stream::Stream::new(options))
    }

    /// Learns the secrets that are named in `start`, to find them where they come before that.
    pub fn preview(&mut self, start: impl Read) {
        // Whatever fails here fails again in the run, which reports it.
        if let Ok(start) = Narrow::new(start) {
            self.0.preview(start);
        }
    }

    /// Does as [`redact`] does, from the input's first byte.
    pub fn run(mut self, input: impl Read, output: impl Write) -> io::Result<Summary> {
        let input = Narrow::new(input)?;
        let output = BufWriter::with_capacity(128 << 10, Widen::new(output, input.order()));
        self.0.run(input, output)
    }
}

/// Copies `input` to `output`, in the same encoding, with a placeholder for each credential.
///
/// Each line is written as soon as it is known to be safe. Memory stays bounded, except that a
/// plan or state in JSON is held whole.
pub fn redact(input: impl Read, output: impl Write, options: Options) -> io::Result<Summary> {
    Redactor::new(options).run(input, output)
}

/// [`redact`] for a short text, such as a line to be quoted.
pub fn redact_text(text: &str) -> String {
    KnownSecrets(finder::Finder::new()).redact(text)
}

/// The secrets that a log names, to be removed from a quote that does not name them.
pub struct KnownSecrets(finder::Finder);

impl KnownSecrets {
    /// Learns them from `log`.
    pub fn of(log: impl Read) -> Self {
        let mut redactor = Redactor::new(Options::default());
        redactor.preview(log);
        Self(redactor.0.into_finder())
    }

    /// Does as [`redact_text`] does, and removes these too.
    pub fn redact(&self, text: &str) -> String {
        let mut safe = Vec::new();
        let mut stream = stream::Stream::knowing(self.0.clone());
        stream.preview(text.as_bytes());
        match stream.run(text.as_bytes(), &mut safe) {
            Ok(_) => String::from_utf8_lossy(&safe).into_owned(),
            Err(_) => placeholder::MARK.to_owned(),
        }
    }
}
