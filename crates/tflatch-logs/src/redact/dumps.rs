//! Go values that the kubernetes and helm providers print whole, secrets and all.

use std::ops::Range;

use super::Kind;
use super::field::Field;
use super::secret::Secret;
use super::text::{Break, Text, contains};
use super::value::inside_brackets;
use crate::decode::is_binary_byte;

/// Reads a dump from the end of its mark.
pub(super) type Reader = fn(&Text, usize) -> Vec<Secret>;

/// The words before each kind of dump.
pub(super) const DUMPS: &[(&[&str], Reader)] = &[
    (&["tConfig]"], client_config),
    (
        &[
            "x06Secret",
            "u0006Secret",
            "\x06Secret",
            "SecretList\\x12",
            "SecretList\\u0012",
            "SecretList\x12",
        ],
        protobuf,
    ),
    (&["v1..Secr|"], hex_dump),
    (&["SetSensitive:", "SetWO:"], helm_settings),
    (
        &["Sensitive element at index", "merged values: map"],
        helm_values,
    ),
];

/// How gzip and zip data start.
pub(super) const COMPRESSED: &[&[u8]] = &[b"\x1F\x8B\x08", b"PK\x03\x04"];

/// Compressed data that a program has written into its log. It cannot be searched, and goes whole.
pub(super) fn compressed(text: &Text, mark: Range<usize>) -> Option<Secret> {
    const SHORTEST_TEXT: usize = 12;
    let is_binary = |line: &[u8]| {
        str::from_utf8(line).is_err() || line.iter().any(|&byte| is_binary_byte(byte))
    };
    COMPRESSED
        .iter()
        .find(|known| text[mark.clone()] == ***known)?;
    text.hold();
    let lines = text.lines(mark.start, Break::REAL);
    let lines =
        lines.take_while(|line| line.len() < SHORTEST_TEXT || is_binary(&text[line.clone()]));
    let last = lines.filter(|line| is_binary(&text[line.clone()])).last()?;
    Some(Secret::new(Kind::Encoded, mark.start..last.end))
}

/// client-go's `rest.Config` without field names: user, password and token follow the first `}`.
fn client_config(text: &Text, at: usize) -> Vec<Secret> {
    if !text.before(at).ends_with(b"[ClientConfig]") {
        return Vec::new();
    }
    let start = text.run(at, |byte| !matches!(byte, b'}' | b'\n'));
    let mut secrets = Vec::new();
    let mut at = start + 1;
    while text.get(start) == Some(b'}') && text.get(at) == Some(b' ') {
        let word = at + 1..text.run(at + 1, |byte| {
            byte > b' ' && !matches!(byte, b'"' | b'\\' | b'{')
        });
        at = word.end;
        secrets.extend(Secret::unless_stand_in(Kind::Token, text, word));
    }
    secrets
}

/// The rest of a Secret in protobuf, which client-go has sent since Kubernetes 1.32. The logger
/// drops some of its bytes, so it cannot be parsed, and goes as a whole.
fn protobuf(text: &Text, at: usize) -> Vec<Secret> {
    let line = text.line_before(at);
    let line = &text[text.uncoloured(at - line.len()..at)];
    let end = if let Some(margin) =
        memchr::memmem::find(line, b"  | ").filter(|&margin| !line[..margin].contains(&b'"'))
    {
        last_line_end(text, at, |line| {
            line.get(margin..margin + 3) == Some(b"  |")
        })
    } else if line.contains(&0x12) {
        last_line_end(text, at, |line| {
            !line.starts_with(b"20") && !line.starts_with(b"-----")
        })
    } else {
        string_end(text, at)
    };
    vec![Secret::new(Kind::KubernetesSecret, at..end)]
}

/// The same as `kubectl -v=8` shows it.
fn hex_dump(text: &Text, at: usize) -> Vec<Secret> {
    let end = last_line_end(text, at, |line| line.trim_ascii_start().starts_with(b"000"));
    vec![Secret::new(Kind::KubernetesSecret, at..end)]
}

