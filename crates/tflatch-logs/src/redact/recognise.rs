//! The redactor's judgements, for a caller that looks for secrets and replaces none.

use super::shapes::{MARKS, SHAPES, aws_secret_after};
use super::text::{Text, is_uuid};
use super::{Kind, randomness};

/// Whether most of a value was made by a random generator.
pub fn looks_random(value: &[u8]) -> bool {
    let pieces = value.split(|byte| !byte.is_ascii_alphanumeric());
    let in_pieces = pieces.filter(|piece| randomness::is_random(piece));
    let in_stretches = randomness::random_stretches(value).into_iter();
    let length = usize::max(
        in_pieces.map(<[u8]>::len).sum(),
        in_stretches.map(|it| it.len()).sum(),
    );
    2 * length > value.len()
        || randomness::is_generated_password(value)
        || randomness::is_in_groups(value)
        || (value.last_chunk::<36>()).is_some_and(|last| is_uuid(last))
}

/// Each word of a text that has the shape of some issuer's credential.
pub fn shaped_credentials(text: &[u8]) -> Vec<(Kind, Vec<u8>)> {
    // Some marks include the line break before them.
    let bytes = [b"\n", text].concat();
    let (text, mut found, mut at) = (Text::new(&bytes), Vec::new(), 0);
    while let Some(mark) = MARKS.find(&bytes, at, bytes.len()) {
        at = mark.start + 1;
        let Some(secret) = SHAPES[mark.tag].find(&text, mark.start..mark.end) else {
            continue;
        };
        at = at.max(secret.range.end);
        if text.starts_a_word(secret.range.start) {
            let pair = aws_secret_after(&text, &secret);
            let both = [secret].into_iter().chain(pair);
            found.extend(both.map(|it| (it.kind, bytes[it.range].to_vec())));
        }
    }
    found
}
