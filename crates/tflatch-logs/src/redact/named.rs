//! A credential behind its name, as headers, JSON, YAML, XML, HCL, forms, flags and Go spell it.

use std::ops::Range;

use super::authorization::credential;
use super::field::{Field, Separator};
use super::secret::Secret;
use super::text::{Quoted, Text, is_any};
use super::value::{
    SHORTEST_KEY, SHORTEST_SIGNATURE, bare_end, inside_brackets, is_complaint, is_stand_in,
    looks_random,
};
use super::{Kind, extent, lists, names, yaml};

impl Field {
    /// The secrets in the value, which holds this kind of credential.
    pub(super) fn secrets(&self, text: &Text, kind: Kind) -> Vec<Secret> {
        if self.separator == Separator::Tag {
            return self.element(text, kind).into_iter().collect();
        }
        if let Some(open) = text.eat_any(self.value, &["[]uint8", "[]byte"]) {
            let bytes = text.eat(open, "{0x").map(|_| inside_brackets(text, open));
            return bytes
                .map(|bytes| Secret::new(kind, bytes))
                .into_iter()
                .collect();
        }
        let start = skip_wrappers(text, self.value);
        if let Some(first) = text.quoted(start) {
            let first = extent::past_apostrophes(text, first);
            let is_list = text[self.value..start].contains(&b'[');
            let values =
                std::iter::successors(Some(first), |last| next_value(text, last.after?, is_list));
            return values
                .filter_map(|quoted| self.quoted(text, kind, &quoted))
                .collect();
        }
        if self.separator != Separator::Space
            && let Some(lines) = self.block(text)
        {
            return Secret::in_pieces(kind, text, &lines);
        }
        self.unquoted(text, kind, start)
    }

    fn element(&self, text: &Text, kind: Kind) -> Option<Secret> {
        let before = text.before(self.name.start);
        let opens = ["<", "u003c", "&lt;"]
            .iter()
            .any(|open| before.ends_with(open.as_bytes()));
        // A pretty-printer gives the value a line of its own.
        let own_line = text
            .line_break(text.skip_blanks(self.value))
            .and_then(|(style, next)| text.lines(next, style).next());
        let last_word = |line: Range<usize>| {
            text[line.clone()]
                .iter()
                .rposition(|&byte| byte == b' ')
                .map_or(line.start, |space| line.start + space + 1)
        };
        let start = text.skip_blanks(own_line.map_or(self.value, last_word));
        let end = match text.run(start, |byte| {
            byte >= b' ' && !matches!(byte, b'<' | b'"' | b'\\')
        }) {
            end if text.eat(end, "</").is_some() => end,
            _ if text.eat_any(start, &["<", "&lt;"]).is_some() => start,
            _ => bare_end(text, start),
        };
        (opens && !is_stand_in(&text[start..end])).then(|| Secret::new(kind, start..end))
    }

    fn quoted(&self, text: &Text, kind: Kind, quoted: &Quoted) -> Option<Secret> {
        let content = quoted.content.clone();
        let value = &text[content.clone()];
        let opens_a_string =
            self.quote == Some(quoted.quote) || !is_between_strings(value, quoted.after.is_some());
        // In prose, a quoted word after `secret` is its name.
        if !opens_a_string || self.separator == Separator::Space && !self.is_flag(text) {
            return None;
        }
        if self.is_authorization(text)
            && let Some(space) = value.iter().position(|&byte| byte == b' ')
        {
            return credential(text, content.start..content.start + space, content.end);
        }
        let is_doubtful = matches!(kind, Kind::BasicAuth | Kind::Signature);
        let is_secret = !is_stand_in(value)
            && !is_complaint(value)
            && (!is_doubtful || value.len() >= SHORTEST_SIGNATURE && !value.contains(&b' '));
        is_secret.then(|| Secret::new(kind, content))
    }

    /// The lines of a YAML block scalar or an HCL here-document.
    fn block(&self, text: &Text) -> Option<Vec<Range<usize>>> {
        if let Some(lines) = extent::here_document(text, self.value) {
            return Some(lines);
        }
        let marker = text.eat_any(self.value, &["|", ">", "<<"]);
        let Some(marker) = marker else {
            return self.next_line(text);
        };
        let end = text.run(marker, |byte| {
            byte.is_ascii_uppercase() || matches!(byte, b'-' | b'+')
        });
        let (style, next) = text.line_break(text.skip_blanks(end))?;
        let column = yaml::column(text, self.name.start, style);
        Some(yaml::lines_under(text, next, style, column).collect())
    }

