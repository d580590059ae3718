//! The literal values in an expression or a block of HCL, or of a language that looks like it.

use std::ops::Range;

use super::extent;
use super::text::{Scan, Text, is_any, is_name_byte};
use super::value::{bare_end, is_between_strings, is_expression, is_stand_in};

/// Lines of other text after which a block that never closes is taken to have ended.
const MOST_FOREIGN_LINES: usize = 3;

/// The arguments of a function that say where a value is or how to shape it, counted from zero.
#[rustfmt::skip]
const NO_VALUES: &[(&[&str], &[usize])] = &[
    (&[
        "file", "filebase64", "fileexists", "find_in_parent_folders", "sops_decrypt_file", "templatefile", "getenv",
        "get_env", "get", "env", "fetch", "join", "split", "regex", "regexall",
    ], &[0]),
    (&["lookup", "contains", "trim", "trimprefix", "trimsuffix"], &[1]),
    (&["replace"], &[1, 2]),
];

#[derive(Default)]
struct Level<'a> {
    name: &'a [u8],
    function: &'a [u8],
    argument: usize,
    /// Whether a `?` still lacks its `:`.
    is_in_a_condition: bool,
}

struct Walk<'a, 'b, F> {
    text: &'b Text<'a>,
    /// The first is the expression itself.
    levels: Vec<Level<'a>>,
    /// Whether an unquoted word is a value, as in YAML and in Go's dumps, and not a reference.
    has_bare_values: bool,
    /// Whether all of this may be inside a string, which a bare quote would end.
    may_be_quoted: bool,
    visit: F,
}

/// Visits the literals from `start` to the end of the expression, and says where that is.
/// `visit` gets the names of the attributes and blocks around one, outermost first, and its lines.
pub(super) fn walk<'a>(
    text: &Text<'a>,
    start: usize,
    has_bare_values: bool,
    visit: impl FnMut(&[&'a [u8]], &[Range<usize>]),
) -> usize {
    text.hold();
    let line = text.line_before(start);
    let quotes = line
        .windows(2)
        .filter(|pair| pair[1] == b'"' && pair[0] != b'\\');
    let quotes = quotes.count() + usize::from(line.starts_with(b"\""));
    let mut walk = Walk {
        text,
        levels: vec![Level::default()],
        has_bare_values,
        may_be_quoted: quotes % 2 == 1
            || line.len() == text.before(start).len() && line.len() < start,
        visit,
    };
    let (mut at, mut foreign_lines, mut is_code) = (start, 0, true);
    while let Some(byte) = text.get(at) {
        let is_outermost = walk.levels.len() == 1;
        if let Some((_, next)) = matches!(byte, b'\n' | b'\r' | b'\\')
            .then(|| text.line_break(at))
            .flatten()
        {
            foreign_lines = if is_code {
                0
            } else {
                foreign_lines + usize::from(next > at + 2 || byte != b'\\')
            };
            if is_outermost || foreign_lines > MOST_FOREIGN_LINES {
                break;
            }
            walk.name(&[]);
            (at, walk.has_bare_values) = (text.skip_blanks(next), false);
            is_code = text.is_line_end(at) || text.eat_any(at, &["#", "//"]).is_some();
            continue;
        }
        is_code |= b"\"'=[]{}()".contains(&byte);
        match walk.step(at, byte) {
            Some(next) => at = next,
            None => break,
        }
        // A block ends with its brace, and an expression with its line.
        if byte == b'}' && walk.levels.len() == 1 {
            break;
        }
    }
    at.min(text.bytes().len())
}

impl<'a, F: FnMut(&[&'a [u8]], &[Range<usize>])> Walk<'a, '_, F> {
    fn name(&mut self, name: &'a [u8]) {
        if let Some(level) = self.levels.last_mut() {
            level.name = name;
        }
    }

