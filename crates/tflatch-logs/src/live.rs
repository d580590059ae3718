//! Redacts the output of a command that is still running.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::readers::chunked;
use crate::{Options, Summary, redact};

/// A stream that is silent for this long has paused.
const SILENCE: Duration = Duration::from_millis(200);
/// After this long without a pause, even a short wait for input counts as one.
const LONGEST_DELAY: Duration = Duration::from_secs(1);
const CHUNK: usize = 64 << 10;
const CHUNKS_WAITING: usize = 4;

/// Does as [`redact()`] does, and writes every line that is known to be safe whenever `input` pauses.
pub fn redact_live(
    input: impl Read + Send + 'static,
    output: impl Write,
    options: Options,
) -> io::Result<Summary> {
    redact(read_ahead(input)?, output, options)
}

/// Fails with `WouldBlock` once at each pause. It reads on a thread of its own, because a read
/// cannot be given a time limit.
fn read_ahead(mut source: impl Read + Send + 'static) -> io::Result<impl Read> {
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_WAITING);
    thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; CHUNK];
        loop {
            let chunk = match source.read(&mut buffer) {
                Ok(0) => return,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                read => read.map(|count| buffer[..count].to_vec()),
            };
            let has_failed = chunk.is_err();
            if sender.send(chunk).is_err() || has_failed {
                return;
            }
        }
    })?;
    // When the first bytes since the last pause came.
    let mut resumed = None::<Instant>;
    Ok(chunked(move || {
        let Some(since) = resumed else {
            let chunk = chunks.recv();
            resumed = Some(Instant::now());
            return chunk.unwrap_or(Ok(Vec::new()));
        };
        let wait = SILENCE.min(LONGEST_DELAY.saturating_sub(since.elapsed()));
        // A stream that is merely slower than its reader has no pauses.
        match chunks.recv_timeout(wait.max(SILENCE / 50)) {
            Ok(chunk) => chunk,
            Err(RecvTimeoutError::Disconnected) => Ok(Vec::new()),
            Err(RecvTimeoutError::Timeout) => {
                resumed = None;
                Err(io::ErrorKind::WouldBlock.into())
            }
        }
    }))
}
