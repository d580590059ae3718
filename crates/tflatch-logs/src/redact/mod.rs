//! A filter that takes out of a log what might be a secret, and leaves every other byte.
//!
//! [`stream`] moves a window over the input. In it, [`finder`] applies the rules, each of which
//! answers with the byte ranges to replace. [`known`] remembers what they found, and [`writer`]
//! replaces those ranges and every other copy.

mod authorization;
mod blocks;
mod bodies;
mod columns;
mod commands;
mod copies;
mod dumps;
mod encoded;
mod evidence;
mod extent;
mod field;
mod file;
mod finder;
mod fragments;
mod harmless;
mod hcl;
mod identifiers;
mod inline;
mod json;
mod kind;
mod known;
mod learning;
mod lines;
mod literals;
mod named;
mod names;
mod neighbours;
mod nested;
mod pem;
mod placeholder;
mod places;
mod prose;
mod random;
mod randomness;
mod recognise;
mod rules;
mod schema;
mod secret;
mod sensitive;
mod shapes;
mod shell;
mod slices;
mod stream;
mod text;
mod unquoted;
mod value;
mod words;
mod wrapped;
mod writer;
mod yaml;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::ops::Range;

pub use file::redact_file;
pub use kind::Kind;
pub use recognise::{looks_random, shaped_credentials};

use self::finder::{Finder, Purpose};
use self::known::Known;
use self::stream::Stream;
use self::text::Text;
use self::writer::Writer;
use crate::decode::decoded;

/// What to replace besides credentials.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Account ids, subscriptions, projects, hosts, IP addresses and e-mail addresses.
    pub identifiers: bool,
}

/// How often each kind was replaced.
pub type Summary = BTreeMap<Kind, Count>;

/// How often one kind was found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Different values.
    pub distinct: u64,
    /// Placeholders written.
    pub places: u64,
}

/// Copies `input` to `output` with a placeholder for each secret. UTF-16 becomes UTF-8.
///
/// Output trails input by some megabytes, so that a secret also goes where it comes before its
/// name. A live `input` fails with [`io::ErrorKind::WouldBlock`] when it has nothing to give for
/// the moment, and every line that is known to be safe is then written.
pub fn redact(input: impl Read, output: impl Write, options: Options) -> io::Result<Summary> {
    let mut writer = Writer::new(output, options, None);
    Stream::new(Purpose::Log).run(decoded(input), &mut writer, stream::DELAY)?;
    Ok(writer.placeholders.counts)
}

/// [`redact`] for a short text, such as a line to be quoted.
pub fn redact_text(text: &str) -> String {
    KnownSecrets::default().redact_text(text)
}

/// Where the secrets are in a configuration file, for a quote that has to keep its columns. The
/// ranges may overlap.
pub fn secrets_in_source(source: &str) -> Vec<Range<usize>> {
    let text = Text::new(source.as_bytes());
    let mut finder = Finder::new(Purpose::Source);
    finder.search_all(&text);
    let mut secrets = std::mem::take(&mut finder.secrets);
    finder.known.find(&text, 0..source.len(), &mut secrets);
    secrets.into_iter().map(|secret| secret.range).collect()
}

/// The secrets that a log names, to be removed where nothing names them.
#[derive(Default)]
pub struct KnownSecrets(Known);

impl KnownSecrets {
    /// Does as [`redact_text`] does, and removes these too.
    pub fn redact_text(&self, text: &str) -> String {
        let window = Text::new(text.as_bytes());
        let mut finder = Finder::new(Purpose::Log);
        finder.search_all(&window);
        let mut safe = Vec::new();
        let mut writer = Writer::new(&mut safe, Options::default(), Some(&self.0));
        let written = writer.write(&window, &mut finder.secrets, &finder.known, text.len());
        drop(writer);
        match written {
            Ok(()) => String::from_utf8_lossy(&safe).into_owned(),
            Err(_) => kind::MARK.to_owned(),
        }
    }
}
