//! Calls to a cloud's management API, as the identity that a provider would use.
//!
//! A request's URL is a path with any query, which is put after the root of the API.
//! A call is sent once and never repeated, because a caller that writes a whole list has to read
//! it again before it tries again.

mod probe;

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tflatch_http::{ClientOptions, Request};

pub use probe::ProbeResult;

use crate::aws::Service;
use crate::{
    Block, Cause, Client, GoogleSource, Machine, Response, Result, Session, Token, aws, azure,
};

/// The time for one call, including any authentication.
const CALL_LIMIT: Duration = Duration::from_mins(1);

/// A management API.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Azure Resource Manager.
    ResourceManager,
    /// Amazon EKS.
    Eks,
    /// Amazon EC2.
    Ec2,
    /// Google Kubernetes Engine.
    Gke,
    /// The Cloud SQL Admin API.
    CloudSql,
}

/// One identity on one cloud. It authenticates when first needed, and again when that expires.
pub struct CloudClient {
    /// The identity that it acts as.
    pub credential: Credential,
    block: Block,
    session: Session,
    authentication: Mutex<Option<Authentication>>,
}

/// The credential of a [`CloudClient`].
#[expect(missing_docs, reason = "the names say it")]
pub enum Credential {
    Aws(aws::Credential),
    Azure(azure::Credential),
    Google(GoogleSource),
}

#[derive(Clone)]
enum Authentication {
    Keys(aws::Keys),
    /// With the root of the API, if that is known only after authenticating.
    Bearer(Token, Option<String>),
}

impl CloudClient {
    /// A client that acts with the credential which a provider's or backend's `block` selects.
    pub fn new(credential: Credential, block: Block, machine: &Machine) -> Self {
        Self {
            credential,
            block,
            session: Session::new(machine.clone(), CALL_LIMIT),
            authentication: Mutex::new(None),
        }
    }

    /// Talks to this AWS region, whichever the provider's is.
    pub fn in_region(mut self, region: &str) -> Self {
        if let Credential::Aws(credential) = &mut self.credential {
            credential.endpoints.set_region(region);
        }
        self
    }

    /// An argument of the client's block, if its value is known.
    pub fn argument(&self, name: &str) -> Option<String> {
        Some(self.block.get(name)?.text()?.to_owned())
    }

    /// Where a resource is unless it says otherwise: the AWS region, the Azure subscription or
    /// the Google project.
    pub fn scope(&self) -> Option<String> {
        let machine = &self.session.machine;
        match &self.credential {
            Credential::Aws(aws) => aws.endpoints.region(Service::Eks).ok().map(str::to_owned),
            Credential::Azure(azure) => azure.subscription_id(machine).ok(),
            Credential::Google(_) => {
                let project = crate::google::default_project(&self.block, machine)?;
                Some(project.text()?.to_owned())
            }
        }
    }

    /// The AWS account that it acts in. Elsewhere, a resource's id says whose it is.
    pub fn account(&self) -> Result<Option<String>> {
        let session = self.session.renewed(CALL_LIMIT);
        let (Credential::Aws(aws), Authentication::Keys(keys)) =
            (&self.credential, self.authentication(&session)?)
        else {
            return Ok(None);
        };
        let arn = aws::caller_identity(&keys, &aws.endpoints, &session)?;
        Ok(arn.split(':').nth(4).map(str::to_owned))
    }

    /// Sends a call. Any answer is a [`Response`], and an error means that none came.
    pub fn call(&self, api: Api, request: &Request) -> Result<Response> {
        let session = self.session.renewed(CALL_LIMIT);
        let send = || {
            let (client, request) = self.prepare(api, request, &session)?;
            client.send_once(&request)
        };
        let reply = send()?;
        let is_rejected = reply.status == 401
            || reply.has_code("RequestExpired")
            || (matches!(reply.status.as_u16(), 400 | 403) && reply.cause() == Cause::Expired);
        if !is_rejected {
            return Ok(reply);
        }
        // The credential was rejected, so nothing was done and it is safe to send again.
        *self
            .authentication
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = None;
        send()
    }

