//! The JSON credential files.

use std::fmt::Display;
use std::sync::Arc;

use ring::signature::RsaKeyPair;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::external::{Exchange, External, SubjectSource};
use super::{DEFAULT_UNIVERSE, account_in};
use crate::chain::Description;
use crate::machine::{malformed, parse_json};
use crate::{Cause, Machine, Result, Setting};

const TOKEN_URL: &str = "https://oauth2.googleapis.com/token";

#[derive(Clone, Debug)]
pub(super) enum KeyFile {
    ServiceAccount(ServiceAccount),
    User(User),
    External(External),
    Impersonated {
        source: Box<Self>,
        url: String,
        delegates: Vec<String>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct ServiceAccount {
    pub(super) email: String,
    pub(super) key_id: String,
    pub(super) key: Arc<RsaKeyPair>,
    pub(super) token_url: String,
    /// Its domain, unless that is `googleapis.com`.
    pub(super) universe: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct User {
    pub(super) account: Option<String>,
    pub(super) client_id: String,
    pub(super) client_secret: SecretString,
    pub(super) refresh_token: SecretString,
    pub(super) token_url: String,
    /// A workforce login, whose token service wants the client in a header.
    pub(super) is_federated: bool,
}

/// The fields of every type in one struct, as a tagged enum would lose the line of a mistake.
#[derive(Deserialize)]
struct KeyFileJson {
    r#type: String,
    account: Option<String>,
    audience: Option<String>,
    client_email: Option<String>,
    client_id: Option<String>,
    client_secret: Option<SecretString>,
    credential_source: Option<SubjectSource>,
    delegates: Option<Vec<String>>,
    private_key: Option<SecretString>,
    private_key_id: Option<String>,
    refresh_token: Option<SecretString>,
    service_account_impersonation_url: Option<String>,
    source_credentials: Option<Box<KeyFileJson>>,
    subject_token_type: Option<String>,
    #[serde(alias = "token_uri")]
    token_url: Option<String>,
    universe_domain: Option<String>,
    workforce_pool_user_project: Option<String>,
}

/// A file's text and name, for errors that point at a line.
struct Document<'a> {
    text: &'a str,
    name: &'a dyn Display,
}

impl KeyFile {
    pub(super) fn from_path_or_text(setting: &Setting, machine: &Machine) -> Result<Self> {
        let text = setting.require()?.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') {
            Self::parse(text, &setting.origin.name)
        } else {
            Self::from_path(setting, machine)
        }
    }

    pub(super) fn from_path(setting: &Setting, machine: &Machine) -> Result<Self> {
        let path = machine.path(setting.require()?);
        if !machine.exists(&path) {
            // Not quoted, as a key in base64 ends up here too.
            let missing = Cause::File.error(format!(
                "{} is not the path of a file that exists",
                setting.origin
            ));
            return Err(missing.with_help("give the path of a JSON credentials file"));
        }
        Self::parse(&machine.read(&path)?, &path.display())
    }

    pub(super) fn parse(text: &str, name: &dyn Display) -> Result<Self> {
        Document { text, name }.key_file(parse_json(text, name)?)
    }

    pub(super) fn describe(&self) -> Description {
        match self {
            Self::ServiceAccount(account) => Description::of(&account.email),
            Self::User(user) => Description {
                principal: user.account.clone().filter(|name| !name.is_empty()),
                ..Description::default()
            },
            Self::External(external) => Description::of(&external.exchange.audience),
            Self::Impersonated {
                source,
                url,
                delegates,
            } => {
                let mut description = source.describe();
                description
                    .roles
                    .extend(delegates.iter().chain([url]).map(|name| account_in(name)));
                description
            }
        }
    }
}

impl Document<'_> {
    fn key_file(&self, fields: KeyFileJson) -> Result<KeyFile> {
        let token_url = fields
            .token_url
            .clone()
            .unwrap_or_else(|| TOKEN_URL.to_owned());
        Ok(match fields.r#type.as_str() {
            "service_account" => KeyFile::ServiceAccount(ServiceAccount {
                email: self.need(fields.client_email, "client_email")?,
                key_id: fields.private_key_id.unwrap_or_default(),
                key: self.rsa_key(&self.need(fields.private_key, "private_key")?)?,
                token_url,
                universe: (fields.universe_domain)
                    .filter(|domain| !["", DEFAULT_UNIVERSE].contains(&domain.as_str())),
            }),
            kind @ ("authorized_user" | "external_account_authorized_user") => {
                KeyFile::User(User {
                    account: fields.account,
                    client_id: self.need(fields.client_id, "client_id")?,
                    client_secret: self.need(fields.client_secret, "client_secret")?,
                    refresh_token: self.need(fields.refresh_token, "refresh_token")?,
                    token_url,
                    is_federated: kind != "authorized_user",
                })
            }
            "external_account" => {
                let external = KeyFile::External(External {
                    exchange: Exchange {
                        audience: self.need(fields.audience, "audience")?,
                        token_type: self.need(fields.subject_token_type, "subject_token_type")?,
                        url: self.need(fields.token_url, "token_url")?,
                        user_project: fields.workforce_pool_user_project,
                    },
                    source: self.need(fields.credential_source, "credential_source")?,
                    impersonation_url: fields.service_account_impersonation_url.clone(),
                });
                match fields.service_account_impersonation_url {
                    Some(url) => KeyFile::Impersonated {
                        source: Box::new(external),
                        url,
                        delegates: Vec::new(),
                    },
                    None => external,
                }
            }
            "impersonated_service_account" => KeyFile::Impersonated {
                source: Box::new(
                    self.key_file(*self.need(fields.source_credentials, "source_credentials")?)?,
                ),
                url: self.need(
                    fields.service_account_impersonation_url,
                    "service_account_impersonation_url",
                )?,
                delegates: fields.delegates.unwrap_or_default(),
            },
            _ => return Err(self.error_at("type", "this type of credential is not supported")),
        })
    }

    fn need<T>(&self, value: Option<T>, field: &str) -> Result<T> {
        value.ok_or_else(|| {
            self.error_at("type", &format!("this type of credential needs `{field}`"))
        })
    }

    fn rsa_key(&self, pem: &SecretString) -> Result<Arc<RsaKeyPair>> {
        let key = match PrivateKeyDer::from_pem_slice(pem.expose_secret().as_bytes()) {
            Ok(PrivateKeyDer::Pkcs8(der)) => RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok(),
            Ok(PrivateKeyDer::Pkcs1(der)) => RsaKeyPair::from_der(der.secret_pkcs1_der()).ok(),
            _ => None,
        };
        key.map(Arc::new).ok_or_else(|| {
            self.error_at(
                "private_key",
                "`private_key` is not a PEM RSA key of 2048 to 4096 bits",
            )
        })
    }

    fn error_at(&self, field: &str, problem: &str) -> crate::Error {
        let quoted = format!("\"{field}\"");
        let line = self
            .text
            .lines()
            .position(|line| line.contains(&quoted))
            .unwrap_or(0)
            + 1;
        malformed(self.name, line, problem)
    }
}