    /// Reads the token at `at`. Nothing, where the expression ends.
    fn step(&mut self, at: usize, byte: u8) -> Option<usize> {
        const DEEPEST: usize = 200;
        let text = self.text;
        let is_outermost = self.levels.len() == 1;
        let follows_a_blank = text.before(at).last().is_none_or(u8::is_ascii_whitespace);
        match byte {
            b')' | b']' | b'}' | b',' | b';' if is_outermost => return None,
            b')' | b']' | b'}' => drop(self.levels.pop()),
            b'(' | b'[' | b'{' if self.levels.len() > DEEPEST => return None,
            b'(' | b'[' | b'{' => {
                let function =
                    &text.bytes()[text.run_back(at, |byte| is_name_byte(byte) && byte != b'.')..at];
                let is_index = byte == b'['
                    && matches!(text.before(at), [.., b'0'..=b'9' | b'A'..=b'z'])
                    && function != b"map";
                self.levels.push(Level {
                    function: if is_index { b"file" } else { function },
                    ..Level::default()
                });
            }
            b'#' | b'/' if follows_a_blank && (byte == b'#' || text.get(at + 1) == Some(b'/')) => {
                return Some(text.run(at, |byte| !matches!(byte, b'\r' | b'\n' | b'\\' | b'"')));
            }
            b'<' if let Some(lines) = extent::here_document(text, at) => {
                self.literal(&lines);
                return Some(lines.last().map_or(at + 2, |last| last.end));
            }
            b',' | b'?' | b':' if let Some(level) = self.levels.last_mut() => {
                level.argument += usize::from(byte == b',');
                level.is_in_a_condition = byte == b'?';
            }
            0x1B => return Some(text.skip_colours(at).max(at + 1)),
            b'"' | b'\'' | b'\\' => return self.string(at),
            _ if is_name_byte(byte) => return self.word(at),
            _ => {}
        }
        Some(at + 1)
    }

    fn string(&mut self, at: usize) -> Option<usize> {
        let text = self.text;
        let Some(mut quoted) = text.quoted(at) else {
            return Some(text.run(at, |byte| byte == b'\\') + 1);
        };
        let is_apostrophe = quoted.quote.mark == b'\''
            && text
                .before(at)
                .last()
                .is_some_and(u8::is_ascii_alphanumeric);
        if is_apostrophe {
            return Some(at + 1);
        }
        let is_bare = quoted.quote.escapes == 0 && quoted.quote.mark == b'"';
        if is_bare
            && self.may_be_quoted
            && is_between_strings(&text[quoted.content.clone()], quoted.after.is_some())
        {
            return None;
        }
        if !self.may_be_quoted {
            quoted = extent::past_interpolations(text, quoted);
        }
        let after = quoted.after.unwrap_or(quoted.content.end);
        let is_compared = matches!(text.before(at).trim_ascii_end(), [.., b'=' | b'!', b'=']);
        if self.is_followed_by_a_value(after) {
            self.name(&text.bytes()[quoted.content]);
        } else if !is_compared
            && text
                .eat_any(text.skip_blanks(after), &["{", "==", "!="])
                .is_none()
        {
            self.literal(&[quoted.content]);
        }
        Some(after.max(at + 1))
    }

    fn word(&mut self, at: usize) -> Option<usize> {
        let text = self.text;
        let end = text.run(at, is_name_byte);
        let is_block = text.eat_any(end, &[" {", " \""]).is_some() && !self.has_bare_values;
        if self.is_followed_by_a_value(end) || is_block {
            // The next field of a log's record.
            if self.levels.len() == 1 && !is_block {
                return None;
            }
            self.name(&text.bytes()[at..end]);
            return Some(end);
        }
        let is_call = text.get(end).is_some_and(|byte| b"([{<".contains(&byte));
        let is_number =
            text[at..end].iter().all(u8::is_ascii_digit) && text.before(at).ends_with(b"= ");
        if is_call || !(self.has_bare_values && self.levels.len() > 1 || is_number) {
            return Some(end);
        }
        let bare = &text[at..bare_end(text, at).max(end)];
        let end = at + bare.count_leading(|byte| !b",])}".contains(byte));
        let is_go =
            is_any(&text[at..end], &["interface", "string"]) || text[at..end].starts_with(b"0xc0");
        if !is_go && !is_expression(&text[at..end]) && !text.before(at).ends_with(b"<") {
            self.literal(std::slice::from_ref(&(at..end)));
        }
        Some(end)
    }

    /// Whether the token that ends at `end` is a name. In `a ? "b" : "c"` it is not.
    fn is_followed_by_a_value(&self, end: usize) -> bool {
        let text = self.text;
        let sign = text.skip_blanks(end);
        match text.get(sign) {
            Some(b'=') => text.get(sign + 1) != Some(b'='),
            Some(b':') => !self
                .levels
                .last()
                .is_some_and(|level| level.is_in_a_condition),
            _ => false,
        }
    }

    fn literal(&mut self, pieces: &[Range<usize>]) {
        let Some((level, first)) = self.levels.last().zip(pieces.first()) else {
            return;
        };
        let is_no_value = NO_VALUES.iter().any(|(functions, arguments)| {
            is_any(level.function, functions) && arguments.contains(&level.argument)
        });
        let value = &self.text[first.clone()];
        let is_count = value.len() < 4 && value.iter().all(u8::is_ascii_digit);
        if is_no_value || pieces.len() == 1 && (is_stand_in(value) || is_count) {
            return;
        }
        let names = self.levels.iter().map(|level| level.name);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        (self.visit)(&names, pieces);
    }
}
