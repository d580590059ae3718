//! Writes the text out, with a placeholder for each secret and for each copy of one.

use std::cmp::Reverse;
use std::io::{self, BufWriter, Write};

use super::identifiers::Identifiers;
use super::known::Known;
use super::placeholder::Placeholders;
use super::secret::Secret;
use super::text::Text;
use super::{Kind, Options};

pub(super) struct Writer<'a, W: Write> {
    output: BufWriter<W>,
    /// What was learned before this run.
    given: Option<&'a Known>,
    identifiers: Option<Identifiers>,
    pub(super) placeholders: Placeholders,
    /// How much of the window has been written or replaced.
    pub(super) written: usize,
}

impl<'a, W: Write> Writer<'a, W> {
    pub(super) fn new(output: W, options: Options, given: Option<&'a Known>) -> Self {
        Self {
            output: BufWriter::with_capacity(64 << 10, output),
            given,
            identifiers: options.identifiers.then(Identifiers::new),
            placeholders: Placeholders::default(),
            written: 0,
        }
    }

    /// Writes up to `until`, and takes from `found` the secrets that start before it.
    pub(super) fn write(
        &mut self,
        text: &Text,
        found: &mut Vec<Secret>,
        known: &Known,
        until: usize,
    ) -> io::Result<()> {
        let is_ready = |secret: &mut Secret| secret.range.start < until;
        let mut secrets: Vec<_> = found.extract_if(.., is_ready).collect();
        let range = self.written..until.max(self.written);
        secrets.sort_by_key(|secret| secret.range.start);
        // A copy inside a secret goes with it.
        let (mut at, mut copies) = (range.start, Vec::new());
        let inside = secrets
            .iter()
            .map(|secret| secret.range.start + 1..secret.range.end);
        for skipped in inside.chain(std::iter::once(range.end..range.end)) {
            for known in self.given.into_iter().chain([known]) {
                known.find(text, at.min(skipped.start)..skipped.start, &mut copies);
            }
            at = at.max(skipped.end);
        }
        secrets.extend(copies);
        // Of two that start together, the longer is written, and then the one that says more.
        secrets.sort_by_key(|secret| {
            let vagueness = [Kind::ApiKey, Kind::Random, Kind::Unmarked]
                .iter()
                .position(|kind| *kind == secret.kind);
            let range = &secret.range;
            (
                range.start,
                Reverse(range.end),
                secret.quote.is_none(),
                vagueness,
                secret.whole.is_none(),
                secret.kind,
            )
        });
        for secret in secrets {
            if secret.range.start >= self.written {
                self.write_plain(text, secret.range.start)?;
                self.write_placeholder(text, &secret)?;
            }
            self.written = self.written.max(secret.range.end);
        }
        self.write_plain(text, until)?;
        self.output.flush()
    }

    fn write_plain(&mut self, text: &Text, end: usize) -> io::Result<()> {
        let plain = self.written..end.max(self.written);
        let found = self
            .identifiers
            .as_mut()
            .map(|identifiers| identifiers.find(text, plain.clone()));
        for identifier in found.unwrap_or_default() {
            self.output
                .write_all(&text[self.written..identifier.range.start])?;
            self.write_placeholder(text, &identifier)?;
            self.written = identifier.range.end;
        }
        self.output.write_all(&text[self.written..plain.end])?;
        self.written = plain.end;
        Ok(())
    }

    fn write_placeholder(&mut self, text: &Text, secret: &Secret) -> io::Result<()> {
        let quote = secret.quote.map(|quote| {
            "\\".repeat(quote.escapes) + str::from_utf8(&[quote.mark]).unwrap_or_default()
        });
        let quote = quote.unwrap_or_default();
        self.output.write_all(quote.as_bytes())?;
        self.placeholders
            .write(&mut self.output, secret.kind, secret.value(text))?;
        self.output.write_all(quote.as_bytes())
    }
}
