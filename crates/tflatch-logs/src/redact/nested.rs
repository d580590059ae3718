//! The lists, maps, blocks and expressions under a secret's name. Each value in them is one too.

use std::ops::Range;

use super::field::{Field, Separator};
use super::json::{Node, Parser};
use super::names::{Name, Strength};
use super::secret::Secret;
use super::text::{Scan, Text, contains, is_any, is_name_byte};
use super::value::{SHORTEST_PIN, is_complaint, is_expression, is_stand_in};
use super::{Kind, harmless, literals, names, yaml};

/// Whether a value under a secret's name is one, where `name` is its own.
pub(super) fn is_secret(name: &[u8], value: &[u8]) -> bool {
    // What a Key Vault's access policy lists under `secrets`.
    const PERMISSIONS: &[&str] = &[
        "all", "backup", "delete", "get", "list", "purge", "recover", "restore", "set",
    ];
    let is_count = value.len() < SHORTEST_PIN && value.iter().all(u8::is_ascii_digit);
    // In a reference to a Secret, `key` names one of its entries.
    let is_entry = is_any(name, &["key", "property"]) && !super::value::is_unusual(value);
    !is_stand_in(value)
        && !is_count
        && !is_entry
        && !names::names_an_entry(name, value)
        && !is_any(value, PERMISSIONS)
        && !is_complaint(value)
        && !names::describes(name)
        && !harmless::has_harmless_shape(value)
}

/// The secrets under a field whose value, at `start`, is more than one word or string.
pub(super) fn find(text: &Text, field: &Field, kind: Kind, start: usize) -> Option<Vec<Secret>> {
    let opening = text.get(start)?;
    // A comment or an anchor may stand between a key and its block.
    let is_remark = text.eat(start, "# ").is_some()
        || opening == b'&' && text.is_line_end(text.run(start + 1, is_name_byte));
    let line_end = if is_remark {
        text.line_end_within(start, 200)
    } else {
        Some(start)
    };
    if let Some(end) =
        line_end.filter(|&end| field.separator == Separator::Colon && text.is_line_end(end))
    {
        let secrets = yaml_block(text, field, kind, end);
        return (!secrets.is_empty() || opening == b'#').then_some(secrets);
    }
    if let Some(quote) = field
        .quote
        .filter(|_| field.separator == Separator::Colon && b"[{".contains(&opening))
    {
        let mut parser = Parser::new(text, start, quote);
        let node = parser.value(0);
        if !parser.stopped {
            let mut secrets = Vec::new();
            json(text, &[], &node, kind, &mut secrets);
            return Some(secrets);
        }
    }
    // JSON in a shell's quotes.
    if text.eat_any(start, &["'{", "'["]).is_some()
        && text
            .quoted(start)
            .is_some_and(|quoted| quoted.after.is_none())
    {
        return Some(in_expression(text, start + 1, false, kind));
    }
    let word = &text[start..text.run(start, |byte| is_name_byte(byte) || b"&*".contains(&byte))];
    let next = text.get(start + word.len());
    let is_spaced = field.separator == Separator::Equals && !field.is_tight();
    let is_code = match field.separator {
        Separator::Space => opening == b'{' || opens_a_block(text, start),
        Separator::Equals | Separator::Colon => {
            word.is_empty() && b"[{(".contains(&opening) && !field.is_tight()
                || word.is_empty()
                    && opening == b'('
                    && field.separator == Separator::Equals
                    && text.quote(start + 1).is_some()
                || is_spaced && (is_expression(word) || is_computed(text, start, word))
                || word.is_empty()
                    && field.separator == Separator::Equals
                    && b"[{".contains(&opening)
                    && text.before(field.name.start).ends_with(b"'")
                || word == b"map" && next == Some(b'[')
        }
        Separator::Percent | Separator::Tag => false,
    };
    if !is_code {
        return None;
    }
    let has_bare_values = field.separator == Separator::Colon && opening != b'(';
    Some(in_expression(text, start, has_bare_values, kind))
}

