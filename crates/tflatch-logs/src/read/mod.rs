//! From a log in any wrapping to what Terraform said.
//!
//! Each line goes through [`unwrap`], which undoes what CI systems and pastes did to it, and then
//! [`assemble`], which groups lines into diagnostics. [`trace`] lets the bulk of a debug log past
//! both.

mod assemble;
mod event;
mod json;
mod location;
mod progress;
mod record;
mod trace;
mod unwrap;

use std::io::{self, BufRead, BufReader, Read};

pub use event::{Action, Diagnostic, Event, Location, Origin};

use crate::decode::decoded;
use crate::{pattern, prefix};

/// A longer line is read in pieces.
const LONGEST_LINE: usize = 512 << 10;

/// Reads a log to its end and reports what it says, in order. Memory does not grow with the log.
pub fn read(input: impl Read, report: impl FnMut(Event)) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, decoded(input));
    let mut assembler = assemble::Assembler::new(report);
    let mut number = 1;
    let mut partial = Vec::new();
    loop {
        let buffer = match input.fill_buf() {
            Ok([]) => break,
            Ok(buffer) => buffer,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error),
        };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', buffer) {
            if partial.is_empty() {
                assembler.line(number, &buffer[start..end]);
            } else {
                partial.extend(&buffer[start..end]);
                assembler.line(number, &partial);
                partial.clear();
            }
            number += 1;
            start = end + 1;
        }
        partial.extend(&buffer[start..]);
        let length = buffer.len();
        input.consume(length);
        if partial.len() > LONGEST_LINE {
            let cut =
                memchr::memmem::rfind(&partial, b"Error: ").filter(|&cut| cut > LONGEST_LINE / 2);
            let rest = partial.split_off(cut.unwrap_or(partial.len()));
            assembler.line(number, &std::mem::replace(&mut partial, rest));
        }
    }
    if !partial.is_empty() {
        assembler.line(number, &partial);
    }
    assembler.end();
    Ok(())
}
