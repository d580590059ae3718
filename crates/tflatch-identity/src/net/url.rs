//! Addresses, which may hold a password or a signature and so are never shown whole.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use ureq::http::Uri;

use crate::{Cause, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

/// The part of a URL that says where to connect.
#[derive(Clone)]
pub(crate) struct Url {
    pub(crate) scheme: String,
    /// In lower case, and without the brackets of an IPv6 address.
    pub(crate) host: String,
    pub(crate) port: u16,
    /// The user and password, decoded.
    pub(super) user: Option<(String, String)>,
}

impl Url {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let url = text.parse().ok().and_then(|uri| Self::of(&uri));
        url.ok_or_else(|| {
            Cause::Settings.error(format!("`{}` is not a valid URL", shown_url(text)))
        })
    }

    pub(super) fn of(uri: &Uri) -> Option<Self> {
        let scheme = uri.scheme_str()?.to_ascii_lowercase();
        let default_port = match scheme.as_str() {
            "http" => 80,
            "https" => 443,
            "socks5" | "socks5h" => 1080,
            _ => return None,
        };
        let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = uri.authority()?.as_str().rsplit_once('@').map(|(user, _)| {
            let (name, password) = user.split_once(':').unwrap_or((user, ""));
            (decode(name), decode(password))
        });
        // A port that is written and does not parse must not become the default one.
        let address = uri.authority()?.as_str().rsplit('@').next()?;
        let written = address.strip_prefix(uri.host()?)?;
        let port = match written.strip_prefix(':') {
            None | Some("") => default_port,
            Some(port) => port.parse().ok()?,
        };
        let host = uri.host()?.trim_matches(['[', ']']).to_ascii_lowercase();
        (!host.is_empty()).then_some(Self {
            scheme,
            host,
            port,
            user,
        })
    }

    pub(crate) fn is_https(&self) -> bool {
        self.scheme == "https"
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    pub(crate) fn same_server(&self, other: &Self) -> bool {
        (&self.scheme, &self.host, self.port) == (&other.scheme, &other.host, other.port)
    }

    /// `host:port`.
    pub(super) fn authority(&self) -> String {
        if self.host.contains(':') {
            format!("[{}]:{}", self.host, self.port)
        } else {
            format!("{}:{}", self.host, self.port)
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.authority();
        f.write_str(authority.strip_suffix(":443").unwrap_or(&authority))
    }
}

/// A URL without its user, password and query, even when it does not parse.
pub fn shown_url(text: &str) -> String {
    let start = text.find("://").map_or(0, |at| at + 3);
    let (scheme, rest) = text.split_at(start);
    let rest = match rest.rsplit_once('@') {
        // Either a password holds a `?`, or the query holds an `@`.
        Some((before, _)) if before.contains(['?', '#']) => "…",
        Some((_, after)) => after,
        None => rest,
    };
    format!("{scheme}{}", rest.split(['?', '#']).next().unwrap_or(rest))
}

/// A name from the configuration that becomes part of a host, and so must not be able to choose one.
pub(crate) fn host_label(name: &str) -> Result<&str> {
    let is_plain = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    is_plain.then_some(name).ok_or_else(|| {
        Cause::Settings.error(format!(
            "`{}` cannot be part of a host name",
            name.escape_debug()
        ))
    })
}

/// Encodes one segment of a path, or one value in a query.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Encodes a path and keeps its slashes.
pub(crate) fn escape_path(path: &str) -> String {
    path.trim_matches('/')
        .split('/')
        .map(escape)
        .collect::<Vec<_>>()
        .join("/")
}

pub(super) fn encode_pairs(pairs: &[(&str, &str)]) -> String {
    let encoded = pairs
        .iter()
        .map(|(name, value)| format!("{}={}", escape(name), escape(value)));
    encoded.collect::<Vec<_>>().join("&")
}

pub(crate) fn with_query(url: &str, pairs: &[(&str, &str)]) -> String {
    let joint = if url.contains('?') { '&' } else { '?' };
    format!("{url}{joint}{}", encode_pairs(pairs))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_port_is_refused() {
        assert!(
            Url::parse("https://host:84430").is_err() && Url::parse("http://host:82OO").is_err()
        );
        assert_eq!(Url::parse("https://me:pw@[::1]:8443/").unwrap().port, 8443);
    }

    #[test]
    fn a_shown_url_has_no_password_or_query() {
        assert_eq!(
            shown_url("https://me:p/w@proxy:3128/a?sig=1"),
            "https://proxy:3128/a"
        );
        assert_eq!(shown_url("me:pw@proxy"), "proxy");
        assert_eq!(shown_url("https://host/?sig=a@b"), "https://…");
    }
}
