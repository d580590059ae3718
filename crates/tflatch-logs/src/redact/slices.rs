//! JSON that starts a line. It may be any part of a plan or state, cut out with `jq`.

use std::collections::HashSet;
use std::ops::Range;

use super::json::{Node, Parser};
use super::secret::Found;
use super::text::{Quote, Text, contains, contains_any, is_any, starts_with_any};
use super::words::Words;
use super::{Kind, harmless, sensitive};
use crate::prefix;

/// The fields by which an error or a log's record is known, and those that stand beside them.
#[rustfmt::skip]
pub(super) const ERROR_FIELDS: &[&str] = &[
    "error", "errors", "error_description", "error_code", "errorCode", "errorMessage", "errorSummary", "message",
    "msg", "log", "__type", "@type", "odata.error", "detail",
];
#[rustfmt::skip]
const BESIDE: &[&str] = &[
    "apiVersion", "code", "correlation_id", "details", "documentation_url", "domain", "error_codes", "error_uri",
    "errorCauses", "errorId", "errorLink", "id", "kind", "level", "messages", "metadata", "parameters", "path",
    "reason", "request_id", "requestId", "severity", "status", "statusCode", "stream", "success", "time",
    "timestamp", "title", "trace_id", "ts", "type", "warnings", "target", "step", "identity", "method", "fix", "hint",
];

/// Programs whose output is their own, unless the command has one of the second words in it.
const PROGRAMS: &[&str] = &[
    "aws ", "az ", "gcloud ", "kubectl ", "curl ", "docker ", "gh ",
];
#[rustfmt::skip]
const UNLESS: &[&str] = &[
    "jq", "tfstate", "plan", "secret", "parameter", "vault", "cred", "key", "config", "setting", "state",
    "terraform", "tofu", " s3 ",
];

/// One of these is in the head of nearly every HTTP message.
const HEADERS: &[&str] = &[
    "http/",
    "content-",
    "date: ",
    "accept",
    "user-agent: ",
    "cache-control: ",
    "x-",
];

pub(super) struct Slice {
    pub(super) found: Found,
    pub(super) end: usize,
    /// It does not close, or its line goes on, so more of it may follow.
    pub(super) is_broken: bool,
}

/// Where the JSON is on a line such as `vars: {…}` or `aws_vpc.main {…}`, whose text starts at `first`.
pub(super) fn past_label(text: &Text, first: usize) -> usize {
    const LONGEST: usize = 200;
    /// What programs call the JSON of a request or a reply.
    const BODIES: &[&str] = &[
        "body", "claims", "details", "error", "headers", "message", "payload", "request",
        "response",
    ];
    let start = text.eat_any(first, &["+ echo '", "+ "]).unwrap_or(first);
    let is_in_label = |&at: &usize| {
        text.get(at)
            .is_some_and(|byte| byte > b' ' && !b"{='".contains(&byte))
    };
    let end = (start..start + LONGEST)
        .find(|at| !is_in_label(at))
        .unwrap_or(start);
    let json = text.eat_any(end, &["='", "=", " ", "\t"]).unwrap_or(end);
    let is_label = json > end
        && text
            .get(start)
            .is_some_and(|byte| byte.is_ascii_alphabetic())
        || start > first && end == start;
    let is_json = text.eat_any(json, &["{\"", "[{\""]).is_some();
    let is_body = || {
        Words::of(&text[start..end])
            .iter()
            .any(|word| is_any(word, BODIES))
    };
    if is_label && is_json && !is_body() {
        json
    } else {
        first
    }
}

/// The document that opens at `first`, on the line at `line`. A lone string or number counts where a
/// document `is_expected`, or where it `follows` one.
pub(super) fn find(
    text: &Text,
    line: usize,
    first: usize,
    is_expected: bool,
    follows: bool,
) -> Option<Slice> {
    let above = || lines_above(text, line).next().unwrap_or_default();
    let may_open = match text.get(first)? {
        b'{' | b'[' => true,
        b'"' => is_expected || follows || contains(above(), "jq "),
        b'0'..=b'9' | b't' | b'f' | b'n' => follows,
        _ => false,
    };
    if !may_open {
        return None;
    }
    // Python prints a document with other quotes.
    let is_python = text.eat_any(first, &["{'", "[{'"]).is_some();
    let mark = if is_python { b'\'' } else { b'"' };
    let mut parser = Parser::new(text, first, Quote { mark, escapes: 0 });
    let root = parser.value(0);
    let (end, is_broken) = (parser.at, parser.stopped);
    let is_json = match &root {
        Node::Object(..) => {
            !root.members().is_empty() || is_broken && text.eat(first, "{\"").is_some()
        }
        // Such as `[1/3] Building` and `[2026-01-01 10:00]`.
        Node::Array(items) if is_broken => matches!(
            items.first(),
            Some(Node::Object(..) | Node::String(_) | Node::Array(_))
        ),
        _ => text.is_line_end(text.skip_blanks(end)) && !is_broken,
    };
    if !is_json || text.will_run_again() || is_continued(text, line) && !is_expected {
        return None;
    }
    let ends_its_line = text.is_line_end(text.skip_blanks(end));
    let is_other = (ends_its_line || !is_expected || text.eat(end, " {").is_some())
        && !sensitive::is_terraforms_root(text, &root)
        && (is_foreign(text, &root) || has_another_source(text, line));
    let mut found = Found::default();
    if !is_other {
        found.document = Some(first..end);
        found.secrets = sensitive::secrets_in(text, &root, is_broken);
        let words: HashSet<_> = error_fields(text, &root).collect();
        found
            .secrets
            .retain(|secret| secret.kind != Kind::Unmarked || !words.contains(&secret.range));
    }
    Some(Slice {
        found,
        end,
        is_broken: (is_broken || !ends_its_line) && !is_other && !is_all_error(text, &root),
    })
}