fn last_line_end(text: &Text, at: usize, continues: impl Fn(&[u8]) -> bool) -> usize {
    text.hold();
    let mut lines = text.lines(at, Break::REAL);
    let first = lines.next().map_or(at, |line| line.end);
    lines
        .take_while(|line| continues(&text[line.clone()]))
        .last()
        .map_or(first, |line| line.end)
}

fn string_end(text: &Text, mut at: usize) -> usize {
    loop {
        at = text.run(at, |byte| !matches!(byte, b'"' | b'\\' | b'\r' | b'\n'));
        if text.get(at) != Some(b'\\') || text.get(at + 1).is_none() {
            return at;
        }
        at += 2;
    }
}

/// The values of `set_sensitive` and `set_wo`.
fn helm_settings(text: &Text, at: usize) -> Vec<Secret> {
    let settings = text
        .eat(at, "[")
        .map_or(at..at, |_| inside_brackets(text, at));
    let is_value = |before: &[u8]| before.ends_with(b"value\":") || before.ends_with(b"value\\\":");
    strings(text, settings, Kind::Sensitive, is_value)
}

/// A release's values, with the sensitive ones in clear among them.
fn helm_values(text: &Text, at: usize) -> Vec<Secret> {
    let open = text.run(at, |byte| {
        byte.is_ascii_digit() || matches!(byte, b' ' | b':')
    });
    let values = text
        .eat_any(open, &["{", "["])
        .map(|_| inside_brackets(text, open));
    values
        .map(|values| Secret::new(Kind::Sensitive, values))
        .into_iter()
        .collect()
}

/// The data of a Secret as a Go struct, a Go map or a `tftypes.Value`.
pub(super) fn secret_data(text: &Text, field: &Field) -> Vec<Secret> {
    let kind = Kind::KubernetesSecret;
    let name = &text[field.name.clone()];
    // Maps print in order, and only `immutable` comes between `data` and `kind`.
    let is_secret = |data_end: usize| {
        let next = data_end
            ..(data_end..data_end + 100)
                .find(|&at| text.is_line_end(at))
                .unwrap_or(data_end + 100);
        let next = &text[next];
        name == b"stringData"
            || name == b"data"
                && contains(next, "kind")
                && (contains(next, ":Secret") || contains(next, "\"Secret"))
    };
    if let Some(start) = text
        .eat(field.value, "map[string]string{")
        .filter(|_| name == b"StringData")
    {
        strings(text, inside_brackets(text, start - 1), kind, |before| {
            before.ends_with(b":")
        })
    } else if let Some(start) =
        text.eat_any(field.value, &["map[string][]uint8{", "map[string][]byte{"])
    {
        vec![Secret::new(kind, inside_brackets(text, start - 1))]
    } else if let Some(start) = text.eat(field.value, "map[string]interface {}{") {
        let data = Some(inside_brackets(text, start - 1)).filter(|data| is_secret(data.end));
        strings(text, data.unwrap_or_default(), kind, |before| {
            before.ends_with(b":")
        })
    } else if let Some(start) = text.eat(field.value, "map[") {
        let data = inside_brackets(text, start - 1);
        is_secret(data.end)
            .then(|| Secret::new(kind, data))
            .into_iter()
            .collect()
    } else if let Some(start) = text.eat_any(field.value, &["tftypes.Map[", "tftypes.Object["]) {
        let open = inside_brackets(text, start - 1).end + 1;
        let data = text
            .eat(open, "<")
            .map(|_| inside_brackets(text, open))
            .filter(|data| is_secret(data.end));
        strings(text, data.unwrap_or_default(), kind, |before| {
            before.ends_with(b"String<")
        })
    } else {
        Vec::new()
    }
}

/// The quoted strings in `range` that the text before them marks as values.
fn strings(
    text: &Text,
    range: Range<usize>,
    kind: Kind,
    is_value: impl Fn(&[u8]) -> bool,
) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let mut at = range.start;
    while at < range.end {
        let Some(quoted) = text.quoted(at).filter(|quoted| quoted.quote.mark == b'"') else {
            at += 1;
            continue;
        };
        secrets
            .extend(is_value(text.before(at)).then(|| Secret::new(kind, quoted.content.clone())));
        at = quoted.after.unwrap_or(range.end);
    }
    secrets
}
