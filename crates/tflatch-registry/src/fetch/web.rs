//! HTTP and HTTPS sources.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use tflatch_catalog::registry::Code;
use tflatch_http::{Client, ClientOptions, Error, ErrorKind, Reply, Request, Url, shown_url};

use super::FetchJob;
use crate::failure::{Because, Failure, Result, invalid};

/// By name, in lower case.
pub(super) type Headers = BTreeMap<String, String>;

const MOST_REDIRECTS: usize = 5;
const MOST_HEADERS: usize = 32;
/// They would change where the request goes, where it ends, or what comes back.
const RESERVED_HEADERS: [&str; 9] = [
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "expect",
    "te",
    "range",
    "accept-encoding",
];
const UNFIT_FOR_URLS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'`')
    .add(b'\\');

/// Parses a URL whose host git would read as this program does.
pub(super) fn parse_source(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(has_plain_host)
}

fn has_plain_host(url: &Url) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
    (url.host_str()).is_some_and(|host| !host.ends_with('.') && host.chars().all(is_plain))
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// Parses a URL that names a web server and nothing more.
pub(crate) fn parse_origin(text: &str) -> Option<Url> {
    let is_bare = |url: &Url| url.as_str() == format!("{}/", url.origin().ascii_serialization());
    parse_source(text).filter(is_http).filter(is_bare)
}

/// `url` with the path and query of the link that it was parsed from. Parsing rewrites them, and a
/// signed URL must be sent as it was signed.
fn as_written(url: &Url, link: &str) -> String {
    let link = link.split('#').next().unwrap_or(link);
    let target = match link.split_once("//") {
        Some((scheme, rest)) if !scheme.contains(['/', '?']) => {
            rest.trim_start_matches(|c| c != '/' && c != '?')
        }
        _ => link,
    };
    if !target.starts_with('/') {
        return url.to_string();
    }
    let target = utf8_percent_encode(target, UNFIT_FOR_URLS);
    format!("{}{target}", url.origin().ascii_serialization())
}

/// Removes a URL's user and password, and returns the header that stands for them.
fn take_login(url: &mut Url) -> Option<String> {
    let user = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    url.set_username("").and(url.set_password(None)).ok()?;
    let encoded = BASE64_STANDARD.encode(percent_decode_str(&user).collect::<Vec<_>>());
    (user != ":").then(|| format!("Basic {encoded}"))
}

/// A publisher's headers. No message quotes one, as a mistyped name may hold the secret.
pub(super) fn headers(written: &BTreeMap<String, String>) -> Result<Headers> {
    let unusable = |why: &str| {
        invalid(
            format!("`headers` {why}"),
            "correct it, or leave that header out",
        )
    };
    if written.len() > MOST_HEADERS {
        return Err(unusable(&format!("has over {MOST_HEADERS} entries")));
    }
    let header = |(name, value): (&String, &String)| {
        let name =
            HeaderName::try_from(name).map_err(|_| unusable("has a name that HTTP forbids"))?;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(unusable(&format!(
                "sets {name}, which only the registry may"
            )));
        }
        if !HeaderValue::try_from(value.trim()).is_ok_and(|it| it.to_str().is_ok()) {
            return Err(unusable("has a value that is not one line of ASCII"));
        }
        Ok((name.to_string(), value.trim().to_owned()))
    };
    written.iter().map(header).collect()
}

impl FetchJob<'_> {
    /// Follows redirects. Returns the reply, its URL, and the headers that may be sent there.
    pub(super) fn get(&self, mut url: Url, written: &str) -> Result<(Reply, Url, Headers)> {
        let (mut headers, mut link) = (self.headers.clone(), written.to_owned());
        for hop in 0..=MOST_REDIRECTS {
            if let Some(login) = take_login(&mut url) {
                headers.entry("authorization".to_owned()).or_insert(login);
            }
            let outcome = self
                .send(&as_written(&url, &link), &headers)
                .and_then(accepted);
            let reply = outcome.map_err(|failure| match hop {
                0 => failure,
                _ => failure.during(format!("redirected to {}", shown_url(url.as_str()))),
            })?;
            if reply.status.is_success() {
                return Ok((reply, url, headers));
            }
            let location = reply.header("location");
            let next = location.and_then(|link| url.join(link).ok());
            let next = next.filter(has_plain_host).filter(is_http).ok_or_else(|| {
                Code::SourceUnsupported
                    .because("it redirects to something that is not an HTTP address")
            })?;
            if next.origin() != url.origin() {
                headers.clear();
            }
            (url, link) = (next, location.unwrap_or_default().to_owned());
        }
        Err(Code::SourceFailed.because(format!("it redirects over {MOST_REDIRECTS} times")))
    }

    fn send(&self, url: &str, headers: &Headers) -> Result<Reply> {
        let mut request = Request::get(url);
        request.headers.extend(headers.clone());
        let network = self.fetcher.network.renewed(self.time_left()?);
        Client::new(network, ClientOptions::default())
            .send(&request)
            .map_err(|error| connection_failure(&error))
    }
}

pub(crate) fn connection_failure(error: &Error) -> Failure {
    let code = match error.kind() {
        ErrorKind::AddressNotAllowed => Code::SourceAddressRefused,
        ErrorKind::Invalid => Code::SourceUnsupported,
        ErrorKind::BadReply => Code::SourceFailed,
        _ => Code::SourceUnreachable,
    };
    let failure = code.because(error.to_string());
    match error.kind() {
        ErrorKind::Tls => failure.with_fix("add the source's CA to the registry's SSL_CERT_FILE"),
        ErrorKind::Invalid => failure.with_fix(error.help()),
        _ => failure,
    }
}

/// A refusal's body is never quoted: it could repeat a header, or show a page that is private.
pub(crate) fn accepted(reply: Reply) -> Result<Reply> {
    let code = match reply.status.as_u16() {
        200 | 203 | 301..=303 | 307 | 308 => return Ok(reply),
        401 | 403 => Code::SourceDenied,
        404 | 410 => Code::SourceNotFound,
        _ => Code::SourceFailed,
    };
    Err(code.because(format!("the source answered {}", reply.status)))
}

#[cfg(test)]
mod tests {
    use super::{parse_origin, parse_source, take_login};

    #[test]
    fn a_signed_query_is_kept_and_the_login_becomes_a_header() {
        let mut url = parse_source("https://me:p%40@H.test/a%2Fb+c?sig=x%2By%3D&a=b c").unwrap();
        assert_eq!(take_login(&mut url).unwrap(), "Basic bWU6cEA=");
        assert_eq!(url.as_str(), "https://h.test/a%2Fb+c?sig=x%2By%3D&a=b%20c");
        assert_eq!(take_login(&mut url), None);
    }

    #[test]
    fn a_host_that_git_could_read_differently_is_refused() {
        for url in [
            "https://h.test./r",
            "git://h%2etest/r",
            "git:///r",
            "https://h.test:84430/",
        ] {
            assert_eq!(parse_source(url), None, "{url}");
        }
    }

    #[test]
    fn an_origin_has_only_a_scheme_a_host_and_a_port() {
        assert_eq!(
            parse_origin("https://H.test:8443").unwrap().authority(),
            "h.test:8443"
        );
        for url in [
            "https://h.test/a",
            "https://h.test?a",
            "https://me@h.test",
            "git://h.test/",
        ] {
            assert_eq!(parse_origin(url), None, "{url}");
        }
    }
}
