//! A reply, and what a refusal in it means.

use std::ops::Deref;

use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use secrecy::zeroize::Zeroizing;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tflatch_claims::roughly;
use tflatch_http::{Reply, shown_url};

use crate::{Cause, Error, Result};

/// AWS, Google and Entra all allow five minutes.
const TOLERATED_SKEW: SignedDuration = SignedDuration::from_mins(5);
const MESSAGE_LIMIT: usize = 300;

/// Refusals that say more than their status does, most specific first: prefixes of error codes,
/// then phrases. A message repeats names that users chose, so a single word is not enough.
#[rustfmt::skip]
const KNOWN_REFUSALS: &[(Cause, &[&str], &[&str])] = &[
    (Cause::Firewall,
        &["AuthorizationFailure", "ForbiddenByFirewall", "ForbiddenByConnection"],
        &["Client address is not authorized", "Public network access is disabled", "vpcServiceControlsUniqueIdentifier",
          "SECURITY_POLICY_VIOLATED", "AADSTS53003:", "by CIDR restrictions", "through CIDR restrictions"]),
    (Cause::ClockSkew, &["RequestTimeTooSkewed"], &["Signature expired", "Signature not yet current"]),
    (Cause::SignIn, &[], &["reauth related error", "Token has been expired or revoked"]),
    (Cause::Expired,
        &["ExpiredToken", "ExpiredAuthenticationToken"],
        &["AADSTS7000222:", "AADSTS700024:", "token is expired"]),
    (Cause::Unavailable,
        &["Throttling", "RequestLimitExceeded", "IDPCommunicationError", "rateLimitExceeded", "userRateLimitExceeded", "RATE_LIMIT_EXCEEDED"],
        &["per minute' of service"]),
    (Cause::Settings, &["ValidationError", "MalformedPolicyDocument", "RegionDisabled"], &[]),
    (Cause::Rejected,
        &["InvalidClientTokenId", "SignatureDoesNotMatch", "InvalidAccessKeyId", "InvalidIdentityToken", "IDPRejectedClaim",
          "UnrecognizedClient", "InvalidSignature", "AuthenticationFailed", "KeyBasedAuthenticationNotPermitted",
          "invalid_grant", "invalid_client", "unauthorized_client", "invalid_token"],
        &["invalid token", "invalid role or secret"]),
    (Cause::MissingRole, &["AccessDenied", "AuthorizationPermissionMismatch", "AuthorizationFailed", "ForbiddenByRbac"], &[]),
];

/// A server's reply of any status, with its body read.
pub struct Response {
    pub(crate) reply: Reply,
    /// Its body.
    pub body: Zeroizing<String>,
    pub(crate) received: Timestamp,
}

impl Deref for Response {
    type Target = Reply;

    fn deref(&self) -> &Reply {
        &self.reply
    }
}

impl Response {
    /// The refusal in the server's own words, unless the reply is a success.
    pub fn error(&self) -> Option<Error> {
        (!self.status.is_success()).then(|| self.refusal(self.cause()))
    }

    /// The reply, unless it is a refusal.
    pub fn ok(self) -> Result<Self> {
        self.error().map_or(Ok(self), Err)
    }

