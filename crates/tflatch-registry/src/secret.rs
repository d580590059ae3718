//! Random ids, and what is signed or hashed with the secret that all replicas share.

use std::time::Duration;

use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, hmac};

use crate::clock::now;

/// How every key that the registry makes begins, so that a scanner can find a leaked one.
pub(crate) const KEY_PREFIX: &str = "tflr_";

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}

/// `length` random bytes, in hexadecimal.
pub(crate) fn random(length: usize) -> String {
    let mut bytes = vec![0; length];
    SystemRandom::new()
        .fill(&mut bytes)
        .expect("the system has randomness");
    hex::encode(bytes)
}

/// A version 4 UUID, which is what Terralist's ids are.
pub(crate) fn uuid() -> String {
    let bytes = ring::rand::generate(&SystemRandom::new()).expect("the system has randomness");
    (uuid::Builder::from_random_bytes(bytes.expose()).into_uuid()).to_string()
}

pub(crate) fn new_key() -> String {
    format!("{KEY_PREFIX}{}", random(24))
}

/// A key without the prefix that Terralist wants in a bearer token.
pub(crate) fn bare_key(token: &str) -> &str {
    token.trim().trim_start_matches("x-api-key:").trim()
}

/// Signs and verifies tokens. The purpose is signed too, so a token is valid for only one.
pub(crate) struct Seal(hmac::Key);

pub(crate) enum Broken {
    Forged,
    Expired,
}

impl Seal {
    pub(crate) fn new(secret: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()))
    }

    /// All that is stored of a key. A slow hash would add nothing to 192 random bits.
    pub(crate) fn hash_key(&self, key: &str) -> String {
        self.tag(&["key", key])
    }

    /// A token that is valid for `subject` until `life` has passed.
    pub(crate) fn token(&self, purpose: &str, subject: &str, life: Duration) -> String {
        let end = now().saturating_add_unsigned(life.as_secs()).to_string();
        format!("{end}.{}", self.tag(&[purpose, &end, subject]))
    }

    pub(crate) fn check(&self, purpose: &str, subject: &str, token: &str) -> Result<(), Broken> {
        let (end, given) = token.split_once('.').ok_or(Broken::Forged)?;
        // Comparing hashes of the tags leaks nothing through timing.
        if self.tag(&[given]) != self.tag(&[&self.tag(&[purpose, end, subject])]) {
            return Err(Broken::Forged);
        }
        let is_current = end.parse().is_ok_and(|end: i64| now() <= end);
        is_current.then_some(()).ok_or(Broken::Expired)
    }

    fn tag(&self, parts: &[&str]) -> String {
        let mut context = hmac::Context::with_key(&self.0);
        for part in parts {
            context.update(part.as_bytes());
            context.update(&[0]);
        }
        hex::encode(context.sign())
    }
}
