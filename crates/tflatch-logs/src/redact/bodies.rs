//! Values that are secret because of the document they are in, whatever they are called.

use super::field::{Field, Separator};
use super::json::{Node, Parser, after_prefix};
use super::secret::Secret;
use super::text::{Break, Quote, Text, contains, is_any, starts_with_any};
use super::value::{is_stand_in, rest_of_line};
use super::{Kind, dumps, names, slices, yaml};

/// The fields that start a look at their object. Any may come first, since JSON has no order.
#[rustfmt::skip]
pub(super) const FIELDS: &[&str] = &[
    "data\"", "data\\", "data:", "kind\"", "kind\\", "kind:", "lease_duration", "\"value\"",
    "\"value\\", "value:", "value =",  "\"payload\"", "\"payload\\",
];

/// How far before a `value` the field that describes it may be.
const NEAR: usize = 400;

/// The start of a request that may write a secret.
pub(super) const WRITES: &[&str] = &["put /", "post /", "patch /"];

pub(super) const SECRET_DATA: &[&str] = &["data", "stringData"];
pub(super) const SECRET_TYPES: &[&str] = &[
    "Opaque",
    "kubernetes.io/",
    "bootstrap.kubernetes.io/",
    "helm.sh/release",
];

/// What Vault says about a token or a version, which tells why it was refused.
#[rustfmt::skip]
const VAULT_EVIDENCE: &[&str] = &[
    "capabilities", "created_time", "creation_time", "creation_ttl", "deletion_time", "destroyed",
    "display_name", "expire_time", "expires_at_seconds", "explicit_max_ttl", "issue_time", "num_uses",
    "orphan", "policies", "renewable", "token_ttl", "ttl", "version",
];

/// The secrets of the object that has this field.
pub(super) fn find(text: &Text, field: &Field) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let name = &text[field.name.clone()];
    match field.quote {
        None if name == b"value" => secrets = value_under_name(text, field),
        _ if field.separator != Separator::Colon => {}
        _ if text.eat_any(field.value, &["map[", "tftypes."]).is_some() => {
            secrets = dumps::secret_data(text, field);
        }
        None => secrets = yaml::secret(text, field),
        Some(quote) if name == b"value" && text.get(field.value) == Some(b'{') => {
            secrets = patched_data(text, field, quote);
        }
        Some(_) if name.eq_ignore_ascii_case(b"value") => secrets = named_value(text, field),
        Some(quote) if opens_a_body(text, field) => {
            let start = field.name.start.saturating_sub(quote.escapes + 1);
            let object = Parser::new(text, start, quote).rest_of_object(0);
            from_object(text, &object, &mut secrets);
        }
        Some(_) => {}
    }
    if name == b"value" {
        secrets.extend(slices::find(text, field).into_iter().flatten());
    }
    secrets
}

fn opens_a_body(text: &Text, field: &Field) -> bool {
    match &text[field.name.clone()] {
        b"kind" => text
            .quoted(field.value)
            .is_some_and(|kind| is_any(&text[kind.content], &["Secret", "SecretList"])),
        b"data" | b"stringData" | b"payload" => text.get(field.value) == Some(b'{'),
        name => name == b"lease_duration",
    }
}

fn from_object(text: &Text, object: &Node, secrets: &mut Vec<Secret>) {
    let has = |name: &str| {
        object
            .members()
            .iter()
            .any(|(key, _)| text[key.clone()] == *name.as_bytes())
    };
    let source = |name| object.get(text, name).source(text);
    if source("kind").starts_with(b"Secret") || starts_with_any(source("type"), SECRET_TYPES) {
        let items = object.get(text, "items").items();
        items
            .iter()
            .chain([object])
            .for_each(|item| secret_data(text, item, secrets));
    } else if has("lease_duration") || has("wrap_info") || has("mount_type") {
        vault_data(text, object.get(text, "data"), secrets);
    } else {
        // Google's Secret Manager.
        object
            .get(text, "payload")
            .get(text, "data")
            .leaves(Kind::Secret, secrets);
    }
}

fn secret_data(text: &Text, secret: &Node, secrets: &mut Vec<Secret>) {
    for name in SECRET_DATA {
        secret
            .get(text, name)
            .leaves(Kind::KubernetesSecret, secrets);
    }
}

fn vault_data(text: &Text, data: &Node, secrets: &mut Vec<Secret>) {
    for (key, value) in data.members() {
        if !is_any(&text[key.clone()], VAULT_EVIDENCE) && text[key.clone()] != *b"metadata" {
            value.leaves(Kind::VaultSecret, secrets);
        }
    }
}

/// A `value` that its neighbour says is secret: an environment variable, a storage key, an SSM
/// parameter, a Key Vault secret, an output, or a patch to a Secret.
fn named_value(text: &Text, field: &Field) -> Vec<Secret> {
    let Some(value) = text.quoted(field.value) else {
        return Vec::new();
    };
    let later = || {
        let comma = text.eat(value.after?, ",")?;
        let mut parser = Parser::new(text, comma, value.quote);
        let rest = parser.rest_of_object(0);
        rest.members()
            .iter()
            .find_map(|(key, value)| kind_by_neighbour(&text[key.clone()], value.source(text)))
    };
    let kind = kind_by_earlier(text, field)
        .or_else(later)
        .filter(|_| !is_stand_in(&text[value.content.clone()]));
    kind.map(|kind| Secret::new(kind, value.content.clone()))
        .into_iter()
        .collect()
}

