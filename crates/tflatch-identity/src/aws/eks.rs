//! EKS tokens: a presigned `GetCallerIdentity` that the cluster sends to STS itself.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;

use super::{Credential, Service};
use crate::net::Request;
use crate::token::after;
use crate::{Result, Session, Token};

const PREFIX: &str = "k8s-aws-v1.";
/// The cluster accepts a token for this many seconds after its date, whatever the URL says.
const LIFE: i64 = 15 * 60;

/// Mints a token for the cluster with this name, or on Outposts this id.
pub fn token(credential: &Credential, cluster: &str, session: &Session) -> Result<Token> {
    let endpoints = &credential.endpoints;
    let url = format!(
        "{}/?Action=GetCallerIdentity&Version=2011-06-15",
        endpoints.url(Service::Sts)?
    );
    let keys = credential.keys(session)?;
    let now = session.now();
    let request = Request::get(url).header("x-k8s-aws-id", cluster);
    let signed = keys.presign(
        &request,
        endpoints.region(Service::Sts)?,
        now,
        Duration::from_mins(1),
    )?;
    Ok(Token {
        secret: format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(signed)).into(),
        expires: after(now, LIFE).into_iter().chain(keys.expiration).min(),
    })
}

/// When an EKS token ends, if this is one.
pub(crate) fn expiry(token: &str) -> Option<Timestamp> {
    let url = String::from_utf8(URL_SAFE_NO_PAD.decode(token.strip_prefix(PREFIX)?).ok()?).ok()?;
    let date = url
        .split(['?', '&'])
        .find_map(|pair| pair.strip_prefix("X-Amz-Date="))?;
    after(date.parse().ok()?, LIFE)
}
