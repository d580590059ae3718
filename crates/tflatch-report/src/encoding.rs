//! Text files as editors and shells save them.

/// How a text file was stored, so that an edited copy can be stored the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8 with no byte order mark.
    #[default]
    Utf8,
    /// UTF-8 behind a byte order mark.
    Utf8Bom,
    /// Little-endian UTF-16 behind a byte order mark, which PowerShell's `>` writes.
    Utf16Le,
    /// Big-endian UTF-16 behind a byte order mark.
    Utf16Be,
}

/// The bytes are neither UTF-8 nor marked UTF-16.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not valid UTF-8; save the file as UTF-8")]
pub struct NotText {
    /// The first line that does not decode, from 1.
    pub line: usize,
}

/// Decodes a whole file and drops its byte order mark. Line ends are left as they are.
pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Encoding), NotText> {
    let encoding = Encoding::of(&bytes);
    bytes.drain(..encoding.mark().len());
    let wide = match encoding {
        Encoding::Utf16Le => encoding_rs::UTF_16LE,
        Encoding::Utf16Be => encoding_rs::UTF_16BE,
        Encoding::Utf8 | Encoding::Utf8Bom => {
            return match String::from_utf8(bytes) {
                Ok(text) => Ok((text, encoding)),
                Err(error) => {
                    let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                    let line = valid.split(|&byte| byte == b'\n').count();
                    Err(NotText { line })
                }
            };
        }
    };
    let (text, malformed) = wide.decode_without_bom_handling(&bytes);
    if malformed {
        let valid = text.split(char::REPLACEMENT_CHARACTER).next();
        let line = valid.unwrap_or_default().split('\n').count();
        return Err(NotText { line });
    }
    Ok((text.into_owned(), encoding))
}

impl Encoding {
    /// The encoding that a file's first bytes announce.
    pub fn of(start: &[u8]) -> Self {
        [Self::Utf8Bom, Self::Utf16Le, Self::Utf16Be]
            .into_iter()
            .find(|encoding| start.starts_with(encoding.mark()))
            .unwrap_or_default()
    }

    /// The byte order mark, which is empty for plain UTF-8.
    pub fn mark(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8Bom => b"\xEF\xBB\xBF",
            Self::Utf16Le => b"\xFF\xFE",
            Self::Utf16Be => b"\xFE\xFF",
        }
    }

    /// The inverse of [`decode`].
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark().to_vec();
        match self {
            Self::Utf8 | Self::Utf8Bom => bytes.extend(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_survives_a_round_trip() {
        use Encoding::{Utf8, Utf8Bom, Utf16Be, Utf16Le};
        let text = "name = \"Zürich 🔑\"\r\n";
        for encoding in [Utf8, Utf8Bom, Utf16Le, Utf16Be] {
            assert_eq!(decode(encoding.encode(text)), Ok((text.into(), encoding)));
        }
    }

    #[test]
    fn a_bad_byte_is_reported_with_its_line() {
        assert_eq!(decode(b"a\nb\n\xFCc".to_vec()), Err(NotText { line: 3 }));
    }
}
