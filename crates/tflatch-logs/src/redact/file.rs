//! A file is read twice. Several threads find its secrets, and only then is it written, so that a
//! secret goes however long before its name it stands.

use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::num::NonZero;
use std::thread;

use super::blocks::{BLOCK, in_blocks};
use super::finder::Purpose;
use super::known::{self, Known};
use super::learning::joined;
use super::places::Places;
use super::stream::{self, Stream};
use super::text::{LOOK_BEHIND, Text};
use super::writer::Writer;
use super::{Options, Summary};
use crate::decode::decoded;

/// In blocks. A smaller part is not worth a thread.
const SMALLEST_PART: u64 = 32;
const MOST_THREADS: u64 = 8;
/// The memory for remembering places. Past it, they are found again.
const MOST_PLACES: usize = 16 << 20;

/// What one thread found.
struct Part {
    known: Known,
    places: Option<Places>,
    first_block: usize,
    checksums: Vec<u32>,
    /// The offset from which the next part's finds count.
    end: u64,
}

/// Does as [`redact`](super::redact) does with the first `length` bytes of the file that `open`
/// opens. It fails if they change meanwhile.
pub fn redact_file<F: Read + Seek>(
    open: impl Fn() -> io::Result<F> + Sync,
    length: u64,
    output: impl Write,
    options: Options,
) -> io::Result<Summary> {
    let (mut known, mut checksums, mut all) = (Known::default(), Vec::new(), Some(Vec::new()));
    let mut from = 0;
    for part in survey(&open, length)? {
        known.merge(part.known);
        let known_blocks = checksums.len() - part.first_block.min(checksums.len());
        checksums.extend(part.checksums.into_iter().skip(known_blocks));
        all = all.zip(part.places).map(|(mut all, places)| {
            all.push((from, places));
            all
        });
        from = from.max(part.end);
    }
    let mut expected = checksums.into_iter();
    let input = decoded(in_blocks(open()?.take(length), |found| {
        found == expected.next()
    }));
    let mut writer = Writer::new(output, options, Some(&known));
    match all {
        // The decoder drops a last half character if it is asked for only a few bytes.
        Some(parts) => replace(BufReader::new(input), &parts, &mut writer)?,
        None => Stream::new(Purpose::Log).run(input, &mut writer, 0)?,
    }
    Ok(writer.placeholders.counts)
}

fn survey<F: Read + Seek>(
    open: &(impl Fn() -> io::Result<F> + Sync),
    length: u64,
) -> io::Result<Vec<Part>> {
    let mut mark = Vec::new();
    open()?.take(1).read_to_end(&mut mark)?;
    // Only its start says that a file is UTF-16.
    let cores = thread::available_parallelism().map_or(1, NonZero::get) as u64;
    let threads = if mark.first() < Some(&0xFE) {
        cores.min(MOST_THREADS)
    } else {
        1
    };
    let blocks = length.div_ceil(BLOCK);
    let count = (blocks / SMALLEST_PART).clamp(1, threads);
    let part = move |number: u64| {
        // It starts a block early, to be past the document or wrapped line that it may start in.
        let first_block = (blocks * number / count).saturating_sub(1);
        let start = first_block * BLOCK;
        let reach = if number + 1 == count {
            u64::MAX
        } else {
            blocks * (number + 1) / count * BLOCK - start
        };
        let mut file = open()?;
        file.seek(SeekFrom::Start(start))?;
        let mut checksums = Vec::new();
        let input = in_blocks(file.take(length - start), |checksum| {
            checksums.extend(checksum);
            true
        });
        let mut stream = Stream::new(Purpose::Log);
        stream.finder.lines.is_midway = number > 0;
        let mut places = Some(Places::default());
        let keep = |offset, secret| {
            places = places
                .take()
                .filter(|places| places.bytes.len() as u64 * count < MOST_PLACES as u64);
            if let Some(places) = &mut places {
                places.push(start + offset, &secret);
            }
        };
        let reached = match number {
            0 => stream.survey(decoded(input), reach, keep)?,
            _ => stream.survey(input, reach, keep)?,
        };
        Ok(Part {
            places: places.filter(|_| !stream.has_overflowed),
            known: stream.finder.known,
            first_block: usize::try_from(first_block).unwrap_or(usize::MAX),
            checksums,
            end: start + reached,
        })
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..count)
            .map(|number| scope.spawn(move || part(number)))
            .collect();
        [part(0)]
            .into_iter()
            .chain(others.into_iter().map(joined))
            .collect()
    })
}

/// Writes `input` with the secrets of each part replaced, from the offset that is given with it.
fn replace(
    mut input: impl Read,
    parts: &[(u64, Places)],
    writer: &mut Writer<impl Write>,
) -> io::Result<()> {
    let parts = parts
        .iter()
        .map(|(from, places)| places.iter().filter(|(start, _)| start >= from).peekable());
    let mut parts: Vec<_> = parts.collect();
    let (mut window, mut offset, mut secrets) = (Vec::new(), 0, Vec::new());
    loop {
        let mut fill = |window: &mut Vec<u8>, length: usize| {
            let wanted = length.saturating_sub(window.len()) as u64;
            input
                .by_ref()
                .take(wanted)
                .read_to_end(window)
                .map(|_| window.len() >= length)
        };
        let until = writer.written + stream::READ_SIZE;
        for part in &mut parts {
            while let Some((start, mut secret)) =
                part.next_if(|(start, _)| *start < offset + until as u64)
            {
                let start = usize::try_from(start.saturating_sub(offset)).unwrap_or(usize::MAX);
                secret.range = start..start + secret.range.len();
                secrets.push(secret);
            }
        }
        let last = secrets
            .iter()
            .map(|secret| secret.range.end)
            .fold(until, usize::max);
        let has_more = fill(&mut window, last + known::LONGEST_SPELLING)?;
        let is_complete = !has_more && window.len() <= until;
        let until = if is_complete {
            window.len()
        } else {
            stream::safe_to_write_until(&window, until)
        };
        writer.write(&Text::new(&window), &mut secrets, &Known::default(), until)?;
        if is_complete {
            return Ok(());
        }
        let done = until.saturating_sub(2 * LOOK_BEHIND);
        window.drain(..done);
        writer.written -= done;
        offset += done as u64;
        for secret in &mut secrets {
            secret.range = secret.range.start - done..secret.range.end - done;
        }
    }
}
