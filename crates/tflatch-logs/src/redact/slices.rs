//! A plan's `variables` or a state's `outputs`, cut out of their document as `jq` does it.
//!
//! Both map names to objects that start with `value`. An output keeps its mark, after its value.
//! A variable's mark was elsewhere in the plan, so any of them may be sensitive.

use super::field::Field;
use super::json::{Node, Parser};
use super::secret::Secret;
use super::sensitive::secrets_in;
use super::text::{Text, is_any};

/// The secrets of the slice whose first `value` is this field.
pub(super) fn find(text: &Text, field: &Field) -> Option<Vec<Secret>> {
    let quote = field.quote.filter(|quote| quote.escapes == 0)?;
    let mut parser = Parser::new(text, opening(text, field)?, quote);
    let root = parser.value(0);
    let has_only = |names: &[&str]| {
        let mut fields = root.children().flat_map(Node::members);
        fields.all(|(name, _)| is_any(&text[name.clone()], names))
    };
    let has_all_marks = !has_only(&["value"]) && !parser.has_stopped();
    // A last member that was cut off may have lost its fields.
    let members = root.members();
    let whole = &members[..members.len().saturating_sub(parser.has_stopped().into())];
    let is_slice = has_only(&["value", "type", "sensitive"])
        && whole.iter().all(|(_, member)| !member.members().is_empty());
    is_slice.then(|| secrets_in(text, &root, has_all_marks))
}

/// Where the `{"NAME": {` before the field is, if it starts a line.
fn opening(text: &Text, field: &Field) -> Option<usize> {
    let before = text.before(field.name.start);
    let after_name = b"\"{:\"".iter().try_fold(before, |rest, mark| {
        rest.trim_ascii_end().strip_suffix(&[*mark])
    })?;
    let name = memchr::memrchr(b'"', after_name)?;
    let lead = after_name[..name].trim_ascii_end().strip_suffix(b"{")?;
    let starts_a_line = matches!(lead, [] | [.., b'\n'] | [0xEF, 0xBB, 0xBF]);
    starts_a_line.then(|| field.name.start - before.len() + lead.len())
}
