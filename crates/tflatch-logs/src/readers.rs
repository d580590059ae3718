//! Readers that are made from a function.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

/// Reads from `source` through a function, which may count, limit or refuse what passes.
pub fn read_through<R, F>(source: R, read: F) -> ReadThrough<R, F>
where
    F: FnMut(&mut R, &mut [u8]) -> io::Result<usize>,
{
    ReadThrough(source, read)
}

/// What [`read_through`] returns. It seeks as its source does.
pub struct ReadThrough<R, F>(R, F);

impl<R, F: FnMut(&mut R, &mut [u8]) -> io::Result<usize>> Read for ReadThrough<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1(&mut self.0, buffer)
    }
}

impl<R: Seek, F> Seek for ReadThrough<R, F> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        self.0.stream_position()
    }
}

/// Reads the chunks that `next` gives, up to an empty one.
pub(crate) fn chunked(mut next: impl FnMut() -> io::Result<Vec<u8>>) -> impl Read {
    read_through(Cursor::new(Vec::new()), move |ready, buffer| {
        if ready.position() == ready.get_ref().len() as u64 {
            *ready = Cursor::new(next()?);
        }
        ready.read(buffer)
    })
}
