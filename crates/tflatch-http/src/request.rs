//! A request, and the secrets in it.

use secrecy::zeroize::Zeroizing;
use serde_json::Value as Json;
use ureq::http;

use crate::urls::encode_pairs;
use crate::{ErrorKind, Result, escape};

/// A request. It remembers its secrets, so that a server that repeats one cannot get it printed.
#[derive(Clone)]
pub struct Request {
    /// The method, in capitals.
    pub method: &'static str,
    /// The URL, which is sent as it is written because it may be signed.
    pub url: String,
    /// The headers, in order.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Zeroizing<String>,
    /// What a signature covers in place of `body`, when the body is streamed.
    pub payload_hash: Option<String>,
    pub(crate) secrets: Zeroizing<Vec<String>>,
}

impl Request {
    /// A request with no headers and no body.
    pub fn new(method: &'static str, url: impl Into<String>) -> Self {
        Self {
            method,
            url: url.into(),
            headers: Vec::new(),
            body: Zeroizing::default(),
            payload_hash: None,
            secrets: Zeroizing::default(),
        }
    }

    /// A GET request.
    pub fn get(url: impl Into<String>) -> Self {
        Self::new("GET", url)
    }

    /// A POST request.
    pub fn post(url: impl Into<String>) -> Self {
        Self::new("POST", url)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a header whose value is a secret.
    pub fn secret_header(self, name: &str, value: &str) -> Self {
        self.header(name, value).with_secret(value)
    }

    /// Adds a bearer token.
    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
            .with_secret(token)
    }

    /// Sets the body to a form.
    pub fn form(mut self, fields: &[(&str, &str)]) -> Self {
        self.body = encode_pairs(fields).into();
        self.header("content-type", "application/x-www-form-urlencoded")
    }

    /// Sets the body to JSON.
    pub fn json(mut self, body: &Json) -> Self {
        self.body = body.to_string().into();
        self.header("content-type", "application/json")
    }

    /// Marks text in the URL or body as a secret.
    pub fn with_secret(mut self, secret: &str) -> Self {
        if !secret.is_empty() {
            self.secrets.extend([secret.to_owned(), escape(secret)]);
        }
        self
    }

    /// Whether any part of it is marked as a secret.
    pub fn has_secret(&self) -> bool {
        !self.secrets.is_empty()
    }

    pub(crate) fn head(&self) -> Result<http::Request<()>> {
        let mut head = http::Request::builder().method(self.method).uri(&self.url);
        for (name, value) in &self.headers {
            head = head.header(name, value);
        }
        head.body(()).map_err(|_| {
            ErrorKind::Invalid.error(
                "a credential or name holds a line break or another character that HTTP forbids",
            )
        })
    }
}
