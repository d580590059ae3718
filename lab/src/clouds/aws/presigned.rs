//! An EKS token: a SigV4-presigned `GetCallerIdentity` that also signs the cluster's name.
//!
//! Written apart from tflatch's own signer, so that the two cannot share a mistake.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use ring::{digest, hmac};

use crate::support::hex;

pub(crate) const TOKEN_PREFIX: &str = "k8s-aws-v1.";

pub(super) struct Presigned {
    pub(super) key_id: String,
    pub(super) signed: Timestamp,
    host: String,
    /// `DATE/REGION/sts/aws4_request`.
    scope: String,
    signature: String,
    /// Every parameter but the signature, decoded.
    query: BTreeMap<String, String>,
}

impl Presigned {
    pub(super) fn parse(token: &str) -> Option<Self> {
        let url = BASE64_URL_SAFE_NO_PAD
            .decode(token.strip_prefix(TOKEN_PREFIX)?)
            .ok()?;
        let (host, query) = str::from_utf8(&url)
            .ok()?
            .strip_prefix("https://")?
            .split_once("/?")?;
        let mut query: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect();
        let signature = query.remove("X-Amz-Signature")?;
        let (key_id, scope) = query.get("X-Amz-Credential")?.split_once('/')?;
        let date = DateTime::strptime("%Y%m%dT%H%M%SZ", query.get("X-Amz-Date")?).ok()?;
        let expected = host.starts_with("sts.")
            && query.get("Action")? == "GetCallerIdentity"
            && query.get("X-Amz-SignedHeaders")? == "host;x-k8s-aws-id"
            && query.get("X-Amz-Expires")?.parse::<u32>().ok()? <= 900;
        expected.then_some(Self {
            key_id: key_id.to_owned(),
            signed: TimeZone::UTC.to_timestamp(date).ok()?,
            host: host.to_owned(),
            scope: scope.to_owned(),
            signature,
            query,
        })
    }

    pub(super) fn session_token(&self) -> Option<&str> {
        self.query.get("X-Amz-Security-Token").map(String::as_str)
    }

    /// Whether the holder of `secret` signed this for `cluster`.
    pub(super) fn is_signed(&self, secret: &str, cluster: &str) -> bool {
        let query: Vec<_> = self
            .query
            .iter()
            .map(|(name, value)| format!("{name}={}", escape(value)))
            .collect();
        let request = format!(
            "GET\n/\n{}\nhost:{}\nx-k8s-aws-id:{cluster}\n\nhost;x-k8s-aws-id\n{}",
            query.join("&"),
            self.host,
            sha256(""),
        );
        let date = &self.query["X-Amz-Date"];
        let text = format!(
            "AWS4-HMAC-SHA256\n{date}\n{}\n{}",
            self.scope,
            sha256(&request)
        );
        let key = self
            .scope
            .split('/')
            .fold(format!("AWS4{secret}").into_bytes(), |key, part| {
                mac(&key, part)
            });
        hex(mac(&key, &text)) == self.signature
    }
}

fn sha256(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()))
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes())
        .as_ref()
        .to_vec()
}

/// SigV4's percent-encoding, which differs from a form's in three characters.
fn escape(value: &str) -> String {
    let form: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    form.replace('+', "%20")
        .replace('*', "%2A")
        .replace("%7E", "~")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Signed by botocore for the cluster `demo`, with a made-up key.
    fn signed_by_botocore() -> Presigned {
        let url = "https://sts.eu-west-1.amazonaws.com/?Action=GetCallerIdentity&Version=2011-06-15\
            &X-Amz-Algorithm=AWS4-HMAC-SHA256\
            &X-Amz-Credential=AKIDFAKEFAKEFAKE%2F20240102%2Feu-west-1%2Fsts%2Faws4_request\
            &X-Amz-Date=20240102T030405Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
            &X-Amz-Signature=2c9bb32f9606b42cbf8f72210460f5905b9b5d2f743c13a870af5d8c0f08a874";
        Presigned::parse(&format!(
            "{TOKEN_PREFIX}{}",
            BASE64_URL_SAFE_NO_PAD.encode(url)
        ))
        .unwrap()
    }

    #[test]
    fn a_signature_holds_for_one_secret_and_one_cluster() {
        let token = signed_by_botocore();
        assert!(token.is_signed("fake-secret-not-a-real-key", "demo"));
        assert!(!token.is_signed("fake-secret-not-a-real-key", "other"));
        assert!(!token.is_signed("another-secret", "demo"));
        assert_eq!(token.signed.to_string(), "2024-01-02T03:04:05Z");
    }
}