    /// The request with its whole URL and its credential, and the client that can send it.
    pub fn prepare(
        &self,
        api: Api,
        request: &Request,
        session: &Session,
    ) -> Result<(Client, Request)> {
        let at = |root: &str| {
            let mut request = request.clone();
            request.url.insert_str(0, root);
            request
        };
        let (options, request) = match (&self.credential, self.authentication(session)?) {
            (Credential::Aws(aws), Authentication::Keys(keys)) => {
                let service = if api == Api::Ec2 {
                    Service::Ec2
                } else {
                    Service::Eks
                };
                let (endpoints, now) = (&aws.endpoints, session.now());
                let request = at(&endpoints.url(service)?);
                let signed = keys.sign(request, service, endpoints.region(service)?, now)?;
                (endpoints.client_options(session)?, signed)
            }
            (_, Authentication::Bearer(token, root)) => {
                let root = root.unwrap_or_else(|| self.google_root(api, session));
                let mut sent = at(&root).bearer(token.expose());
                if let Some(project) = self.quota_project(api, &request.url) {
                    sent = sent.header("X-Goog-User-Project", &project);
                }
                (ClientOptions::default(), sent)
            }
            (_, Authentication::Keys(_)) => {
                return Err(Cause::Settings.error("only AWS takes keys"));
            }
        };
        Ok((session.client(options), request))
    }

    /// The project that the google provider would charge this call to, if it would name one.
    fn quota_project(&self, api: Api, path: &str) -> Option<String> {
        if !matches!(self.credential, Credential::Google(_)) {
            return None;
        }
        let machine = &self.session.machine;
        let setting = |name, variable| self.block.get(name).or_else(|| machine.var(variable));
        let overrides = setting("user_project_override", "USER_PROJECT_OVERRIDE")
            .is_some_and(|flag| flag.is_true());
        let named = setting("billing_project", "GOOGLE_BILLING_PROJECT")
            .filter(|_| overrides)
            .or_else(|| machine.var("GOOGLE_CLOUD_QUOTA_PROJECT"));
        match &named {
            Some(project) => project.text(),
            // Only for a cluster does it fall back on the resource's own project.
            None if overrides && api == Api::Gke => {
                path.strip_prefix("/projects/")?.split('/').next()
            }
            None => None,
        }
        .map(str::to_owned)
    }

    fn google_root(&self, api: Api, session: &Session) -> String {
        let (host, setting) = match api {
            Api::CloudSql => ("sqladmin", "sql_custom_endpoint"),
            _ => ("container", "container_custom_endpoint"),
        };
        let variable = format!("GOOGLE_{}", setting.to_ascii_uppercase());
        match (self.argument(setting), &self.credential) {
            (Some(url), _) => url.trim_end_matches('/').to_owned(),
            (None, Credential::Google(google)) => google.credential.api(host, &variable, session),
            (None, _) => String::new(),
        }
    }

    fn authentication(&self, session: &Session) -> Result<Authentication> {
        let mut cached = self
            .authentication
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let has_time_left = |authentication: &&Authentication| {
            let end = match authentication {
                Authentication::Keys(keys) => keys.expiration,
                Authentication::Bearer(token, _) => token.expires,
            };
            end.is_none_or(|end| session.now().duration_until(end).as_mins() >= 2)
        };
        if let Some(authentication) = cached.as_ref().filter(has_time_left) {
            return Ok(authentication.clone());
        }
        let fresh = match &self.credential {
            Credential::Aws(aws) => aws.keys(session).map(Authentication::Keys),
            Credential::Google(google) => google
                .token(session)
                .map(|t| Authentication::Bearer(t, None)),
            Credential::Azure(azure) => azure.cloud.resolve(session).and_then(|cloud| {
                let token = azure.token(&cloud.management, session)?;
                Ok(Authentication::Bearer(token, Some(cloud.management)))
            }),
        };
        match (fresh, cached.as_ref()) {
            (Ok(fresh), _) => Ok(cached.insert(fresh).clone()),
            // The old one may still work for up to two minutes.
            (Err(_), Some(old)) => Ok(old.clone()),
            (Err(error), None) => Err(error),
        }
    }
}

/// The first line of what a service that needs no credential answers, such as an address look-up.
pub fn get_first_line(url: &str, machine: &Machine) -> Result<String> {
    let session = Session::new(machine.clone(), Duration::from_secs(15));
    let reply = session.send(&Request::get(url))?.ok()?;
    Ok(reply
        .body
        .trim()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}
