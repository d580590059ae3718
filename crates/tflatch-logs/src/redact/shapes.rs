//! Credentials that say what they are, wherever they stand.

use std::ops::Range;
use std::sync::LazyLock;

use tflatch_claims::EKS_PREFIX;

use super::Kind::{
    self, ApiKey, AwsAccessKeyId, AwsSecretKey, AwsSessionToken, ClientSecret, EksToken, GitToken,
    Jwt, OAuthToken, PrivateKey, RegistryToken, Token, VaultToken,
};
use super::encoded::decode;
use super::secret::Secret;
use super::text::{Text, contains, is_base64, is_name_byte};
use crate::needles::Needles;

/// A family of credentials: a fixed mark, then a run of its alphabet.
pub(super) struct Shape {
    pub(super) marks: &'static [&'static str],
    kind: Kind,
    alphabet: fn(u8) -> bool,
    /// The length of the run after the mark.
    tail: Range<usize>,
    start: Start,
}

enum Start {
    AtMark,
    /// At a mark that is short enough to occur inside other text, so it must begin a word.
    AtWord,
    /// After the mark's first byte, which is the punctuation before the credential.
    InMark,
    /// Up to this many bytes before the mark.
    Before(usize),
}

const fn shape(kind: Kind, shortest: usize, marks: &'static [&'static str]) -> Shape {
    Shape {
        marks,
        kind,
        alphabet: is_name_byte,
        tail: shortest..usize::MAX,
        start: Start::AtMark,
    }
}

#[rustfmt::skip]
pub(super) const SHAPES: &[Shape] = &[
    shape(EksToken, 16, &[EKS_PREFIX]),
    shape(Jwt, 16, &["eyJ", "eyAi", "ewog"]),
    shape(VaultToken, 20, &["hvs.", "hvb.", "hvr."]),
    shape(OAuthToken, 16, &["ya29."]),
    shape(ClientSecret, 16, &["GOCSPX-"]),
    shape(GitToken, 16, &[
        "ghp_", "gho_", "ghu_", "ghs_", "ghr_",  "glpat-", "gldt-", "glrt-", "glcbt-",
        "glptt-", "gloas-", "glft-", "glsoat-", "glimt-", "glagent-", "GR1348941",
    ]),
    shape(RegistryToken, 20, &["dckr_pat_", "dckr_oat_", "pypi-AgE", "cmVmdGtu", "tflr_"]),
    shape(Token, 20, &[
        "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-", "dop_v1_", "doo_v1_", "glsa_", "glc_",
        "sha256~", "tskey-",
    ]),
    shape(ApiKey, 20, &["sk_live_", "rk_live_", "sk-proj-", "sk-ant-"]),
    shape(Token, 60, &["gAAAAA"]),
    shape(PrivateKey, 40, &["AGE-SECRET-KEY-"]),
    Shape { start: Start::AtWord, ..shape(OAuthToken, 30, &["1//0"]) },
    Shape { start: Start::AtWord, ..shape(GitToken, 24, &["ATBB", "ATATT3", "ATCTT3"]) },
    Shape { start: Start::AtWord, tail: 35..36, ..shape(ApiKey, 0, &["AIza"]) },
    Shape { start: Start::AtWord, tail: 66..67, ..shape(ApiKey, 0, &["SG."]) },
    Shape { start: Start::AtWord, alphabet: is_alphanumeric, ..shape(RegistryToken, 36, &["npm_", "AKCp"]) },
    Shape { start: Start::Before(5), ..shape(GitToken, 16, &["b_pat_1"]) },
    Shape { start: Start::Before(14), ..shape(RegistryToken, 20, &[".atlasv1."]) },
    Shape { start: Start::Before(4), alphabet: is_entra, ..shape(ClientSecret, 30, &["7Q~", "8Q~"]) },
    Shape { start: Start::Before(52), alphabet: is_alphanumeric, ..shape(ApiKey, 20, &["JQQJ99"]) },
    Shape { alphabet: is_path, ..shape(Kind::Secret, 30, &["hooks.slack.com/services/"]) },
    Shape {
        alphabet: is_escaped_base64,
        ..shape(AwsSessionToken, 40, &["IQoJb3JpZ2lu", "AgoJb3JpZ2lu", "FwoGZXIvYXdz", "FQoGZXIvYXdz", "FQoDYXdz"])
    },
    Shape {
        start: Start::AtWord, alphabet: is_alphanumeric, tail: 16..17,
        ..shape(AwsAccessKeyId, 0, &["AKIA", "ASIA", "ABIA", "ACCA"])
    },
    // The hash of a password, in `shadow`, `htpasswd` or LDAP.
    Shape {
        alphabet: is_crypt,
        ..shape(Kind::Password, 20, &[
            "$1$", "$5$", "$6$", "$8$", "$9$", "$y$", "$2a$", "$2b$", "$2y$", "$apr1$", "$argon2", "$pbkdf2", "{SSHA}",
            "SCRAM-SHA-256$",
        ])
    },
    // Vault before 1.10.
    Shape {
        start: Start::InMark, alphabet: is_alphanumeric, tail: 24..25,
        ..shape(VaultToken, 0, &[" s.", "\"s.", "'s.", "=s.", ":s.", "[s.", "\ns.", "\ts."])
    },
];

