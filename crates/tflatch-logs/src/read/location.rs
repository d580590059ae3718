//! The `with ADDRESS, on FILE line N` part of a diagnostic.

use super::{Diagnostic, Location, Origin, pattern};

/// Fills in the address and location from the text. In an error they then leave the text, with the
/// source snippet, since a user's code may quote any message.
pub(super) fn extract(diagnostic: &mut Diagnostic) {
    let with = pattern!(
        r#"(?:^|[ \n])with (provider\[[^ ,]+|[a-z][a-z0-9_-]*\.(?:\["[^"\n]*"\]|[^ ,\n])+)(?: \([^)\n]*\))?,(?:[ \n]|$)"#
    );
    let on = pattern!(
        r#"(?x)
        (?:(?:^|\n)on\ ([^\n]+?\.(?:tf|tofu|json|hcl))|\ on\ ([^\ \n]+\.(?:tf|tofu|json|hcl)))
        \ line\ ([0-9]+) (?:,\ in\ ([a-z]+(?:\ "[^"\n]*")*)[^:\n]*)? :?
        (?: (?:\n+[0-9]+:[^\n]*)+ (?:\n+├─* (?:\n+[^\ \n]+\.[^\ \n]+\ (?:is|has)\ [^\n]*)*)?
          | \ +[0-9]+:\ +[a-z]+(?:\ "[^"\n]*")+\ \{ )?"#
    );
    let mut text = diagnostic.text.clone();
    let mut block = None;
    if let Some(found) = on.captures(&diagnostic.text) {
        let file = found
            .get(1)
            .or(found.get(2))
            .map(|file| file.as_str().replace('\\', "/"));
        diagnostic.location = file
            .zip(found[3].parse().ok())
            .map(|(file, line)| Location { file, line });
        block = found
            .get(4)
            .and_then(|block| address_of_block(block.as_str()));
        text.replace_range(found.get_match().range(), "\n");
    }
    if let Some(found) = with.captures(&text) {
        diagnostic.address = Some(found[1].into());
        let range = found.get_match().range();
        text.replace_range(range, "\n");
    }
    diagnostic.address = diagnostic.address.take().or(block);
    if matches!(diagnostic.origin, Origin::Error | Origin::Warning) {
        diagnostic.text = text.trim().into();
        diagnostic.lines.clear();
    }
}

/// The address within its module of a block such as `resource "a" "b"`. Before 0.15 an error gave
/// no other.
pub(super) fn address_of_block(header: &str) -> Option<String> {
    match header
        .split(' ')
        .map(|word| word.trim_matches('"'))
        .collect::<Vec<_>>()[..]
    {
        [mode @ ("data" | "ephemeral"), kind, name] => Some(format!("{mode}.{kind}.{name}")),
        ["resource", kind, name] | [kind @ ("provider" | "module"), name] => {
            Some(format!("{kind}.{name}"))
        }
        _ => None,
    }
}
