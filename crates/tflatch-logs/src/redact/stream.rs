//! Moves a window along the input, so that memory does not grow with the log.

use std::io::{self, Read, Write};

use super::finder::{Finder, LONGEST_BODY, LONGEST_DOCUMENT, Progress, Unfinished};
use super::identifiers::Identifiers;
use super::placeholder::Placeholders;
use super::secret::Secret;
use super::text::{LOOK_BEHIND, Text};
use super::{Options, Summary};

const READ_SIZE: usize = 64 << 10;
/// More than the longest word that is searched for.
const LOOK_AHEAD: usize = 16 << 10;

pub(super) struct Stream {
    finder: Finder,
    identifiers: Option<Identifiers>,
    placeholders: Placeholders,
    window: Vec<u8>,
    progress: Progress,
    /// How much of the window has been written or replaced.
    written: usize,
    /// Found, and not yet written.
    secrets: Vec<Secret>,
    /// The rest of a secret that was too long for the window is still to come.
    overflow: Option<Overflow>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Overflow {
    Quoted,
    Bare,
}

impl Stream {
    pub(super) fn new(options: Options) -> Self {
        Self {
            finder: Finder::new(),
            identifiers: options.identifiers.then(Identifiers::new),
            placeholders: Placeholders::default(),
            window: Vec::new(),
            progress: Progress::default(),
            written: 0,
            secrets: Vec::new(),
            overflow: None,
        }
    }

    /// One that starts with what `finder` has learned.
    pub(super) fn knowing(finder: Finder) -> Self {
        Self {
            finder,
            ..Self::new(Options::default())
        }
    }

    pub(super) fn into_finder(self) -> Finder {
        self.finder
    }

    /// Keeps only what a run over `start` learns, even one that is refused part of the way.
    pub(super) fn preview(&mut self, start: impl Read) {
        let mut trial = Self::new(Options::default());
        std::mem::swap(&mut self.finder, &mut trial.finder);
        let _ = trial.run(start, io::sink());
        self.finder = trial.finder.restarted();
    }

    pub(super) fn run(
        &mut self,
        mut input: impl Read,
        mut output: impl Write,
    ) -> io::Result<Summary> {
        let mut buffer = vec![0; READ_SIZE];
        loop {
            let is_complete = self.fill(&mut input, &mut buffer)?;
            self.search(is_complete)?;
            self.write(&mut output, is_complete)?;
            output.flush()?;
            if is_complete {
                return Ok(Summary {
                    counts: std::mem::take(&mut self.placeholders).into_counts(),
                    has_cut_document: self.progress.has_cut_document,
                });
            }
            self.slide();
        }
    }

