//! A log's bytes as text. What is not text is refused, because a secret in it could not be seen.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::read_through;

/// How much of the start tells text from binary data.
const SAMPLE: usize = 1024;
/// Eight characters of UTF-16, or four of UTF-32.
const WIDE_RUN: usize = 16;
/// More than it takes to know a run of either kind.
const LONGEST_RUN: usize = 32;

const COMPRESSED: &str =
    "it is compressed; unpack it first, or for a saved plan use `terraform show -json`";
const BINARY: &str = "it is binary data and not text; check that it is the right file";
const WIDE: &str = "it holds UTF-16 with no byte order mark, or UTF-32; convert it first, as with `iconv -f UTF-16LE -t UTF-8`";

const MIXED: &str =
    "it starts as UTF-16 and goes on as UTF-8; save the two parts as files of their own";

/// Reads UTF-16 behind a byte order mark as UTF-8, and any other text as it is.
pub(crate) fn decoded(input: impl Read) -> impl Read {
    let input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(input);
    let mut seen = Seen::default();
    read_through(input, move |input, buffer| {
        let count = input.read(buffer)?;
        match seen.refusal(&buffer[..count]) {
            Some(reason) => Err(io::Error::new(io::ErrorKind::InvalidData, reason)),
            None => Ok(count),
        }
    })
}

#[derive(Default)]
struct Seen {
    start: Vec<u8>,
    /// The end of the last read, since a run of characters may lie across two.
    tail: Vec<u8>,
}

impl Seen {
    fn refusal(&mut self, new: &[u8]) -> Option<&'static str> {
        let wanted = SAMPLE - self.start.len();
        self.start.extend(&new[..new.len().min(wanted)]);
        let (first, rest) = new.split_at(new.len().min(LONGEST_RUN));
        self.tail.extend(first);
        let is_wide = has_wide_run(&self.tail) || has_wide_run(new);
        let is_mixed = has_narrow_run(&self.tail) || has_narrow_run(new);
        self.tail
            .extend(&rest[rest.len().saturating_sub(LONGEST_RUN)..]);
        self.tail
            .drain(..self.tail.len().saturating_sub(LONGEST_RUN));
        let is_sampled = wanted > 0 && (new.is_empty() || new.len() >= wanted);
        if is_compressed(&self.start) {
            Some(COMPRESSED)
        } else if is_wide {
            Some(WIDE)
        } else if is_mixed {
            Some(MIXED)
        } else {
            (is_sampled && is_binary(&self.start)).then_some(BINARY)
        }
    }
}

/// Whether it is a control character that no terminal is sent.
pub(crate) fn is_binary_byte(byte: u8) -> bool {
    matches!(byte, 0..=6 | 0x10..=0x1A | 0x1C..=0x1F)
}

/// One byte in eleven of random data is such a character.
fn is_binary(sample: &[u8]) -> bool {
    let count = sample.iter().filter(|&&byte| is_binary_byte(byte)).count();
    count > 1 && count * 24 > sample.len()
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

/// Whether ASCII characters stand with zero bytes between them, as when PowerShell appends.
fn has_wide_run(bytes: &[u8]) -> bool {
    let is_run = |run: &[u8], width| {
        let is_character = |unit: &[u8]| {
            matches!(unit[0], b' '..=b'~' | b'\t' | b'\r' | b'\n')
                && unit[1..].iter().all(|&byte| byte == 0)
        };
        // Protobuf's empty fields look the same, and come in rising order.
        run.chunks(width).all(is_character) && !run.iter().step_by(width).is_sorted_by(|a, b| a < b)
    };
    let mut runs = memchr::memchr_iter(0, bytes)
        .filter_map(|zero| bytes[zero.checked_sub(1)?..].get(..WIDE_RUN));
    runs.any(|run| is_run(run, 2) || is_run(run, 4))
}

/// Whether ASCII was read as UTF-16, which makes one character of each two bytes.
fn has_narrow_run(decoded: &[u8]) -> bool {
    const SHORTEST: usize = 8;
    let is_ascii_pair = |character: &char| {
        let [first, second, 0, 0] = u32::from(*character).to_le_bytes() else {
            return false;
        };
        [first, second]
            .iter()
            .all(|byte| matches!(byte, b' '..=b'~' | b'\r' | b'\n'))
    };
    // Digits, signs and capitals make characters that hardly any language uses.
    let is_rare = |character: char| matches!(u32::from(character) >> 8, 0x34..=0x4D);
    let is_run = |run: &str| run.len() >= 3 * SHORTEST && run.contains(is_rare);
    // These are the first bytes of the rare characters.
    memchr::memchr2(0xE3, 0xE4, decoded).is_some()
        && decoded.utf8_chunks().any(|chunk| {
            chunk
                .valid()
                .split(|character| !is_ascii_pair(&character))
                .any(is_run)
        })
}
