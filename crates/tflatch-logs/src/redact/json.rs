//! JSON as a log holds it: escaped inside other strings, behind line prefixes, or cut short.
//!
//! Nodes are byte ranges, because redaction replaces values in place and leaves the rest alone.
//! Reading stops at the first thing that is not JSON, and keeps what came before.

use std::ops::Range;

use super::Kind;
use super::secret::Secret;
use super::text::{Break, Quote, Text, is_any, is_number_byte};

use crate::prefix;

/// Deeper values are left to the rules that need no structure.
const DEEPEST: usize = 200;
/// Up to this many members, one is found as quickly by looking at each.
const MOST_UNORDERED: usize = 32;
const MOST_FOREIGN_LINES: usize = 500;

pub(super) enum Node {
    /// Its members, and for a large one their numbers in the order of their names.
    Object(Vec<(Range<usize>, Node)>, Box<[usize]>),
    Array(Vec<Node>),
    /// The content, between the quotes.
    String(Range<usize>),
    /// A number, `true` or `false`, with the quote that a string would have in its place.
    Scalar(Range<usize>, Quote),
    Null,
}

impl Node {
    pub(super) fn members(&self) -> &[(Range<usize>, Self)] {
        if let Self::Object(members, _) = self {
            members
        } else {
            &[]
        }
    }

    pub(super) fn items(&self) -> &[Self] {
        if let Self::Array(items) = self {
            items
        } else {
            &[]
        }
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Self> {
        self.members()
            .iter()
            .map(|(_, value)| value)
            .chain(self.items())
    }

    /// The member with this name, or null.
    pub(super) fn get(&self, text: &Text, name: impl AsRef<[u8]>) -> &Self {
        let (name, members) = (name.as_ref(), self.members());
        let member = match self {
            Self::Object(_, order) if !order.is_empty() => {
                let place =
                    order.binary_search_by_key(&name, |&index| &text[members[index].0.clone()]);
                place.ok().map(|place| &members[order[place]])
            }
            _ => members.iter().find(|(key, _)| text[key.clone()] == *name),
        };
        member.map_or(&Self::Null, |(_, value)| value)
    }

    /// Whether it has a member with this name, even a null one.
    pub(super) fn has(&self, text: &Text, name: &str) -> bool {
        self.entries(text).any(|(key, _)| key == name.as_bytes())
    }

    /// Each member's name and value.
    pub(super) fn entries<'a>(&self, text: &Text<'a>) -> impl Iterator<Item = (&'a [u8], &Self)> {
        let members = self.members().iter();
        members.map(|(key, value)| (&text.bytes()[key.clone()], value))
    }

    /// How a string or scalar is written. Anything else is empty.
    pub(super) fn source<'a>(&self, text: &Text<'a>) -> &'a [u8] {
        match self {
            Self::String(range) | Self::Scalar(range, _) => &text.bytes()[range.clone()],
            _ => &[],
        }
    }

    /// Adds every string and scalar at or under this node.
    pub(super) fn leaves(&self, kind: Kind, secrets: &mut Vec<Secret>) {
        match self {
            Self::String(range) => secrets.push(Secret::new(kind, range.clone())),
            Self::Scalar(range, quote) => {
                secrets.push(Secret::new(kind, range.clone()).quoted_with(*quote));
            }
            _ => self
                .children()
                .for_each(|child| child.leaves(kind, secrets)),
        }
    }
}

