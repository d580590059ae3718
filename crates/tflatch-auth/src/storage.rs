//! One identity in one cloud's object storage, for a server that outlives its credentials.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use tflatch_catalog::{Cloud, Version};
use tflatch_http::{Reply, Request};

pub use crate::aws::s3::Signer;
use crate::chain::Description;
use crate::{
    Block, Cause, Choice, Machine, Response, Result, Session, Source, Token, aws, azure, google,
};

const AUTHENTICATION_LIMIT: Duration = Duration::from_secs(10);
/// A credential is renewed halfway through its life, and at least this often, so that a changed file is
/// noticed.
const MAX_CACHE_TIME: SignedDuration = SignedDuration::from_mins(30);
/// Requests that queued behind a failed authentication share its failure.
const FAILURE_CACHE_TIME: SignedDuration = SignedDuration::from_secs(2);

/// Authenticates when first needed, and again before the credential expires.
pub struct Account {
    cloud: Cloud,
    session: Session,
    cached: Mutex<Option<(Result<Arc<Identity>>, Timestamp)>>,
}

/// A credential that is ready to use.
pub struct Identity {
    /// Whose it is, and where it came from.
    pub name: String,
    /// Why it may not be the identity that its owner expects.
    pub warning: Option<String>,
    authentication: Authentication,
    expires: Option<Timestamp>,
}

enum Authentication {
    Keys(Box<Signer>),
    Bearer(SecretString),
    Query(SecretString),
}

impl Account {
    /// An account that uses the credential chain of the cloud's provider. For Azure,
    /// `ARM_SAS_TOKEN` comes first.
    pub fn new(cloud: Cloud, machine: Machine) -> Self {
        Self {
            cloud,
            session: Session::new(machine, AUTHENTICATION_LIMIT),
            cached: Mutex::default(),
        }
    }

    /// The current identity. When renewal fails, the old one is used until it expires.
    pub fn identity(&self) -> Result<Arc<Identity>> {
        let mut cached = self.cached.lock().unwrap_or_else(PoisonError::into_inner);
        let session = self.session.renewed(AUTHENTICATION_LIMIT);
        let old = match cached.take() {
            Some((identity, renew)) if session.now() < renew => {
                return cached.insert((identity, renew)).0.clone();
            }
            old => old.and_then(|(identity, _)| identity.ok()),
        };
        let new = self.authenticate(&session).map(Arc::new);
        let now = session.now();
        let kept = new.as_ref().map_or(FAILURE_CACHE_TIME, |identity| {
            let half = identity.expires.map(|end| end.duration_since(now) / 2);
            half.map_or(MAX_CACHE_TIME, |half| half.min(MAX_CACHE_TIME))
        });
        let lasts = |identity: &Arc<Identity>| identity.expires.is_none_or(|end| end > now);
        let identity = new.or_else(|error| old.filter(lasts).ok_or(error));
        let renew = now.checked_add(kept).unwrap_or(now);
        cached.insert((identity, renew)).0.clone()
    }

    /// Drops a credential that the cloud no longer accepts.
    pub fn forget(&self) {
        *self.cached.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn authenticate(&self, session: &Session) -> Result<Identity> {
        match self.cloud {
            Cloud::Aws => Self::aws(session),
            Cloud::Google => {
                let reader = google::Reader::Provider;
                let selection = google::select(&Block::default(), reader, &session.machine);
                let source = selection.choice.source();
                let credential = selection.into_credential()?;
                Ok(bearer(
                    credential.token(session)?,
                    credential.describe(),
                    source,
                ))
            }
            Cloud::Azure => Self::azure(session),
        }
    }

    fn aws(session: &Session) -> Result<Identity> {
        let (machine, reader) = (&session.machine, aws::Reader::Provider(Version::NEWEST));
        let selection = aws::select(&Block::default(), reader, machine);
        let choice = selection.choice.clone();
        let warning = aws_warning(&choice, machine.text("KUBERNETES_SERVICE_HOST").is_some());
        let authenticated = selection
            .into_credential()
            .and_then(|credential| Ok((Signer::new(&credential, session)?, credential)));
        let (signer, credential) = authenticated.map_err(|error| match &warning {
            Some(warning) => error.context(warning),
            None => error,
        })?;
        let name = (signer.caller(session)).unwrap_or_else(|| name(credential.describe(machine)));
        Ok(Identity {
            name: format!("{name} ({})", choice.source()),
            warning,
            expires: signer.keys.expiration,
            authentication: Authentication::Keys(signer.into()),
        })
    }

    fn azure(session: &Session) -> Result<Identity> {
        let machine = &session.machine;
        if let Some(sas) = machine.text("ARM_SAS_TOKEN") {
            return Ok(Identity {
                name: "the SAS token in ARM_SAS_TOKEN".to_owned(),
                warning: None,
                authentication: Authentication::Query(sas.trim().trim_start_matches('?').into()),
                expires: None,
            });
        }
        let mut block = Block::default();
        if machine.text("AZURE_FEDERATED_TOKEN_FILE").is_some() {
            block = block.with_text("use_aks_workload_identity", "true");
        }
        if let Some(host) = machine.text("AZURE_AUTHORITY_HOST") {
            block = block.with_text("authority_host", host);
        }
        let selection = azure::select(&block, azure::Reader::Provider, machine);
        let source = selection.choice.source();
        let credential = selection.into_credential()?;
        let token = credential.token("https://storage.azure.com", session)?;
        Ok(bearer(token, credential.describe(machine), source))
    }
}

fn bearer(token: Token, description: Description, source: Source) -> Identity {
    Identity {
        name: format!("{} ({source})", name(description)),
        warning: None,
        authentication: Authentication::Bearer(token.secret),
        expires: token.expires,
    }
}

fn name(mut description: Description) -> String {
    let name = description.roles.pop().or(description.principal);
    name.unwrap_or_else(|| "the holder of an access token".to_owned())
}

/// The two ways in which a pod that was meant to use IRSA ends up as someone else.
fn aws_warning(choice: &Choice, in_pod: bool) -> Option<String> {
    let winner = choice.winner.as_ref();
    if (choice.shadowed.iter()).any(|loser| loser.source == Source::WebIdentity) {
        return Some(format!("{} hides the web identity token", winner?.origin));
    }
    (in_pod && matches!(choice.source(), Source::InstanceMetadata | Source::None))
        .then(|| "this pod has no web identity token".to_owned())
}

impl Identity {
    /// Adds the token for Google's or Azure's storage to a request.
    pub fn authorize(&self, mut request: Request) -> Request {
        match &self.authentication {
            Authentication::Bearer(token) => return request.bearer(token.expose_secret()),
            Authentication::Query(sas) => request.url.extend(["?", sas.expose_secret()]),
            Authentication::Keys(_) => {}
        }
        request
    }

    /// What signs requests to S3.
    pub fn signer(&self) -> Result<&Signer> {
        match &self.authentication {
            Authentication::Keys(signer) => Ok(signer),
            _ => Err(Cause::Settings.error("S3 needs AWS keys")),
        }
    }
}

/// The reply, or else the storage service's refusal in its own words.
pub fn check_status(mut reply: Reply) -> Result<Reply> {
    if reply.status.is_success() {
        return Ok(reply);
    }
    // The status says enough if the body is cut short.
    let body = reply.text().unwrap_or_default();
    let response = Response {
        reply,
        body,
        received: Timestamp::now(),
    };
    Err(response.refusal(response.cause()))
}