    /// A YAML value that is alone on the line below its key.
    fn next_line(&self, text: &Text) -> Option<Vec<Range<usize>>> {
        let (style, next) = text
            .line_break(self.value)
            .filter(|_| self.separator == Separator::Colon && self.quote.is_none())?;
        let line = yaml::lines_under(
            text,
            next,
            style,
            yaml::column(text, self.name.start, style),
        )
        .next()?;
        let word = &text[line.clone()];
        (looks_random(word) && !word.iter().any(|byte| b" :\"".contains(byte))).then(|| vec![line])
    }
}

/// The secrets in a field, if its name is that of a credential.
pub(super) fn find(text: &Text, field: &Field) -> Vec<Secret> {
    // Running prose is the common case, and is told by one space after a plain word.
    let name = &text[field.name.clone()];
    let is_prose = field.separator == Separator::Space
        && field.is_tight()
        && !field.is_flag(text)
        && !is_any(name, &["password", "aws_secret_access_key"]);
    if is_prose {
        return Vec::new();
    }
    if let Some(secrets) = lists::find(text, field) {
        return secrets;
    }
    let mut secrets = names::kind_of(name)
        .map(|kind| field.secrets(text, kind))
        .unwrap_or_default();
    // `secret_id` and `primaryKey` are also names of things, which are short or have a path.
    secrets.retain(|secret| {
        let value = &text[secret.range.clone()];
        match secret.kind {
            Kind::AppRoleId => value.len() >= SHORTEST_KEY && !value.contains(&b'/'),
            Kind::StorageKey => value.len() >= SHORTEST_KEY,
            _ => true,
        }
    });
    secrets
}

/// A list's next item, or the new value after the old in a plan or in a provider's complaint.
fn next_value(text: &Text, after: usize, is_list: bool) -> Option<Quoted> {
    let at = text.skip_blanks(after);
    let next = text
        .eat_any(at, &["->", "=>", "), but now cty.StringVal("])
        .or(text.eat(at, ",").filter(|_| is_list))?;
    text.quoted(text.run(text.skip_blanks(next), |byte| byte.is_ascii_whitespace()))
}

/// Skips what Go, Python and JSON arrays put between a name and its quoted value.
fn skip_wrappers(text: &Text, at: usize) -> usize {
    const CALLS: &[&str] = &[
        "[]string{",
        "cty.StringVal(",
        "was cty.StringVal(",
        "tftypes.String<",
        "basetypes.StringValue{state:0x2, value:",
        "b",
    ];
    let inner = if let Some(inner) = text
        .eat(at, "[")
        .filter(|&inner| text.get(inner) != Some(b']'))
    {
        text.run(inner, |byte| byte.is_ascii_whitespace())
    } else if let Some(key) = text.eat(at, "{").and_then(|key| text.quoted(key)) {
        let is_wrapper = is_any(&text[key.content], &["value", "constant_value"]);
        key.after
            .and_then(|after| text.eat(after, ":"))
            .filter(|_| is_wrapper)
            .unwrap_or(at)
    } else if let Some(length) = text.eat(at, "(string) (len=") {
        text.run(length, |byte| {
            byte.is_ascii_digit() || matches!(byte, b')' | b' ')
        })
    } else {
        text.eat_any(at, CALLS).unwrap_or(at)
    };
    // In JSON a value may start on the next line. In YAML, that would be the next key.
    let is_json = text.before(at).trim_ascii_end().ends_with(b"\":");
    let inner = if is_json {
        text.run(inner, |byte| byte.is_ascii_whitespace())
    } else {
        inner
    };
    if text.quote(inner).is_some() {
        inner
    } else {
        at
    }
}

/// In `"enter token:", "next"` the quote after the colon closes a string, and opens none.
fn is_between_strings(content: &[u8], is_closed: bool) -> bool {
    let mut words = content.split(|byte| b" \t,:[]{}\\".contains(byte));
    let is_scalar = |word: &[u8]| {
        word.iter().all(|byte| b"0123456789+-.eE".contains(byte))
            || is_any(word, &["true", "false", "null"])
    };
    content.first().is_none_or(|first| b" ,:]}".contains(first))
        && (!is_closed || content.ends_with(b"=") || words.all(is_scalar))
}
