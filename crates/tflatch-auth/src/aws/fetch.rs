//! Obtains keys from the selected source.

use jiff::Timestamp;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tflatch_claims::roughly;
use tflatch_http::{ClientOptions, Request, escape};

use super::{Base, Endpoints, Keys, login, sts};
use crate::{Cause, Client, Response, Result, Session, Setting};

impl Base {
    pub(super) fn fetch(&self, endpoints: &Endpoints, session: &Session) -> Result<Keys> {
        match self {
            Self::Keys { id, secret, token, .. } => Ok(Keys {
                access_key_id: id.require()?.to_owned(),
                secret_access_key: secret.require()?.into(),
                session_token: token.as_ref().map(Setting::require).transpose()?.map(Into::into),
                expiration: None,
            }),
            Self::WebIdentity { role, token } => sts::assume_with_web_identity(role, token, endpoints, session),
            Self::Sso(account) => account.keys(endpoints, session),
            Self::Login { cache, .. } => login::keys(cache, endpoints, session),
            Self::Process(program) => program.json(session).map_err(|error| error.context("credential_process")),
            Self::Container { url } => container(url, session).map_err(|error| error.context("asking for the container's role")),
            Self::InstanceMetadata { url } => instance(url, session).map_err(|error| match error.cause() {
                Cause::Unreachable | Cause::NotFound => Cause::NoCredential.error(format!(
                    "no AWS credential: no keys, profile, web identity or container is set, and instance metadata has no role: {error}"
                )),
                _ => error.context("asking for the instance's role"),
            }),
        }
    }
}

impl Keys {
    pub(super) fn usable(self, now: Timestamp) -> Result<Self> {
        if self.access_key_id.is_empty() || self.secret_access_key.expose_secret().is_empty() {
            return Err(Cause::BadReply.error("the AWS keys that were issued are empty"));
        }
        match self.expiration {
            Some(end) if end <= now => Err(Cause::Expired.error(format!(
                "the AWS keys expired {} ago",
                roughly(now.duration_since(end))
            ))),
            _ => Ok(self),
        }
    }
}

/// Keys from a container's agent or an instance, which call the session token `Token`.
#[derive(Deserialize)]
struct RoleKeys {
    #[serde(flatten)]
    keys: Keys,
    #[serde(rename = "Token")]
    token: Option<SecretString>,
}

impl RoleKeys {
    fn keys(mut self) -> Keys {
        self.keys.session_token = self.token.or(self.keys.session_token);
        self.keys
    }
}

fn container(url: &str, session: &Session) -> Result<Keys> {
    let machine = &session.machine;
    let token = match machine.var("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        Some(file) => Some(machine.read_token(&file)?),
        None => machine
            .text("AWS_CONTAINER_AUTHORIZATION_TOKEN")
            .map(Into::into),
    };
    let request = token.iter().fold(Request::get(url), |request, token| {
        request.secret_header("authorization", token.expose_secret())
    });
    session
        .client(ClientOptions::metadata_service())
        .send(&request)?
        .json()
        .map(RoleKeys::keys)
}

fn instance(url: &str, session: &Session) -> Result<Keys> {
    const ROLES: &str = "meta-data/iam/security-credentials/";
    let metadata = InstanceMetadata::open(url, session)?;
    let roles = metadata.get(ROLES)?.ok()?;
    let role = roles
        .body
        .lines()
        .next()
        .ok_or_else(|| roles.unexpected())?;
    metadata
        .get(&format!("{ROLES}{}", escape(role.trim())))?
        .json()
        .map(RoleKeys::keys)
}

/// The instance metadata service, by IMDSv2 where that is offered.
pub(crate) struct InstanceMetadata<'a> {
    url: &'a str,
    token: Option<Zeroizing<String>>,
    client: Client,
}

impl<'a> InstanceMetadata<'a> {
    pub(crate) fn open(url: &'a str, session: &Session) -> Result<Self> {
        let request = Request::new("PUT", format!("{url}/latest/api/token"))
            .header("x-aws-ec2-metadata-token-ttl-seconds", "60");
        // Inside a container, the instance's hop limit can drop the reply to this for good.
        let reply = session
            .brief()
            .client(ClientOptions::metadata_service())
            .send(&request)
            .and_then(Response::ok);
        let token = match reply {
            Err(error)
                if session
                    .machine
                    .var("AWS_EC2_METADATA_V1_DISABLED")
                    .is_some_and(|off| off.is_true()) =>
            {
                return Err(error);
            }
            reply => reply.ok().map(|reply| reply.body),
        };
        Ok(Self {
            url,
            token,
            client: session.client(ClientOptions::metadata_service()),
        })
    }

    pub(crate) fn get(&self, path: &str) -> Result<Response> {
        let request = Request::get(format!("{}/latest/{path}", self.url));
        self.client
            .send(&self.token.iter().fold(request, |request, token| {
                request.secret_header("x-aws-ec2-metadata-token", token.trim())
            }))
    }
}