/// The literals of the expression or block at `start`.
pub(super) fn in_expression(
    text: &Text,
    start: usize,
    has_bare_values: bool,
    kind: Kind,
) -> Vec<Secret> {
    let mut secrets = Vec::new();
    literals::walk(text, start, has_bare_values, |names, pieces| {
        let name = names.last().copied().unwrap_or_default();
        if is_secret(name, &text[pieces[0].clone()]) {
            secrets.extend(Secret::in_pieces(kind, text, pieces));
        }
    });
    secrets
}

/// Whether the value at `start`, whose first word is `word`, is a call or a condition.
fn is_computed(text: &Text, start: usize, word: &[u8]) -> bool {
    const NEAR: usize = 200;
    let end = start + word.len();
    let is_call = text.get(end) == Some(b'(')
        && !word.is_empty()
        && word
            .iter()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    let line = &text[start..text.reach(start, NEAR, b'\n')];
    let code = line[..memchr::memmem::find(line, b" #").unwrap_or(line.len())].trim_ascii_end();
    // A password may have a bracket in it, but not a quote and a closing one too.
    is_call
        && (code.contains(&b'"') && code.contains(&b')')
            || matches!(code, [.., b'(' | b'[' | b'{']))
        || !word.is_empty() && contains(code, " ? ") && code.contains(&b':')
}

/// As in `credentials "app.terraform.io" {`.
fn opens_a_block(text: &Text, label: usize) -> bool {
    let after = text.quoted(label).and_then(|label| label.after);
    after.is_some_and(|after| text.eat(after, " {").is_some())
}

fn json(text: &Text, name: &[u8], node: &Node, kind: Kind, secrets: &mut Vec<Secret>) {
    for (key, member) in node.entries(text) {
        // A plan's configuration lists the names that an expression uses.
        if key != b"references" && !(names::describes(key) && member.members().is_empty()) {
            json(
                text,
                key,
                member,
                names::kind_of(key).unwrap_or(kind),
                secrets,
            );
        }
    }
    for item in node.items() {
        json(text, name, item, kind, secrets);
    }
    if is_secret(name, node.source(text)) {
        node.leaves(kind, secrets);
    }
}

