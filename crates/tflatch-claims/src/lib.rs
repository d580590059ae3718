//! What a token says of itself. No signature is checked: this describes a token, and trusts nothing.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// What every EKS token starts with. The rest is a presigned URL in base64.
pub const EKS_PREFIX: &str = "k8s-aws-v1.";
/// A cluster accepts a token for this long after its date, whatever `X-Amz-Expires` says.
pub const EKS_LIFETIME: SignedDuration = SignedDuration::from_mins(15);

/// The payload of a JWT.
pub struct Claims(Value);

impl Claims {
    /// Those of `token`, if it is a JWT.
    pub fn of(token: &str) -> Option<Self> {
        serde_json::from_slice(&payload(token)?).ok().map(Self)
    }

    /// A claim that is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    /// The `exp` claim. Some issuers write it as a string, or with a fraction.
    pub fn expiry(&self) -> Option<Timestamp> {
        let claim = &self.0["exp"];
        let seconds = claim.as_f64().or_else(|| claim.as_str()?.parse().ok())?;
        let since_epoch = SignedDuration::try_from_secs_f64(seconds.trunc()).ok()?;
        Timestamp::from_duration(since_epoch).ok()
    }
}

/// When a JWT or an EKS token stops working.
pub fn expiry(token: &str) -> Option<Timestamp> {
    if !token.starts_with(EKS_PREFIX) {
        return Claims::of(token)?.expiry();
    }
    let url = String::from_utf8(payload(token)?).ok()?;
    let mut pairs = url.split(['?', '&']);
    let date = pairs.find_map(|pair| pair.strip_prefix("X-Amz-Date="))?;
    let date: DateTime = date.trim_end_matches('Z').parse().ok()?;
    let signed = Offset::UTC.to_timestamp(date).ok()?;
    signed.checked_add(EKS_LIFETIME).ok()
}

/// How long a token has left, or has been over, in the largest unit that it has two of.
pub fn roughly(duration: SignedDuration) -> String {
    let seconds = duration.as_secs().unsigned_abs();
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let fits = |(length, _): &(u64, _)| seconds >= 2 * length;
    match units.into_iter().find(fits).unwrap_or((1, "second")) {
        (_, unit) if seconds == 1 => format!("1 {unit}"),
        (length, unit) => format!("{} {unit}s", seconds / length),
    }
}

/// The part after the first dot, padded or not, in either alphabet.
fn payload(token: &str) -> Option<Vec<u8>> {
    let part = token.split('.').nth(1)?.trim_end_matches('=');
    let part = part.replace('+', "-").replace('/', "_");
    BASE64_URL_SAFE_NO_PAD.decode(part).ok()
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;

    use super::*;

    #[test]
    fn an_expiry_is_read_however_it_is_written() {
        let url = "https://sts.amazonaws.com/?X-Amz-Expires=60&X-Amz-Date=20260101T094500Z&a=b";
        for (start, content) in [
            ("header.", r#"{"exp":1767261600,"sub":"???"}"#),
            ("header.", r#"{"exp":"1767261600"}"#),
            ("header.", r#"{"exp":1767261600.5}"#),
            (EKS_PREFIX, url),
        ] {
            for alphabet in [BASE64_URL_SAFE_NO_PAD, BASE64_STANDARD] {
                let token = format!("{start}{}", alphabet.encode(content));
                let expected = "2026-01-01T10:00:00Z".parse().ok();
                assert_eq!(expiry(&token), expected, "{content}");
            }
        }
    }

    #[test]
    fn a_length_of_time_is_rounded_down_and_has_no_sign() {
        let words = [1, -119, 3_600, 7_200, 259_199]
            .map(|seconds| roughly(SignedDuration::from_secs(seconds)));
        assert_eq!(
            words,
            ["1 second", "119 seconds", "60 minutes", "2 hours", "2 days"]
        );
    }

    #[test]
    fn other_text_has_none() {
        let jwt = |claims| format!("a.{}.b", BASE64_URL_SAFE_NO_PAD.encode(claims));
        let odd = ["{}", "[1]", r#"{"exp":1.5e300}"#].map(jwt);
        for token in odd
            .iter()
            .map(String::as_str)
            .chain(["", "a.!", EKS_PREFIX])
        {
            assert_eq!(expiry(token), None, "{token}");
        }
    }
}
