//! The ways in which a known secret may turn up again.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::text::unescape;
use super::value::{is_location, looks_random};
use super::{Kind, encoded};

/// A secret as it is, decoded, in a URL and in base64, where that is safe to search for.
pub(super) fn spellings(kind: Kind, value: &[u8]) -> Vec<Vec<u8>> {
    let plain = unescape(value);
    let mut spellings = vec![value.to_vec()];
    if matches!(kind, Kind::KubernetesSecret | Kind::BasicAuth) {
        let decoded = encoded::decode(&plain);
        spellings.extend(
            decoded
                .splitn(2, |&byte| byte == b':')
                .last()
                .map(<[u8]>::to_vec),
        );
    }
    if is_distinctive(&plain) {
        let percent = |&byte: &u8| {
            if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) {
                vec![byte]
            } else {
                format!("%{byte:02X}").into_bytes()
            }
        };
        spellings.extend([
            plain.iter().flat_map(percent).collect(),
            STANDARD_NO_PAD.encode(&plain).into_bytes(),
            plain,
        ]);
    }
    spellings.retain(|spelling| is_distinctive(spelling));
    spellings
}

/// Whether a value is unlikely to occur by chance, and can be cut out of any text without harm.
fn is_distinctive(value: &[u8]) -> bool {
    let is_one_word = value
        .iter()
        .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(byte));
    is_one_word
        && !is_location(value)
        && (value.len() >= 10 && looks_random(value)
            || value.len() >= 16 && !value.iter().all(u8::is_ascii_digit))
}
