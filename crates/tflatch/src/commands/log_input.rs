//! The log that `explain` and `redact` read.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::read_ahead::ReadAhead;

/// How much of a file is read twice. All of a large one would take twice as long.
const LONGEST_PREVIEW: u64 = 64 << 20;
/// Quick work shows no bar, so nothing flickers.
const PATIENCE: Duration = Duration::from_millis(300);

/// A file or standard input, with a progress bar on a terminal once reading takes a while.
pub(super) struct Input {
    source: Box<dyn Read + Send>,
    /// Its path, if it can be read again from the start.
    file: Option<PathBuf>,
    name: String,
    bar: ProgressBar,
    started: Instant,
    position: u64,
    is_empty: bool,
}

impl Input {
    /// Opens `path`, where `-` is standard input.
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        if path != "-" {
            let name = path.display().to_string();
            let file = File::open(path)
                .map_err(|error| anyhow!("cannot open {name}: {error}; check the path"))?;
            let metadata = file.metadata()?;
            ensure!(
                !metadata.is_dir(),
                "{name} is a folder; name a file, or `-` for standard input"
            );
            let length = metadata.is_file().then_some(metadata.len());
            return Ok(Self {
                // On some systems `/dev/stdin` opens at the place where its last reader stopped.
                file: length
                    .filter(|_| !path.starts_with("/dev"))
                    .map(|_| path.into()),
                ..Self::new(file, name, bar(length)?)?
            });
        }
        let bar = if io::stdin().is_terminal() {
            writeln!(io::stderr(), "Paste the log, then press Ctrl-D.")?;
            ProgressBar::hidden()
        } else {
            bar(None)?
        };
        Self::new(io::stdin(), "standard input".into(), bar)
    }

    fn new(
        source: impl Read + Send + 'static,
        name: String,
        bar: ProgressBar,
    ) -> anyhow::Result<Self> {
        let mut source = BufReader::new(source);
        let start = source
            .fill_buf()
            .with_context(|| format!("cannot read {name}"))?;
        // An archive that went through unread would look like a clean result.
        ensure!(
            !is_compressed(start),
            "{name} is compressed; unpack it first, or for a saved plan use `terraform show -json`"
        );
        ensure!(
            !is_utf32(start),
            "{name} is UTF-32; convert it first, with `iconv -f UTF-32 -t UTF-8`"
        );
        Ok(Self {
            is_empty: start.is_empty(),
            source: Box::new(source),
            file: None,
            name,
            bar,
            started: Instant::now(),
            position: 0,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Shows the start of the input to `look`, and leaves it to be read.
    pub(super) fn preview(self, look: impl FnOnce(&mut dyn Read)) -> anyhow::Result<Self> {
        if let Some(path) = &self.file {
            let again = File::open(path).with_context(|| format!("cannot open {}", self.name))?;
            look(&mut again.take(LONGEST_PREVIEW));
            return Ok(self);
        }
        let ahead = ReadAhead::new(self.source)?;
        look(&mut ahead.start());
        Ok(Self {
            source: Box::new(ahead),
            ..self
        })
    }

    /// Shows no bar, for when other output goes to the terminal.
    pub(super) fn quietly(self) -> Self {
        Self {
            bar: ProgressBar::hidden(),
            ..self
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let named = |error: io::Error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", self.name))
        };
        let count = self.source.read(buffer).map_err(named)?;
        self.position += count as u64;
        if self.started.elapsed() > PATIENCE {
            self.bar.set_position(self.position);
        }
        Ok(count)
    }
}

/// Zip, gzip, xz, zstd, 7z or bzip2.
fn is_compressed(start: &[u8]) -> bool {
    const MARKS: [&[u8]; 5] = [
        b"PK\x03\x04",
        b"\x1F\x8B\x08",
        b"\xFD7zXZ\0",
        b"\x28\xB5\x2F\xFD",
        b"7z\xBC\xAF",
    ];
    MARKS.iter().any(|mark| start.starts_with(mark))
        || start.starts_with(b"BZh") && start.get(4..10) == Some(b"1AY&SY")
}

/// Goes by a byte order mark, or by two ASCII letters.
fn is_utf32(start: &[u8]) -> bool {
    matches!(
        start,
        [0xFF, 0xFE, 0, 0, ..]
            | [0, 0, 0xFE, 0xFF, ..]
            | [1..0x80, 0, 0, 0, 1..0x80, 0, 0, 0, ..]
            | [0, 0, 0, 1..0x80, 0, 0, 0, 1..0x80, ..]
    )
}

fn bar(length: Option<u64>) -> anyhow::Result<ProgressBar> {
    let (bar, template) = match length {
        Some(length) => (
            ProgressBar::new(length),
            "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{spinner} {bytes} read"),
    };
    Ok(bar
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear))
}