/// The marks alone, each with the number of its shape.
pub(super) static MARKS: LazyLock<Needles<usize>> = LazyLock::new(|| {
    let shapes = SHAPES.iter().enumerate();
    let marks = |(index, shape): (usize, &Shape)| {
        let marks: &[&str] = shape.marks;
        marks.iter().map(move |mark| (*mark, index))
    };
    Needles::new(shapes.flat_map(marks))
});

impl Shape {
    /// The credential whose mark matched at `mark` without regard to case.
    pub(super) fn find(&self, text: &Text, mark: Range<usize>) -> Option<Secret> {
        self.marks
            .iter()
            .find(|known| *known.as_bytes() == text[mark.clone()])?;
        let start = match self.start {
            Start::AtMark => mark.start,
            Start::AtWord => Some(mark.start).filter(|&at| text.starts_a_word(at))?,
            Start::InMark => mark.start + 1,
            Start::Before(most) => {
                let word = text.past_escape(text.run_back(mark.start, self.alphabet));
                word.clamp(mark.start.saturating_sub(most), mark.start)
            }
        };
        // A mark may begin with the letter of an escape, which has to stay whole.
        let start = text.past_escape(start).min(mark.end);
        let end = text.run(mark.end, self.alphabet);
        let end = text.run_back(end, |byte| byte == b'.').max(mark.end);
        let tail = &text[mark.end..end];
        let is_random = tail
            .iter()
            .any(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase());
        let fits =
            self.tail.contains(&tail.len()) && (self.kind != Jwt || is_jwt(&text[start..end]));
        (fits && is_random).then(|| Secret::new(self.kind, start..end))
    }
}

/// The secret key that follows a key id with no name, as in a CSV file or a Go struct.
pub(super) fn aws_secret_after(text: &Text, key_id: &Secret) -> Option<Secret> {
    let key_id_end = (key_id.kind == AwsAccessKeyId).then_some(key_id.range.end)?;
    let start = text.run(key_id_end, |byte| b" \t,:\"'".contains(&byte));
    let end = text.run(start, |byte| {
        byte.is_ascii_alphanumeric() || b"+/".contains(&byte)
    });
    (start > key_id_end && end - start == 40).then(|| Secret::new(AwsSecretKey, start..end))
}

/// The kind of a value that is, as a whole, of a known shape.
pub(super) fn kind_of(value: &[u8]) -> Option<Kind> {
    let mark = MARKS.find(value, 0, 1)?;
    Some(SHAPES[mark.tag].find(&Text::new(value), 0..mark.end)?.kind)
}

fn is_jwt(token: &[u8]) -> bool {
    let mut parts = token.split(|&byte| byte == b'.');
    let header = parts.next().unwrap_or_default();
    parts.next().is_some() && (header.starts_with(b"eyJ") || contains(&decode(header), "alg"))
}

fn is_alphanumeric(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
}

fn is_entra(byte: u8) -> bool {
    is_name_byte(byte) || byte == b'~'
}

fn is_crypt(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"./+$=".contains(&byte)
}

fn is_path(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'/'
}

fn is_escaped_base64(byte: u8) -> bool {
    is_base64(byte) || matches!(byte, b'=' | b'%')
}