/// A patch that sets all of a Secret's data at once, so that its `value` is an object.
fn patched_data(text: &Text, field: &Field, quote: Quote) -> Vec<Secret> {
    let start = field.name.start.saturating_sub(quote.escapes + 1);
    let patch = Parser::new(text, start, quote).rest_of_object(0);
    let later = || kind_by_neighbour(b"path", patch.get(text, "path").source(text));
    let mut secrets = Vec::new();
    if let Some(kind @ Kind::KubernetesSecret) = kind_by_earlier(text, field).or_else(later) {
        patch.get(text, "value").leaves(kind, &mut secrets);
    }
    secrets
}

/// What the fields before this one in its object say of it.
fn kind_by_earlier(text: &Text, field: &Field) -> Option<Kind> {
    let mut depth = 0;
    let before = text.before(field.name.start);
    let near = before.iter().rev().take(NEAR).take_while(|&&byte| {
        depth += i32::from(byte == b'}') - i32::from(byte == b'{');
        depth >= 0
    });
    let neighbours = &before[before.len() - near.count()..];
    let words: Vec<&[u8]> = neighbours
        .split(|byte| b"\"\\".contains(byte))
        .filter(|word| word.iter().any(|byte| !b" :".contains(byte)))
        .collect();
    words
        .windows(2)
        .find_map(|pair| kind_by_neighbour(pair[0], pair[1]))
}

/// A secret `value` in YAML or HCL, where `name` is on the line beside it.
fn value_under_name(text: &Text, field: &Field) -> Vec<Secret> {
    let before = text.before(field.name.start);
    let near = &before[before.len().saturating_sub(NEAR / 2)..];
    let after_name = memchr::memmem::rfind(near, b"name").map(|at| &near[at + "name".len()..]);
    let name = after_name.and_then(|rest| {
        rest.split(|&byte| !names::is_name_byte(byte))
            .find(|word| !word.is_empty())
    });
    let name_below = || {
        let (style, next) =
            text.line_break(text.skip_blanks(rest_of_line(text, field.value).end))?;
        let line = text.lines(next, style).next()?;
        let name =
            line.start + memchr::memmem::find(&text[line.clone()], b" name: ")? + " name: ".len();
        Some(&text[name..line.end])
    };
    let starts_an_item = near.ends_with(b"- ");
    let name = if starts_an_item { name_below() } else { name };
    name.and_then(names::kind_of)
        .map(|kind| field.secrets(text, kind))
        .unwrap_or_default()
}

fn kind_by_neighbour(name: &[u8], value: &[u8]) -> Option<Kind> {
    match name {
        b"keyName" => Some(Kind::StorageKey),
        b"sensitive" if value == b"true" => Some(Kind::Sensitive),
        b"name" | b"Name" | b"key" | b"Key" | b"ParameterKey" => names::kind_of(value),
        b"Type" | b"type" if is_any(value, &["SecureString"]) => Some(Kind::Secret),
        b"id" if contains(value, ".vault.") && contains(value, "/secrets/") => Some(Kind::Secret),
        b"path" if starts_with_any(value, &["/data", "/stringData"]) => {
            Some(Kind::KubernetesSecret)
        }
        _ => None,
    }
}

/// The secrets in the body of the request whose path starts at `at`.
pub(super) fn request(text: &Text, at: usize) -> Vec<Secret> {
    let mut secrets = Vec::new();
    let path_end = text.run(at, |byte| byte > b' ' && byte != b'\\');
    let path = &text[at..path_end];
    let to_vault = path.starts_with(b"/v1/") && !starts_with_any(path, &["/v1/sys/", "/v1/auth/"]);
    if !to_vault && !contains(path, "/secrets") {
        return secrets;
    }
    let Some((style, headers)) = text
        .eat_any(path_end, &[" HTTP/1.1", " HTTP/2.0", " HTTP/2"])
        .and_then(|end| text.line_break(end))
    else {
        return secrets;
    };
    let Some(start) = body_start(text, headers, style) else {
        return secrets;
    };
    let escapes = (2 * style.escapes).saturating_sub(1);
    let body = Parser::new(
        text,
        start,
        Quote {
            mark: b'"',
            escapes,
        },
    )
    .value(0);
    if contains(&text[headers..start].to_ascii_lowercase(), "x-vault-") {
        vault_data(text, &body, &mut secrets);
    } else {
        secret_data(text, &body, &mut secrets);
        body.get(text, "value").leaves(Kind::Secret, &mut secrets);
        for patch in body
            .items()
            .iter()
            .filter(|patch| patch.get(text, "path").source(text).starts_with(b"/data"))
        {
            patch
                .get(text, "value")
                .leaves(Kind::KubernetesSecret, &mut secrets);
        }
    }
    secrets
}

fn body_start(text: &Text, headers: usize, style: Break) -> Option<usize> {
    const MOST_HEADERS: usize = 40;
    let lines = text.lines(headers, style).take(MOST_HEADERS);
    let mut lines = lines.take_while(|line| {
        !contains(&text[line.clone()], "HTTP/") && !text[line.clone()].ends_with(b"-----")
    });
    lines.find_map(|line| {
        let start = after_prefix(text, line.start);
        // curl marks the data it does not show as `{ [5 bytes data]`.
        (text.eat_any(start, &["{", "["]).is_some()
            && text.eat(start, "{ [").is_none()
            && !text.get(start + 1)?.is_ascii_alphanumeric())
        .then_some(start)
    })
}