pub(super) struct Parser<'a> {
    text: &'a Text<'a>,
    quote: Quote,
    /// Where reading has got to.
    pub(super) at: usize,
    /// Whether it met something that is not JSON, or the end, with a value still open.
    pub(super) stopped: bool,
    /// Who wrote the first line, if each line is a record of its own.
    logger: Option<&'a [u8]>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a Text<'a>, at: usize, quote: Quote) -> Self {
        text.hold();
        Self {
            text,
            quote,
            at,
            stopped: false,
            logger: logger_of(text.line_before(at)),
        }
    }

    /// The object after the one just read, if the two are items of a list.
    pub(super) fn next_item(&mut self) -> Option<Node> {
        (self.eat(b',') && self.eat(b'{')).then(|| self.rest_of_object(0))
    }

    /// Reads from a member's name to the end of its object.
    pub(super) fn rest_of_object(&mut self, depth: usize) -> Node {
        let mut members = Vec::new();
        while !self.stopped && !self.eat(b'}') {
            match self.string() {
                Some(key) if self.eat(b':') => members.push((key, self.value(depth + 1))),
                _ => self.stopped = true,
            }
            self.eat(b',');
        }
        let mut order: Box<[usize]> = (0..members.len())
            .filter(|_| members.len() > MOST_UNORDERED)
            .collect();
        order.sort_by_key(|&index| &self.text[members[index].0.clone()]);
        Node::Object(members, order)
    }

    pub(super) fn value(&mut self, depth: usize) -> Node {
        if depth > DEEPEST {
            self.stopped = true;
            Node::Null
        } else if self.eat(b'{') {
            self.rest_of_object(depth)
        } else if self.eat(b'[') {
            let mut items = Vec::new();
            while !self.stopped && !self.eat(b']') {
                items.push(self.value(depth + 1));
                self.eat(b',');
            }
            Node::Array(items)
        } else if let Some(content) = self.string() {
            Node::String(content)
        } else {
            self.scalar()
        }
    }

    fn scalar(&mut self) -> Node {
        let start = self.at;
        let Some(end) = scalar_end(self.text, start).filter(|_| !self.stopped) else {
            self.stopped = true;
            return Node::Null;
        };
        self.at = end;
        if is_any(&self.text[start..end], &["null", "None"]) {
            Node::Null
        } else {
            Node::Scalar(start..end, self.quote)
        }
    }

    fn string(&mut self) -> Option<Range<usize>> {
        self.skip_space();
        let quoted = self
            .text
            .quoted(self.at)
            .filter(|quoted| quoted.quote == self.quote && !self.stopped)?;
        self.stopped = quoted.after.is_none();
        self.at = quoted.after.unwrap_or(quoted.content.end);
        Some(quoted.content)
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.skip_space();
        let found = !self.stopped && self.text.get(self.at) == Some(byte);
        self.at += usize::from(found);
        found
    }

    /// The next line from this logger. Providers run in parallel, and write into each other's bodies.
    fn own_line(&self, start: usize, style: Break) -> usize {
        let logger = |line: &Range<usize>| logger_of(&self.text[line.clone()]);
        let mut lines = self.text.lines(start, style).take(MOST_FOREIGN_LINES);
        if self.logger.is_none()
            || lines
                .next()
                .as_ref()
                .and_then(logger)
                .is_none_or(|first| Some(first) == self.logger)
        {
            return start;
        }
        lines
            .find(|line| logger(line) == self.logger)
            .map_or(start, |line| line.start)
    }

    fn skip_space(&mut self) {
        while !self.stopped {
            self.at = self.text.skip_blanks(self.at);
            self.at = match self.text.get(self.at) {
                Some(b'\n' | b'\r' | b'\\')
                    if let Some((style, next)) = self.text.line_break(self.at) =>
                {
                    after_prefix(self.text, self.own_line(next, style))
                }
                Some(b'\\') if let Some(next) = self.text.eat(self.at, "\\t") => next,
                // A line break in a workflow command of GitHub Actions.
                Some(b'%') if let Some(next) = self.text.eat_any(self.at, &["%0A", "%0D"]) => next,
                _ => return,
            };
        }
    }
}

/// Where JSON resumes on the line at `start`, past any timestamp or logger's name.
pub(super) fn after_prefix(text: &Text, start: usize) -> usize {
    const LONGEST_PREFIX: usize = 200;
    let first = text.skip_blanks(start);
    let mut at = first;
    // These have a quote or a number of their own.
    if text
        .get(start)
        .is_some_and(|byte| byte == b'S' || byte.is_ascii_digit())
    {
        let line = start
            ..text
                .line_end_within(start, LONGEST_PREFIX)
                .unwrap_or(start + LONGEST_PREFIX);
        at = text.skip_blanks(start + prefix::length_before_json(&text[line]));
    }
    while at < first + LONGEST_PREFIX && !text.is_line_end(at) {
        let resumes = match text.get(at) {
            Some(b'"' | b'\\' | b'{' | b'}' | b']' | b',') => true,
            Some(b'[') => {
                text.is_line_end(at + 1) || text.eat_any(at + 1, &["\"", "{", "[", "]"]).is_some()
            }
            _ => scalar_end(text, at).is_some_and(|end| {
                text.is_line_end(end) || text.eat_any(end, &[",", "]", "\x1b"]).is_some()
            }),
        };
        if resumes {
            return at;
        }
        at = text.skip_blanks(text.run(at + 1, |byte| byte > b' ' && byte != b'\\'));
    }
    first
}

fn scalar_end(text: &Text, at: usize) -> Option<usize> {
    let is_number = text
        .get(at)
        .is_some_and(|byte| byte.is_ascii_digit() || byte == b'-');
    let number = is_number.then(|| text.run(at, is_number_byte));
    number.or_else(|| text.eat_any(at, &["true", "false", "null", "True", "False", "None"]))
}

/// The word after the level in `2026-… [DEBUG] provider.NAME: …`.
fn logger_of(line: &[u8]) -> Option<&[u8]> {
    let mut words = line
        .split(|&byte| byte == b' ')
        .filter(|word| !word.is_empty())
        .take(5);
    words.find(|word| matches!(word, [b'[', b'A'..=b'Z', .., b']']))?;
    words.next()
}
