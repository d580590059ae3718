//! Where a version is published.

use super::Error;
use crate::names::{is_name, is_version, is_word};

/// One version of a module or provider, in one registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    scheme: &'static str,
    /// The registry's host, with its port if it has one.
    pub host: String,
    namespace: String,
    pub(super) name: String,
    system: Option<String>,
    pub(super) version: String,
}

impl Target {
    /// A module at `HOST/NAMESPACE/NAME/SYSTEM`.
    pub fn module(address: &str, version: &str) -> Result<Self, Error> {
        Self::parse(address, version, "HOST/NAMESPACE/NAME/SYSTEM")
    }

    /// A provider at `HOST/NAMESPACE/NAME`.
    pub fn provider(address: &str, version: &str) -> Result<Self, Error> {
        Self::parse(address, version, "HOST/NAMESPACE/NAME")
    }

    fn parse(address: &str, version: &str, shape: &str) -> Result<Self, Error> {
        let (scheme, rest) = match address.strip_prefix("http://") {
            Some(rest) => ("http", rest),
            None => ("https", address.trim_start_matches("https://")),
        };
        let parts: Vec<_> = rest.trim_end_matches('/').split('/').collect();
        let is_host = |host: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._:[]".contains(c);
            !host.is_empty() && host.chars().all(is_plain)
        };
        let is_address = parts.len() == shape.split('/').count()
            && is_host(parts[0])
            && parts[1..3].iter().all(|name| is_name(name))
            && parts[3..].iter().all(|system| is_word(system));
        if !is_address {
            let shown = tflatch_http::shown_url(address);
            return Err(Error::Input(format!(
                "`{}` is not of the form {shape}; write it as a `source` would, with the namespace that the key belongs to",
                shown.escape_debug()
            )));
        }
        // Tags are the usual source of a version, and most have a `v`.
        let bare = version.strip_prefix('v').unwrap_or(version);
        if !is_version(bare) {
            return Err(Error::Input(format!(
                "`{}` is not a semantic version; use three numbers, such as 1.2.0",
                version.escape_debug()
            )));
        }
        Ok(Self {
            scheme,
            host: parts[0].to_owned(),
            namespace: parts[1].to_owned(),
            name: parts[2].to_owned(),
            system: parts.get(3).map(|&system| system.to_owned()),
            version: bare.to_owned(),
        })
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.host)
    }

    /// The URL of an action, with the namespace or as Terralist had it before 0.10.
    pub(super) fn action_url(&self, action: &str, with_namespace: bool) -> String {
        let kind = self.system.as_ref().map_or("providers", |_| "modules");
        let namespace = with_namespace.then_some(&self.namespace);
        let parts = [
            namespace,
            Some(&self.name),
            self.system.as_ref(),
            Some(&self.version),
        ];
        let path: Vec<_> = parts.into_iter().flatten().map(String::as_str).collect();
        self.url(&format!("/v1/api/{kind}/{}/{action}", path.join("/")))
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.namespace, self.name)?;
        if let Some(system) = &self.system {
            write!(f, "/{system}")?;
        }
        write!(f, " {}", self.version)
    }
}