/// The lines before the one at `line` that are not blank, nearest first.
pub(super) fn lines_above<'a>(text: &Text<'a>, line: usize) -> impl Iterator<Item = &'a [u8]> {
    let lines = text.before(line).rsplit(|&byte| byte == b'\n');
    let lines = lines.map(|line| line[prefix::length_before_json(line)..].trim_ascii());
    lines.filter(|line| !line.is_empty())
}

/// Whether the line at `line` is inside JSON that began earlier.
pub(super) fn is_continued(text: &Text, line: usize) -> bool {
    let above = lines_above(text, line).next().unwrap_or_default();
    match above.strip_suffix(b"\x1B[0m").unwrap_or(above) {
        [.., b'{' | b'[' | b'('] => true,
        [.., last, b','] => !last.is_ascii_alphabetic() || above.contains(&b'"'),
        // GitHub Actions masks every brace once a secret has had one on a line of its own.
        _ => above.ends_with(b"***") && contains(text.before(line), "rror"),
    }
}

/// Whether each of its objects has fields that only a log or an API puts together.
fn is_foreign(text: &Text, root: &Node) -> bool {
    let is_foreign = |object: &Node| {
        let has = |node: &Node, name| !node.get(text, name).source(text).is_empty();
        let (error, level) = (
            object.get(text, "error"),
            has(object, "level") || has(object, "severity"),
        );
        ["@message", "@type", "error_description"]
            .into_iter()
            .any(|name| has(object, name))
            || level
                && ["msg", "message", "time"]
                    .into_iter()
                    .any(|name| has(object, name))
            || has(error, "message") && (has(error, "code") || has(error, "status"))
            || has(object.get(text, "metadata"), "resourceVersion")
            || object.get(text, "kind").source(text) == b"Status"
            || harmless::is_policy(text, object)
    };
    is_foreign(root) || !root.items().is_empty() && root.items().iter().all(is_foreign)
}

fn has_error_field(text: &Text, object: &Node) -> bool {
    let mut members = object.entries(text);
    members.any(|(name, _)| is_any(name, ERROR_FIELDS) || name == b"step")
}

/// Whether an object has an error's fields and no others, as far as it could be read.
fn is_all_error(text: &Text, root: &Node) -> bool {
    let mut names = root.entries(text).map(|(name, _)| name);
    has_error_field(text, root)
        && names.all(|name| is_any(name, ERROR_FIELDS) || is_any(name, BESIDE))
}

/// The values that say what went wrong, in a document that may be an error or a slice.
fn error_fields(text: &Text, root: &Node) -> impl Iterator<Item = Range<usize>> {
    let mut leaves = Vec::new();
    for object in root.items().iter().chain([root]) {
        let is_refusal = matches!(object.get(text, "status").source(text), [b'4' | b'5', _, _]);
        let is_error = is_refusal || has_error_field(text, object);
        for (name, value) in object.entries(text).filter(|_| is_error) {
            let is_list =
                name.starts_with(b"error") && matches!(value.get(text, "value"), Node::Null);
            if is_list
                || value.members().is_empty()
                    && (is_any(name, ERROR_FIELDS) || is_any(name, BESIDE))
            {
                value.leaves(Kind::Unmarked, &mut leaves);
            }
        }
    }
    leaves.into_iter().map(|leaf| leaf.range)
}

/// Whether the lines above show it to be an HTTP body, a file's content or another program's output.
fn has_another_source(text: &Text, line: usize) -> bool {
    let above = lines_above(text, line).next().unwrap_or_default();
    let prompt = memchr::memmem::find(above, b"$ ").map_or(0, |prompt| prompt + 2);
    let command = above.strip_prefix(b"+ ").unwrap_or(&above[prompt..]);
    let is_output = starts_with_any(command, PROGRAMS) && !contains_any(above, UNLESS);
    let is_content =
        contains(above, "<<") || matches!(above, [.., b':', b' ', b'|'] | [.., b'|', b'-']);
    let is_header = |line: &[u8]| {
        let line = line
            .strip_prefix(b"< ")
            .unwrap_or(line)
            .to_ascii_lowercase();
        starts_with_any(&line, HEADERS) || contains(&line, " http/")
    };
    // The size of a chunk may stand between the headers and the body.
    let head = lines_above(text, line).skip_while(|line| line.len() <= 6);
    let mut head = head.take_while(|line| contains(line, ": ") || contains(line, "HTTP/"));
    is_output || is_content || head.any(is_header)
}
