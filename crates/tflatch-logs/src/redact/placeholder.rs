//! What stands in for a secret.
//!
//! Placeholders are numbered in order of appearance. Nothing in one is computed from the secret,
//! so it cannot be used to test a guess.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use super::kind::MARK;
use super::text::unescape;
use super::{Kind, Summary, pem, shapes};

/// An account id may be a JSON number, so its stand-in is a number too.
const FIRST_ACCOUNT: u64 = 999_000_000_000;

/// Every signed request has a signature of its own, so the table needs a bound. Later secrets are
/// told apart by their fingerprint, whose key is random and is never shown.
const MOST_NUMBERED: usize = 200_000;

#[derive(Default)]
pub(super) struct Placeholders {
    key: RandomState,
    numbered: HashMap<u64, (Kind, u32)>,
    pub(super) counts: Summary,
}

impl Placeholders {
    pub(super) fn write(
        &mut self,
        out: &mut impl Write,
        kind: Kind,
        value: &[u8],
    ) -> io::Result<()> {
        let escaped = memchr::memchr2(b'\\', b'%', value).is_some();
        let plain = escaped.then(|| unescape(value));
        let value = plain.as_deref().unwrap_or(value);
        let (kind, number) = match pem::body_of(value) {
            Some(body) => self.number(Kind::PrivateKey, &body),
            None => self.number(shapes::kind_of(value).unwrap_or(kind), value),
        };
        if kind == Kind::Account {
            return write!(out, "{}", FIRST_ACCOUNT + number % 1_000_000_000);
        }
        write!(out, "{MARK}-{kind}-{number}")?;
        let token = matches!(kind, Kind::Jwt | Kind::EksToken).then(|| str::from_utf8(value));
        let expiry = token.and_then(|token| tflatch_claims::expiry(token.ok()?));
        expiry.map_or(Ok(()), |time| write!(out, "-expires-{time}"))
    }

    /// A secret keeps the kind it was first seen as.
    fn number(&mut self, kind: Kind, value: &[u8]) -> (Kind, u64) {
        let fingerprint = self.key.hash_one(value);
        let known = self.numbered.get(&fingerprint).copied();
        let kind = known.map_or(kind, |(kind, _)| kind);
        let count = self.counts.entry(kind).or_default();
        count.places += 1;
        if let Some((_, number)) = known {
            return (kind, number.into());
        }
        count.distinct += 1;
        match u32::try_from(count.distinct) {
            Ok(number) if self.numbered.len() < MOST_NUMBERED => {
                self.numbered.insert(fingerprint, (kind, number));
                (kind, count.distinct)
            }
            _ => (kind, fingerprint),
        }
    }
}
