//! The `aws` provider, the `s3` backend and EKS tokens.

mod cache;
mod chain;
mod context;
pub(crate) mod eks;
mod endpoint;
mod fetch;
mod ini;
mod login;
mod profile;
pub(crate) mod s3;
mod sign;
mod sso;
mod sts;

use std::path::PathBuf;

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

pub use chain::select;
pub use endpoint::{Endpoints, Service};
pub(crate) use fetch::InstanceMetadata;
pub use sts::caller_identity;

use crate::chain::{Description, Fingerprint};
use crate::program::Program;
use crate::{Block, Machine, Material, Result, Session, Setting};
use tflatch_catalog::Version;

/// The program whose order applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// The `aws` provider.
    Provider(Version),
    /// The `s3` backend.
    Backend,
    /// The `aws` command, with `--profile` as the `profile` argument.
    Cli,
}

/// A way to obtain AWS keys: one source, then any roles in order.
#[derive(Clone, Debug)]
pub struct Credential {
    base: Base,
    roles: Vec<Role>,
    /// Where its requests go.
    pub endpoints: Endpoints,
}

/// Keys that sign requests.
///
/// It parses as a process, a container's agent, an instance and the CLI's cache each write it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Keys {
    #[serde(alias = "accessKeyId")]
    access_key_id: String,
    #[serde(alias = "secretAccessKey")]
    secret_access_key: SecretString,
    #[serde(alias = "sessionToken")]
    session_token: Option<SecretString>,
    /// When temporary keys stop working.
    #[serde(alias = "expiresAt", default, deserialize_with = "cache::lenient_time")]
    pub expiration: Option<Timestamp>,
}

#[derive(Clone, Debug)]
enum Base {
    Keys {
        id: Setting,
        secret: Setting,
        token: Option<Setting>,
        /// When they stop working, as the program that exported them says.
        end: Option<Setting>,
    },
    WebIdentity {
        role: Role,
        token: Material,
    },
    Sso(sso::Account),
    /// The cache that `aws login` keeps for a console session.
    Login {
        session: String,
        cache: PathBuf,
    },
    Process(Program),
    Container {
        url: String,
    },
    InstanceMetadata {
        url: String,
    },
}

/// A role to assume. The options go by the names they have in an `assume_role` block.
#[derive(Clone, Debug)]
struct Role {
    arn: Setting,
    options: Block,
}

impl Credential {
    /// Obtains the keys, with no request if they are configured.
    pub fn keys(&self, session: &Session) -> Result<Keys> {
        let first = self
            .base
            .fetch(&self.endpoints, session)?
            .usable(session.now())?;
        self.roles.iter().try_fold(first, |keys, role| {
            sts::assume(role, &keys, &self.endpoints, session)
        })
    }

    /// What would fail while obtaining the keys, as far as files tell.
    pub fn check(&self, machine: &Machine) -> Result<()> {
        match &self.base {
            Base::WebIdentity { token, .. } => token.read(machine).map(drop),
            Base::Sso(account) => account.check(machine),
            _ => Ok(()),
        }
    }

    /// When its keys or its token stop working, if that is known and nothing renews them.
    pub fn fixed_end(&self, machine: &Machine) -> Option<Timestamp> {
        match &self.base {
            Base::Keys { token, end, .. } => {
                let end = parse_time(end.as_ref()?.text()?)?;
                // Beside permanent keys, a time in the past is left from an earlier session.
                (token.is_some() || end > machine.now()).then_some(end)
            }
            // A token in a file is read again, and whoever wrote it may replace it.
            Base::WebIdentity {
                token: Material::Text(token),
                ..
            } => tflatch_claims::expiry(token.text()?),
            _ => None,
        }
    }

    /// Whether it is exchanged for a role's keys, which outlive it.
    pub fn assumes_role(&self) -> bool {
        !self.roles.is_empty() || matches!(self.base, Base::WebIdentity { .. })
    }

    /// Whose it is, as far as files tell.
    pub fn describe(&self, machine: &Machine) -> Description {
        let mut description = match &self.base {
            Base::Keys { id, .. } => Description {
                principal: id.text().map(key_hint),
                fingerprint: id.text().map(|id| Fingerprint::of([id])),
                expires: self.fixed_end(machine),
                ..Description::default()
            },
            Base::WebIdentity { role, token } => {
                let token = token.read(machine).ok();
                let description = token.map(|token| Description::of_token(token.expose_secret()));
                Description {
                    roles: vec![role.arn.shown()],
                    ..description.unwrap_or_default()
                }
            }
            Base::Sso(account) => account.describe(machine),
            Base::Login { session, .. } => Description::of(session),
            Base::Process(program) => Description {
                fingerprint: Some(program.fingerprint()),
                ..Description::of(format!("whoever `{}` names", program.shown(machine)))
            },
            Base::Container { .. } => Description::of("the role of this task or pod"),
            Base::InstanceMetadata { .. } => {
                Description::of("the role of this instance, if it is one")
            }
        };
        description
            .roles
            .extend(self.roles.iter().map(|role| role.arn.shown()));
        description
    }
}

/// The last four characters, as `aws configure list` shows a key.
fn key_hint(id: &str) -> String {
    let tail = id
        .char_indices()
        .rev()
        .nth(3)
        .map_or("", |(at, _)| &id[at..]);
    format!("access key …{tail}")
}

/// RFC 3339, or seconds since 1970.
fn parse_time(text: &str) -> Option<Timestamp> {
    match text.trim().parse() {
        Ok(seconds) => Timestamp::from_second(seconds).ok(),
        Err(_) => text
            .trim()
            .trim_end_matches(" UTC")
            .replace(" +", "+")
            .replace(" -", "-")
            .parse()
            .ok(),
    }
}