/// The values on the lines that are indented under a key, or are items of its list.
fn yaml_block(text: &Text, field: &Field, kind: Kind, line_end: usize) -> Vec<Secret> {
    let start = field.name.start
        - field
            .quote
            .map_or(0, |quote| quote.escapes + 1)
            .min(field.name.start);
    let in_prose = matches!(
        text.before(start),
        [.., b'a'..=b'z', b' '] | [.., b'/' | b'.']
    );
    let Some((style, next)) = text.line_break(line_end).filter(|_| !in_prose) else {
        return Vec::new();
    };
    text.hold();
    let column = yaml::column(text, start, style);
    let mut secrets = Vec::new();
    // The indent of the key that the next lines belong to, and whether they are secret.
    let mut scalar: Option<(usize, bool)> = None;
    for line in text.lines(next, style) {
        let (indent, mut content) = yaml::from_column(text, &line, column);
        let source = &text[content.clone()];
        if source.is_empty() || source.starts_with(b"#") && scalar.is_none() {
            continue;
        }
        if indent == 0 && !source.starts_with(b"- ") {
            break;
        }
        if let Some((_, is_secret)) = scalar.filter(|(owner, _)| indent > *owner) {
            secrets.extend(is_secret.then(|| Secret::new(kind, content)));
            continue;
        }
        content.start = text.eat(content.start, "- ").map_or(content.start, |item| {
            text.skip_blanks(item).min(content.end)
        });
        if text.get(content.start) == Some(b'{') {
            secrets.extend(in_expression(text, content.start, true, kind));
            continue;
        }
        let (name, value) = member(text, content.clone());
        let source = &text[value.clone()];
        let is_block = matches!(source, [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+']);
        scalar = (is_block || source.is_empty() && names::describes(name))
            .then(|| (indent, !names::describes(name)));
        // A sentence under `credentials:` is an error that goes on.
        let is_sentence = name.is_empty() && source.split(|&byte| byte == b' ').count() > 4;
        // Compose and its like list the names of their secrets.
        let is_listed = name.is_empty()
            && kind == Kind::Secret
            && names::is_name(source)
            && names::of(source).is_some();
        if !is_block
            && !is_sentence
            && !is_listed
            && is_secret(name, source)
            && !matches!(source, b"{}" | b"[]")
        {
            secrets.push(Secret::new(names::kind_of(name).unwrap_or(kind), value));
        }
    }
    secrets
}

/// The key of a line of YAML, if it has one, and its value.
fn member<'a>(text: &Text<'a>, line: Range<usize>) -> (&'a [u8], Range<usize>) {
    let source = &text.bytes()[line.clone()];
    let key = source.count_leading(|&byte| is_name_byte(byte) || b"\"'/\\".contains(&byte));
    let (name, start) = match source[key..] {
        [b':'] | [b':', b' ', ..] => (&source[..key], line.start + key + 1),
        _ => (&source[..0], line.start),
    };
    let comment = memchr::memmem::find(&text[start..line.end], b" #")
        .filter(|_| text.quote(text.skip_blanks(start)).is_none());
    (
        name,
        yaml::unquote(
            text,
            start..comment.map_or(line.end, |length| start + length),
        ),
    )
}

/// The text of each XML element inside one that has a secret's name, if it has elements inside.
pub(super) fn elements(text: &Text, field: &Field, kind: Kind) -> Option<Vec<Secret>> {
    let mut at = text.run(field.value, |byte| byte.is_ascii_whitespace());
    let has_children = text.get(at) == Some(b'<') && text.get(at + 1)?.is_ascii_alphabetic();
    if !has_children || !text.before(field.name.start).ends_with(b"<") {
        return None;
    }
    text.hold();
    let (mut secrets, mut depth) = (Vec::new(), 1_usize);
    while depth > 0 && text.get(at) == Some(b'<') {
        let name = at + 1..text.run(at + 1, is_name_byte);
        let start = text.eat(text.run(name.end, |byte| byte >= b' ' && byte != b'>'), ">")?;
        let is_empty = text.before(start).ends_with(b"/>");
        depth = if name.is_empty() {
            depth - 1
        } else {
            depth + usize::from(!is_empty)
        };
        let end = text.run(start, |byte| byte >= b' ' && !b"<\"".contains(&byte));
        let is_content = !name.is_empty() && !is_empty && text.eat(end, "</").is_some();
        if is_content && is_secret(&text[name.clone()], &text[start..end]) {
            secrets.push(Secret::new(
                names::kind_of(&text[name]).unwrap_or(kind),
                start..end,
            ));
        }
        at = text.run(end, |byte| byte.is_ascii_whitespace());
    }
    Some(secrets)
}

/// The values in a section of an INI or TOML file whose name, at `word`, is a secret's.
pub(super) fn section(text: &Text, word: Range<usize>, name: Name) -> Vec<Secret> {
    let Range { start, end } = word;
    let Some(after) = text.eat(end, "]").filter(|&after| text.is_line_end(after)) else {
        return Vec::new();
    };
    let lead = text.before(start).strip_suffix(b"[");
    let is_heading = matches!(
        lead,
        Some([] | [.., b'\n' | b'"' | b'm'] | [.., b'Z', b' '] | [.., b'\\', b'n'])
    );
    let kind = Some(name.kind).filter(|_| is_heading && name.strength != Strength::Weak);
    let Some((kind, (style, next))) = kind.zip(text.line_break(after)) else {
        return Vec::new();
    };
    text.hold();
    let lines = text
        .lines(next, style)
        .filter(|line| !matches!(text[line.clone()], [] | [b'#' | b';', ..]));
    let settings = lines.map_while(|line| {
        let sign = line.start + memchr::memchr(b'=', &text[line.clone()])?;
        Some((
            text[line.start..sign].trim_ascii(),
            yaml::unquote(text, sign + 1..line.end),
        ))
    });
    let secrets = settings.filter(|(name, value)| is_secret(name, &text[value.clone()]));
    secrets.map(|(_, value)| Secret::new(kind, value)).collect()
}
