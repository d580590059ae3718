//! Blocks of a configuration or a plan whose label or type says that a value in them is a secret.

use std::ops::Range;

use super::names::{self};
use super::secret::Secret;
use super::text::{Text, contains, ends_with_any, is_any, is_name_byte};
use super::value::is_unusual;
use super::{Kind, literals, nested, schema};

const KEYWORDS: &[&str] = &["variable", "output", "resource", "data", "ephemeral"];
/// The end of each keyword, and the quote after it.
#[rustfmt::skip]
pub(super) const BLOCKS: &[&str] = &[
    "able \"", "able \\", "tput \"", "tput \\", "rce \"", "rce \\", "ata \"", "ata \\", "eral \"",
];

/// The attributes that hold the thing which a block's label or type names.
#[rustfmt::skip]
const CONTENTS: &[&str] = &[
    "binary_data", "content", "content_base64", "contents", "data", "data_json", "default", "encrypted_value",
    "input", "insecure_value", "payload", "result", "string_data", "string_value", "text", "value", "value_wo",
    "values",
];

/// The secrets in the block whose keyword ends at `word`.
pub(super) fn find(text: &Text, word: Range<usize>) -> Vec<Secret> {
    let start = text.past_escape(text.run_back(word.start, |byte| byte.is_ascii_alphanumeric()));
    let keyword = &text[start.min(word.start)..word.end - 2];
    if !is_any(keyword, KEYWORDS) {
        return Vec::new();
    }
    let mut labels = Vec::new();
    let mut at = word.end - 1;
    while let Some(label) = text.quoted(at).filter(|_| labels.len() < 2) {
        at = text.skip_blanks(label.after.unwrap_or(label.content.end));
        labels.push(&text.bytes()[label.content]);
    }
    let is_value = is_any(keyword, &KEYWORDS[..2]);
    let resource_type = labels
        .first()
        .copied()
        .filter(|_| !is_value)
        .unwrap_or_default();
    let named = labels.iter().rev().find_map(|label| names::of(label));

    let kind_of = |names: &[&[u8]], value: &[u8]| {
        let (first, last) = (*names.first()?, *names.last()?);
        if schema::is_sensitive(resource_type, names) {
            return Some(Kind::Sensitive);
        }
        let named =
            named.filter(|name| name.strength != names::Strength::Weak || is_unusual(value))?;
        (is_any(first, CONTENTS) && (names.len() == 1 || nested::is_secret(last, value)))
            .then_some(named.kind)
    };
    let (mut secrets, mut contents) = (Vec::new(), Vec::new());
    let visit = |names: &[&[u8]], pieces: &[Range<usize>]| {
        if let Some(kind) = kind_of(names, &text[pieces[0].clone()]) {
            secrets.extend(Secret::in_pieces(kind, text, pieces));
        } else if names
            .first()
            .is_some_and(|name| is_any(name, CONTENTS) || is_any(name, &["output"]))
        {
            contents.extend(Secret::in_pieces(Kind::Sensitive, text, pieces));
        }
    };
    let end = match text.get(at) {
        Some(b'{') => literals::walk(text, at, false, visit),
        Some(b':') => snippet(text, at + 1, visit),
        _ => at,
    };
    // Its `output` is a copy of its `input`, which Terraform shows without the mark.
    let is_copy = || resource_type == b"terraform_data" && contains(&text[at..end], "(sensitive");
    if !contents.is_empty() && (is_marked(text, at..end) || is_copy()) {
        secrets.extend(contents);
    }
    secrets
}

/// The numbered lines that a diagnostic quotes below `in resource "type" "name":`.
fn snippet(text: &Text, at: usize, mut visit: impl FnMut(&[&[u8]], &[Range<usize>])) -> usize {
    let Some((style, next)) = text.line_break(at) else {
        return at;
    };
    let mut end = at;
    for line in text.lines(next, style) {
        let source = &text[line.clone()];
        let is_numbered = |pair: &[u8]| matches!(pair, [b'0'..=b'9', b':', b' ']);
        let Some(code) = source.windows(3).position(is_numbered) else {
            break;
        };
        let name = text.skip_blanks(line.start + code + 3);
        let name = name..text.run(name, is_name_byte);
        if let Some(value) = text.eat(text.skip_blanks(name.end), "=") {
            literals::walk(text, value, false, |names, pieces| {
                visit(&[&[&text[name.clone()]], names].concat(), pieces);
            });
        }
        end = line.end;
    }
    end
}

/// Whether the block has `sensitive = true` or the like.
fn is_marked(text: &Text, block: Range<usize>) -> bool {
    const MARKS: &[&str] = &["sensitive", "masked", "secured", "secret", "secure"];
    let mut flags = memchr::memmem::find_iter(&text[block.clone()], "true");
    flags.any(|at| {
        let before = text.before(block.start + at).trim_ascii_end();
        let name = before
            .strip_suffix(b"=")
            .unwrap_or_default()
            .trim_ascii_end();
        ends_with_any(name, MARKS)
    })
}
