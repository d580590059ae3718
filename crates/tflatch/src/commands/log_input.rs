//! The log argument of `explain` and `redact`, and the progress bar for reading it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tflatch_logs::read_through;

/// Quick work shows no bar, so nothing flickers.
const BAR_DELAY: Duration = Duration::from_millis(300);

/// A file or standard input, with a progress bar on a terminal once reading takes a while.
pub(super) struct Input {
    source: BufReader<Box<dyn Read + Send>>,
    pub(super) name: String,
    /// Its length, if it is a file that can be read again from the start.
    pub(super) file_length: Option<u64>,
    progress: Progress,
}

impl Input {
    /// Opens `path`, where `-` is standard input.
    pub(super) fn open(path: &Path) -> anyhow::Result<Self> {
        let (source, name, length): (Box<dyn Read + Send>, _, _) = if path == "-" {
            (Box::new(io::stdin()), "standard input".into(), None)
        } else {
            let name = path.display().to_string();
            let file = File::open(path)
                .map_err(|error| anyhow!("cannot open {name}: {error}; check the path"))?;
            let metadata = file.metadata()?;
            ensure!(
                !metadata.is_dir(),
                "{name} is a folder; name a file, or `-` for standard input"
            );
            // The files of `/proc` have content and no length.
            let length = Some(metadata.len()).filter(|&length| metadata.is_file() && length > 0);
            (Box::new(file), name, length)
        };
        let mut input = Self {
            source: BufReader::new(source),
            name,
            // On some systems `/dev/stdin` opens at the place where its last reader stopped.
            file_length: length.filter(|_| !path.starts_with("/dev")),
            progress: Progress::new(length)?,
        };
        if path == "-" && io::stdin().is_terminal() {
            writeln!(io::stderr(), "Paste the log, then press Ctrl-D.")?;
            input.hide_progress();
        }
        (input.source.fill_buf()).with_context(|| format!("cannot read {}", input.name))?;
        Ok(input)
    }

    /// Whether it is empty. Ask before reading from it.
    pub(super) fn is_empty(&self) -> bool {
        self.source.buffer().is_empty()
    }

    /// Shows no bar, for when other output goes to the terminal.
    pub(super) fn hide_progress(&mut self) {
        self.progress.bar = ProgressBar::hidden();
    }

    /// Its bar, for a caller that opens the file itself and reads it `passes` times.
    pub(super) fn into_progress(self, passes: u64) -> Progress {
        Progress {
            passes,
            ..self.progress
        }
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.progress.advance(self.source.read(buffer)?))
    }
}

/// A progress bar that several readers can share.
pub(super) struct Progress {
    bar: ProgressBar,
    started: Instant,
    bytes_read: AtomicU64,
    passes: u64,
}

impl Progress {
    fn new(length: Option<u64>) -> anyhow::Result<Self> {
        let (bar, template) = match length {
            Some(length) => (
                ProgressBar::new(length),
                "{wide_bar} {bytes} of {total_bytes}, {eta} left",
            ),
            None => (ProgressBar::no_length(), "{spinner} {bytes} read"),
        };
        let bar = bar.with_style(ProgressStyle::with_template(template)?);
        Ok(Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            started: Instant::now(),
            bytes_read: AtomicU64::new(0),
            passes: 1,
        })
    }

    /// A reader that moves the bar.
    pub(super) fn track(&self, source: File) -> impl Read + Seek {
        read_through(source, |source, buffer| {
            Ok(self.advance(source.read(buffer)?))
        })
    }

    fn advance(&self, count: usize) -> usize {
        let before = self.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        if self.started.elapsed() > BAR_DELAY {
            self.bar.set_position((before + count as u64) / self.passes);
        }
        count
    }
}