    /// The body of a successful reply.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        self.error().map_or(Ok(()), Err)?;
        serde_json::from_str(&self.body).map_err(|_| self.unexpected())
    }

    /// The body of a reply of any status, or null if it is not JSON.
    pub fn json_or_null(&self) -> Json {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The string at a JSON pointer in a successful reply.
    pub fn string_at(&self, pointer: &str) -> Result<String> {
        match self.json::<Json>()?.pointer(pointer) {
            Some(Json::String(text)) => Ok(text.clone()),
            _ => Err(self.unexpected()),
        }
    }

    /// The text of the first XML element of this name.
    pub(crate) fn element(&self, name: &str) -> Option<String> {
        let document = roxmltree::Document::parse(&self.body).ok()?;
        let node = document
            .descendants()
            .find(|node| node.tag_name().name() == name)?;
        Some(node.text()?.trim().to_owned())
    }

    /// The error for a reply that lacks what was asked for.
    pub fn unexpected(&self) -> Error {
        Cause::BadReply.error(format!(
            "{} answered {}, but not in the expected form",
            self.server, self.status
        ))
    }

    /// The kind of refusal that its codes or words show, whatever its status.
    pub fn known_cause(&self) -> Option<Cause> {
        let codes = self.codes();
        let sign = KNOWN_REFUSALS.iter().find(|(_, starts, phrases)| {
            starts
                .iter()
                .any(|start| codes.iter().any(|code| code.starts_with(start)))
                || phrases.iter().any(|phrase| self.body.contains(phrase))
        });
        sign.map(|(cause, ..)| *cause)
    }

    /// What kind of refusal this is, if it is one.
    pub fn cause(&self) -> Cause {
        match (self.known_cause(), self.status.as_u16()) {
            // Vault answers 412 until a replica has caught up.
            (_, 412 | 429 | 500..) => Cause::Unavailable,
            (Some(cause), _) => cause,
            (None, 400 | 401) => Cause::Rejected,
            // Every service here explains its own refusals, so this came from something in front.
            (None, 403) if self.codes().is_empty() && self.message().is_none() => Cause::Firewall,
            (None, 403) => Cause::MissingRole,
            (None, 404) => Cause::NotFound,
            (None, _) => Cause::BadReply,
        }
    }

    /// Whether one of the error codes in its body or headers starts like this.
    pub fn has_code(&self, start: &str) -> bool {
        self.codes().iter().any(|code| code.starts_with(start))
    }

    fn codes(&self) -> Vec<String> {
        let json = self.json_or_null();
        let in_json = [
            "/error",
            "/error/code",
            "/error/innererror/code",
            "/error/status",
            "/code",
            "/__type",
        ]
        .map(|path| json.pointer(path).and_then(Json::as_str));
        let in_headers = ["x-ms-error-code", "x-amzn-errortype"].map(|name| self.header(name));
        let reasons = ["errors", "details"]
            .into_iter()
            .filter_map(|list| json["error"][list].as_array())
            .flatten()
            .map(|entry| entry["reason"].as_str());
        in_json
            .into_iter()
            .chain(reasons)
            .chain(in_headers)
            .flatten()
            .map(str::to_owned)
            .chain(self.element("Code"))
            .collect()
    }

    /// The refusal in the server's own words.
    pub fn refusal(&self, cause: Cause) -> Error {
        let (server, status, message) = (&self.server, self.status, self.message());
        let answer = match (cause, self.header("location")) {
            (Cause::Unavailable, _) => format!("the server {server} answered {status}"),
            (Cause::Firewall, _) if message.is_none() && self.codes().is_empty() => {
                format!(
                    "{server} answered {status} without the service's usual error body, so a firewall or gateway in front of it probably answered"
                )
            }
            (Cause::Firewall, _) => format!(
                "{server} answered {status} from its firewall, before it looked at any role"
            ),
            (_, Some(target)) => format!(
                "{server} redirects to {}, and no redirect is followed",
                self.scrub(&shown_url(target))
            ),
            (_, None) => format!("{server} answered {status}"),
        };
        let skew = self.skew().filter(|_| cause == Cause::ClockSkew);
        let parts: Vec<_> = [answer].into_iter().chain(message).chain(skew).collect();
        let mut error = cause.error(parts.join(": "));
        error.codes = self.codes().iter().map(|code| self.scrub(code)).collect();
        error
    }

    /// The refusal of something that this machine has just signed and dated.
    pub fn ok_if_clocks_agree(self) -> Result<Self> {
        let about_time = matches!(self.cause(), Cause::Rejected | Cause::Expired);
        if !self.status.is_success() && about_time && self.skew().is_some() {
            return Err(self.refusal(Cause::ClockSkew));
        }
        self.ok()
    }

    /// The time by the server's clock, or by ours if it does not say.
    pub fn server_time(&self) -> Timestamp {
        let date = self
            .header("date")
            .and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        date.unwrap_or(self.received)
    }

    /// How far the clocks differ, in words, when that is enough to matter.
    pub fn skew(&self) -> Option<String> {
        let ahead = self.received.duration_since(self.server_time());
        let side = if ahead.is_positive() {
            "ahead of"
        } else {
            "behind"
        };
        (ahead.abs() >= TOLERATED_SKEW).then(|| {
            format!(
                "this machine's clock is {} {side} the server's",
                roughly(ahead)
            )
        })
    }

    /// The first line of the error's code and message. A body in no known form is not quoted.
    fn message(&self) -> Option<String> {
        const FIELDS: [&str; 9] = [
            "/error",
            "/error/code",
            "/error/message",
            "/error_description",
            "/errors/0",
            "/errors/0/title",
            "/__type",
            "/message",
            "/Message",
        ];
        let parts: Vec<String> = match serde_json::from_str::<Json>(&self.body) {
            Ok(json) => FIELDS
                .iter()
                .filter_map(|path| Some(json.pointer(path)?.as_str()?.replace("\n\t*", "")))
                .collect(),
            Err(_) => ["Code", "Message"]
                .iter()
                .filter_map(|name| self.element(name))
                .collect(),
        };
        let text = self.scrub(&parts.join(": "));
        let line = text.lines().next()?.trim();
        Some(
            line.chars()
                .filter(|c| !c.is_control())
                .take(MESSAGE_LIMIT)
                .collect(),
        )
    }

    fn scrub(&self, text: &str) -> String {
        // Marked first and named last, so that a short secret is not found inside the word itself.
        let marked = self
            .secrets_sent
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, "\0"));
        marked.replace('\0', "[secret]")
    }
}