    /// Reads once, so that a live log is passed on line by line. Once much is waiting, it reads as
    /// much again, or a long body would be parsed anew for every read.
    fn fill(&mut self, input: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
        let waiting = self.window.len() - self.progress.at;
        let wanted = self.window.len() + if waiting > LOOK_AHEAD { waiting } else { 1 };
        while self.window.len() < wanted {
            match input.read(buffer) {
                Ok(0) => return Ok(true),
                Ok(count) => self.window.extend(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn search(&mut self, is_complete: bool) -> io::Result<()> {
        self.skip_overflow();
        let end = self.window.len();
        let last_line = memchr::memrchr(b'\n', &self.window).unwrap_or(0);
        let until = if is_complete {
            end
        } else {
            last_line.max(end.saturating_sub(LOOK_AHEAD))
        };
        let text = Text::new(&self.window);
        let outcome = self.finder.search(
            &text,
            &mut self.progress,
            until,
            is_complete,
            &mut self.secrets,
        );
        let is_cut_off =
            |secret: &&Secret| secret.range.len() > LONGEST_BODY / 2 && end - secret.range.end < 16;
        if let Some(secret) = self
            .secrets
            .iter()
            .find(is_cut_off)
            .filter(|_| !is_complete)
        {
            let is_quoted = self.window[..secret.range.start].ends_with(b"\"");
            self.overflow = Some(if is_quoted {
                Overflow::Quoted
            } else {
                Overflow::Bare
            });
            self.progress.at = secret.range.end;
            return Ok(());
        }
        let refusal = match outcome {
            Err(Unfinished::Tangled) => {
                "the input repeats unclosed values too often to be searched; the output stops before them, so remove those lines and try again".into()
            }
            Err(Unfinished::Document) if end - self.progress.at > LONGEST_DOCUMENT => {
                format!("a plan or state is over the limit of {} MiB; redact its resources one by one", LONGEST_DOCUMENT >> 20)
            }
            _ => return Ok(()),
        };
        Err(io::Error::new(io::ErrorKind::InvalidData, refusal))
    }

    fn skip_overflow(&mut self) {
        let Some(overflow) = self.overflow else {
            return;
        };
        let mut is_escaped = false;
        let length = self.window[self.written..].iter().position(|&byte| {
            let ends = byte == b'\n'
                || byte == b'\r'
                || byte == b'"' && !is_escaped
                || byte == b' ' && overflow == Overflow::Bare;
            is_escaped = byte == b'\\' && !is_escaped;
            ends
        });
        self.written = length.map_or(self.window.len() - usize::from(is_escaped), |length| {
            self.written + length
        });
        self.progress.at = self.progress.at.max(self.written);
        self.overflow = self.overflow.filter(|_| length.is_none());
    }

    /// Writes what no later find can reach back into.
    fn write(&mut self, output: &mut impl Write, is_complete: bool) -> io::Result<()> {
        let settled = if is_complete {
            self.window.len()
        } else {
            self.settled()
        };
        self.secrets.sort_by_key(|secret| {
            (
                secret.range.start,
                usize::MAX - secret.range.end,
                secret.quote.is_none(),
            )
        });
        let ready = self
            .secrets
            .partition_point(|secret| secret.range.start < settled);
        let later = self.secrets.split_off(ready);
        for secret in std::mem::replace(&mut self.secrets, later) {
            if secret.range.start >= self.written {
                self.write_plain(output, secret.range.start)?;
                self.write_placeholder(output, &secret)?;
            }
            self.written = self.written.max(secret.range.end);
        }
        self.write_plain(output, settled)
    }

    /// The start of the line being searched, or in a long line a gap between words well before.
    fn settled(&self) -> usize {
        let searched = &self.window[..self.progress.at];
        if self.window.get(self.progress.at) == Some(&b'\n') {
            return self.progress.at + 1;
        }
        let line = memchr::memrchr(b'\n', searched).map_or(0, |newline| newline + 1);
        let far = searched.len().saturating_sub(LOOK_BEHIND);
        if far <= line {
            return line;
        }
        let from = far.saturating_sub(LOOK_BEHIND).max(line);
        memchr::memrchr2(b' ', b',', &searched[from..far]).map_or(from, |gap| from + gap)
    }

    fn write_plain(&mut self, output: &mut impl Write, end: usize) -> io::Result<()> {
        let plain = self.written..end.max(self.written);
        let found = self
            .identifiers
            .as_mut()
            .map(|identifiers| identifiers.find(&Text::new(&self.window), plain.clone()));
        for identifier in found.unwrap_or_default() {
            output.write_all(&self.window[self.written..identifier.range.start])?;
            self.write_placeholder(output, &identifier)?;
            self.written = identifier.range.end;
        }
        output.write_all(&self.window[self.written..plain.end])?;
        self.written = plain.end;
        Ok(())
    }

    fn write_placeholder(&mut self, output: &mut impl Write, secret: &Secret) -> io::Result<()> {
        let quote = secret.quote.map(|quote| {
            "\\".repeat(quote.escapes) + str::from_utf8(&[quote.mark]).unwrap_or_default()
        });
        let quote = quote.unwrap_or_default();
        let value = secret
            .whole
            .as_deref()
            .unwrap_or(&self.window[secret.range.clone()]);
        output.write_all(quote.as_bytes())?;
        self.placeholders.write(output, secret.kind, value)?;
        output.write_all(quote.as_bytes())
    }

    fn slide(&mut self) {
        let first_secret = self
            .secrets
            .first()
            .map_or(usize::MAX, |secret| secret.range.start);
        let done = self
            .written
            .min(self.progress.at)
            .min(first_secret)
            .saturating_sub(2 * LOOK_BEHIND);
        self.window.drain(..done);
        self.written -= done;
        self.progress.forget(done);
        for secret in &mut self.secrets {
            secret.range = secret.range.start - done..secret.range.end - done;
        }
    }
}
