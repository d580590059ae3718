//! A client that stays authenticated to one cluster for hours.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::SignedDuration;
use serde_json::Value as Json;
use tflatch_http::{ClientOptions, Duplex, Request, UrlExt, parse_url, shown_url};

use super::kubeconfig::context_in;
use super::{Authentication, Connection, SERVICE_ACCOUNT, base};
use crate::{Cause, Issuer, Machine, Response, Result, Session};

/// A plugin may have to call a cloud, or wait for a login in a browser.
const AUTHENTICATION_LIMIT: Duration = Duration::from_mins(1);
/// A credential with less time left than this could expire during a request.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

/// An API server, and a credential that is renewed when it expires or is rejected.
pub struct Api {
    connection: Connection,
    issuer: Option<Issuer>,
    server: String,
    options: ClientOptions,
    session: Session,
    authentication: Mutex<Option<Arc<Authentication>>>,
    context: Option<String>,
    namespace: Option<String>,
}

impl Api {
    /// The kubeconfig files that kubectl would read and that exist.
    pub fn default_kubeconfigs(machine: &Machine) -> Vec<PathBuf> {
        let mut files = match machine.text("KUBECONFIG") {
            Some(list) => std::env::split_paths(list).collect(),
            None => vec![machine.path("~/.kube/config")],
        };
        files.retain(|file| machine.exists(file));
        files
    }

    /// The cluster of a context in these files, or of their current one.
    pub fn of_context(files: &[PathBuf], context: Option<&str>, machine: &Machine) -> Result<Self> {
        let (name, namespace, connection) = context_in(files, context, machine)?;
        Ok(Self {
            context: Some(name),
            namespace,
            ..Self::new(connection, None, machine)?
        })
    }

    /// The cluster that runs this process, if it is in a pod.
    pub fn of_pod(machine: &Machine) -> Option<Result<Self>> {
        Some(Self::new(base::pod(machine)?, None, machine))
    }

    /// A client for a selected connection. `issuer` stands in for the data source of its token.
    pub fn new(connection: Connection, issuer: Option<Issuer>, machine: &Machine) -> Result<Self> {
        let server = connection.cluster.url()?;
        parse_url(&server)?;
        let namespace = connection
            .uses_pod_token()
            .then(|| machine.read(format!("{SERVICE_ACCOUNT}/namespace").as_ref()))
            .and_then(|name| Some(name.ok()?.trim().to_owned()));
        Ok(Self {
            options: connection.cluster.client_options(machine)?,
            connection,
            issuer,
            server,
            session: Session::new(machine.clone(), Duration::ZERO),
            authentication: Mutex::default(),
            context: None,
            namespace,
        })
    }

    /// The server's URL, in a form that is safe to show.
    pub fn server(&self) -> String {
        shown_url(&self.server)
    }

    /// The server's host and port.
    pub fn host_and_port(&self) -> Option<(String, u16)> {
        parse_url(&self.server)
            .ok()
            .map(|url| (url.hostname().to_owned(), url.tcp_port()))
    }

    /// The name of the context, if it came from one.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// The context's namespace, or the pod's.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    /// Sends a request, and tries again until `limit` while the server throttles or fails. Only
    /// a 401 is an error.
    pub fn call(
        &self,
        method: &'static str,
        path: &str,
        body: Option<&Json>,
        limit: Duration,
    ) -> Result<Response> {
        let send = || {
            let authentication = self.authentication()?;
            let mut request = Request::new(method, format!("{}{path}", self.server));
            if let Some(body) = body {
                request = request.json(body);
            }
            let client = self
                .session
                .renewed(limit)
                .client(self.options_with(&authentication));
            client.send(&authentication.attach(request))
        };
        let mut reply = send()?;
        if reply.status == 401 {
            self.forget_credential();
            reply = send()?;
        }
        if reply.status == 401 {
            return Err(reply
                .refusal(Cause::Rejected)
                .with_help("renew the cluster's credential: it is expired or revoked"));
        }
        Ok(reply)
    }

    /// Connects, for a request that turns into another protocol. The caller sends the request.
    pub fn open(&self, path: &str, limit: Duration) -> Result<(Duplex, Request)> {
        let authentication = self.authentication()?;
        let (session, url) = (self.session.renewed(limit), parse_url(&self.server)?);
        let duplex = Duplex::connect(&session.network, &self.options_with(&authentication), &url)?;
        let request = Request::get(format!("{}{path}", self.server));
        Ok((duplex, authentication.attach(request)))
    }

    /// Makes the next request authenticate again.
    pub fn forget_credential(&self) {
        *self
            .authentication
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = None;
    }

    fn options_with(&self, authentication: &Authentication) -> ClientOptions {
        ClientOptions {
            identity: authentication.identity.clone(),
            ..self.options.clone()
        }
    }

    /// The lock is held throughout, so that many waiting requests run a plugin once.
    fn authentication(&self) -> Result<Arc<Authentication>> {
        let mut kept = self
            .authentication
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let soon = self.session.now() + MARGIN;
        let is_fresh = |authentication: &&Arc<Authentication>| {
            authentication.expires.is_none_or(|end| end > soon)
        };
        if let Some(authentication) = kept.as_ref().filter(is_fresh) {
            return Ok(Arc::clone(authentication));
        }
        // As in client-go, no credential travels in the clear.
        if !parse_url(&self.server)?.is_https() {
            return Ok(Arc::default());
        }
        let session = self.session.renewed(AUTHENTICATION_LIMIT);
        let authentication = self
            .connection
            .user
            .authenticate(self.issuer.as_ref(), &session)?;
        Ok(Arc::clone(kept.insert(Arc::new(authentication))))
    }
}
