//! Lines of JSON that cannot be parsed, because its start is missing or it is wrapped or broken.
//!
//! Nothing says which quotes open a string and which close one. So whatever stands between two
//! quotes goes, unless it is a name, JSON's own punctuation or a harmless value.

use std::ops::Range;

use super::secret::Secret;
use super::slices::{ERROR_FIELDS, is_continued, lines_above};
use super::text::{Scan, Text, contains, contains_any, is_any};
use super::{Kind, harmless};

pub(super) struct Fragment {
    pub(super) secrets: Vec<Secret>,
    /// Whether the line ends inside a string.
    pub(super) is_open: bool,
}

/// How much of a line's start is waited for.
pub(super) const START: usize = 1024;

/// Whether the line at `line`, whose text starts at `first`, is the first that is left of a document.
pub(super) fn starts_here(text: &Text, line: usize, first: usize, is_first_line: bool) -> bool {
    let is_member = || {
        let colon = text.eat(text.skip_blanks(text.quoted(first)?.after?), ":")?;
        Some(starts_a_value(text, text.skip_blanks(colon)))
    };
    if text.get(first) == Some(b'"') && is_member() == Some(true) {
        let is_foreign = text
            .quoted(first)
            .is_some_and(|name| is_any(&text[name.content], ERROR_FIELDS));
        return !is_foreign && !is_continued(text, line);
    }
    let follows_a_cut = || {
        lines_above(text, line)
            .next()
            .is_some_and(|above| contains_any(above, &["jq ", "tail ", "grep "]))
    };
    if text.eat_any(first, &["}", "]"]).is_some() && (is_first_line || follows_a_cut()) {
        return true;
    }
    let reach = if is_first_line {
        first + START / 2
    } else {
        first
    };
    let end = (first..reach).find(|&at| text.is_line_end(at));
    let line = &text[first..end.unwrap_or(reach)];
    let lead = line.first_part(|&byte| byte == b'"');
    !lead.contains(&b'{')
        && !contains(lead, ": ")
        && !lead.ends_with(b"=")
        && memchr::memmem::find_iter(line, b"\":\"").count() > 1
        || line.starts_with(b"\"") && line.ends_with(b"\",")
}

/// The values on a line of pretty JSON that a container's log has made a record of, at `first`.
pub(super) fn in_a_record(text: &Text, first: usize) -> Option<Vec<Secret>> {
    let open = text.eat_any(first, &["{\"log\":", "{\"message\":", "{\"textPayload\":"])?;
    let start = text.eat(text.skip_blanks(open), "\"  ")?;
    text.eat(text.skip_blanks(start), "\\\"")?;
    text.hold();
    let content = text.quoted(start - 3)?.content;
    let end = content.end
        - if text[content].ends_with(b"\\n") {
            2
        } else {
            0
        };
    Some(read(text, start..end, Some(0))?.secrets)
}

fn starts_a_value(text: &Text, at: usize) -> bool {
    text.get(at)
        .is_none_or(|byte| b"\"\\{[-\r\n".contains(&byte) || byte.is_ascii_digit())
        || text.eat_any(at, &["true", "false", "null"]).is_some()
}

/// The values on a line, if it can be JSON. `open_width` is that of the line above, if that ended
/// inside a string.
pub(super) fn read(text: &Text, line: Range<usize>, open_width: Option<usize>) -> Option<Fragment> {
    let quotes = memchr::memchr_iter(b'"', &text[line.clone()]).map(|at| line.start + at);
    let quotes: Vec<usize> = quotes.collect();
    let ends_a_string = |&quote: &usize| {
        let next = text.skip_blanks(quote + 1);
        match text.get(next).filter(|_| next < line.end) {
            Some(b':') => starts_a_value(text, text.skip_blanks(next + 1)),
            Some(byte) => b",]}".contains(&byte),
            None => open_width.is_some() || text.get(text.skip_blanks(line.start)) == Some(b'"'),
        }
    };
    // In JSON a quote has punctuation on one side.
    let is_in_prose = |&quote: &usize| {
        let next = quotes.get(1).copied().unwrap_or(line.end);
        !text.before(quote).ends_with(b"\\")
            && !is_punctuation(&text[line.start..quote])
            && !is_punctuation(&text[text.trim_end(quote + 1..next, |byte| byte == b'\\')])
    };
    if quotes.first().is_some_and(is_in_prose) {
        return None;
    }
    let is_bare = quotes.is_empty() && !line.is_empty() && is_punctuation(&text[line.clone()]);
    if !quotes.iter().any(ends_a_string) && open_width != Some(line.len()) && !is_bare {
        return None;
    }
    let starts = std::iter::once(line.start).chain(quotes.iter().map(|quote| quote + 1));
    let ends = quotes.iter().copied().chain([line.end]);
    let mut fragment = Fragment {
        secrets: Vec::new(),
        is_open: false,
    };
    let mut name: &[u8] = &[];
    for (start, end) in starts.zip(ends) {
        let part = text.trim_end(start..end, |byte| byte == b'\\');
        let is_whole = start > line.start && end < line.end;
        let source = &text[part.clone()];
        fragment.is_open = false;
        if is_punctuation(source) {
            fragment.is_open = source.is_empty() && end == line.end;
            fragment
                .secrets
                .extend(numbers(text, part, name, line.clone()));
        } else if end < line.end && text.get(text.skip_blanks(end + 1)) == Some(b':') {
            name = if is_whole { source } else { &[] };
        } else if !is_whole || !harmless::is_harmless(name, source) {
            fragment.is_open = end == line.end;
            fragment.secrets.push(Secret::new(Kind::Unmarked, part));
        }
    }
    Some(fragment)
}

/// Whether it is what stands between JSON's strings. A line may start or end inside `true`.
fn is_punctuation(source: &[u8]) -> bool {
    let is_scalar = |word: &[u8]| {
        let is_part_of =
            |whole: &str| whole.as_bytes().starts_with(word) || whole.as_bytes().ends_with(word);
        ["true", "false", "null", r"\n"].into_iter().any(is_part_of)
            || word.iter().all(|byte| b"0123456789-.".contains(byte))
            || word.starts_with(b"\x1B")
            || word.ends_with(b"m") && word.len() <= 5 && word[0].is_ascii_digit()
    };
    source
        .split(|byte| b" \t,:[]{}".contains(byte))
        .all(is_scalar)
}

fn numbers<'a>(
    text: &'a Text,
    part: Range<usize>,
    name: &'a [u8],
    line: Range<usize>,
) -> impl Iterator<Item = Secret> {
    let mut at = part.start;
    let runs = text[part].chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.filter_map(move |run| {
        at += run.len();
        let is_cut = at - run.len() == line.start
            || at == line.end && !text.before(at - run.len()).ends_with(b" ");
        let is_secret = run[0].is_ascii_digit() && (is_cut || !harmless::is_harmless(name, run));
        is_secret.then(|| Secret::new(Kind::Unmarked, at - run.len()..at))
    })
}
