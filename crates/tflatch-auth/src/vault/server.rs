//! Requests to Vault.

use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value as Json, json};
use tflatch_http::{
    Certificate, ClientIdentity, ClientOptions, ProxySource, Request, Trust, escape_path,
};

use super::{Credential, Login, Method};
use crate::token::{after, seconds};
use crate::{Cause, Client, Machine, Response, Result, Session, Setting, Token};

/// A client for one Vault server.
pub struct Server<'a> {
    credential: &'a Credential,
    session: &'a Session,
    /// Its URL, with no slash at its end.
    pub address: &'a str,
    /// The HTTP client.
    pub client: Client,
}

impl Credential {
    /// Logs in if need be, and asks an engine for a new token. The Kubernetes engine takes a
    /// `body`, and the GCP engine does not.
    pub fn engine_token(
        &self,
        path: &str,
        body: Option<&Json>,
        session: &Session,
    ) -> Result<Token> {
        if session.is_probe() {
            self.refuse_approle_login()?;
        }
        let server = self.server(session)?;
        let login = server.token()?;
        let field = body.map_or("token", |_| "service_account_token");
        let now = session.now();
        let reply = server
            .call(path, body, &login)
            .and_then(|reply| server.engine_reply(&reply, &login));
        let reply = reply.map_err(|error| error.context(format!("asking for {path}")))?;
        let missing = || {
            Cause::BadReply
                .error(format!("{path} gave no `{field}`"))
                .with_help(
                    "name the token path of a GCP engine, or the creds path of a Kubernetes engine",
                )
        };
        let mut token = Token::given(reply["data"][field].as_str().ok_or_else(missing)?);
        let stated = seconds(&reply["data"]["expires_at_seconds"])
            .and_then(|end| Timestamp::from_second(end).ok());
        let mut ends = vec![token.expires, stated];
        if let Some(lease) = seconds(&reply["lease_duration"]).filter(|&lease| lease > 0) {
            // A lease expires with the Vault token that created it.
            ends.extend([
                after(now, lease),
                login.expires.or_else(|| server.look_up(&login).ok()?.1),
            ]);
        }
        token.expires = ends.into_iter().flatten().min();
        Ok(token)
    }

    /// A client for the configured server.
    pub fn server<'a>(&'a self, session: &'a Session) -> Result<Server<'a>> {
        let address = self.address.as_ref().ok_or_else(|| {
            Cause::Settings
                .error("Vault has no address")
                .with_help("set VAULT_ADDR")
        })?;
        let client = session.client(self.client_options(&session.machine)?);
        Ok(Server {
            credential: self,
            session,
            address: address.require()?.trim_end_matches('/'),
            client,
        })
    }

    /// An argument of the provider's block, or else a variable.
    pub fn setting(&self, argument: &str, variable: &str, machine: &Machine) -> Option<Setting> {
        self.block.get(argument).or_else(|| machine.var(variable))
    }

    /// The configured proxy and TLS settings.
    pub fn client_options(&self, machine: &Machine) -> Result<ClientOptions> {
        let setting = |argument, variable| self.setting(argument, variable, machine);
        let trust = if let Some(skip) =
            setting("skip_tls_verify", "VAULT_SKIP_VERIFY").filter(Setting::is_true)
        {
            Trust::Unverified(skip.origin.to_string())
        } else if let Some(file) = setting("ca_cert_file", "VAULT_CACERT") {
            machine.read_trust(&file)?
        } else if let Some(pem) = machine.var("VAULT_CACERT_BYTES") {
            Trust::pem(pem.require()?, &pem.origin)?
        } else if let Some(folder) = setting("ca_cert_dir", "VAULT_CAPATH") {
            let files = machine.list(&machine.path(folder.require()?));
            let found = files.iter().filter_map(|file| {
                Certificate::all(&machine.read(file).ok()?, &folder.origin).ok()
            });
            Trust::Only(found.flatten().collect(), folder.origin.to_string())
        } else {
            Trust::System
        };
        let pair = |argument, variable| {
            self.block
                .block("client_auth")
                .and_then(|block| block.get(argument))
                .or_else(|| machine.var(variable))
        };
        let identity = pair("cert_file", "VAULT_CLIENT_CERT")
            .zip(pair("key_file", "VAULT_CLIENT_KEY"))
            .map(|(certificate, key)| {
                Result::<_>::Ok(ClientIdentity::from_pem(
                    machine.read_token(&certificate)?.expose_secret(),
                    machine.read_token(&key)?.expose_secret(),
                    &certificate.origin,
                )?)
            });
        let proxy = machine.first_var(&["VAULT_PROXY_ADDR", "VAULT_HTTP_PROXY"]);
        Ok(ClientOptions {
            proxy: proxy
                .as_ref()
                .map(Setting::as_proxy)
                .transpose()?
                .map_or(ProxySource::Environment, ProxySource::Always),
            trust,
            identity: identity.transpose()?,
            server_name: setting("tls_server_name", "VAULT_TLS_SERVER_NAME")
                .as_ref()
                .map(Setting::shown),
        })
    }
}

impl Server<'_> {
    /// The stored token, or a new one from a login.
    pub fn token(&self) -> Result<Token> {
        let text: SecretString = match &self.credential.method {
            Method::Token(token) => token.require()?.trim().into(),
            Method::File(path) => self.session.machine.read(path)?.trim().into(),
            Method::Helper(program) => program.stdout(self.session)?.trim().into(),
            Method::Login(login) => {
                return self
                    .log_in(login)
                    .map_err(|error| error.context(format!("logging in at {}", login.path)));
            }
            Method::Other(name) => {
                return Err(Cause::Undetermined
                    .error(format!("tflatch does not perform {name}"))
                    .with_help("run `terraform plan` to try this login"));
            }
        };
        if text.expose_secret().is_empty() {
            return Err(Cause::SignIn
                .error("the stored Vault token is empty")
                .with_help("run `vault login`"));
        }
        Ok(Token {
            secret: text,
            expires: None,
        })
    }

    /// Reads a path, or writes to it when there is a body.
    pub fn call(&self, path: &str, body: Option<&Json>, token: &Token) -> Result<Response> {
        self.client.send(
            &self
                .request(path, body)?
                .secret_header("x-vault-token", token.expose()),
        )
    }

    /// What Vault knows of a token, and its expiry.
    pub fn look_up(&self, token: &Token) -> Result<(Json, Option<Timestamp>)> {
        let reply = self.call("auth/token/lookup-self", None, token)?;
        if reply.status == 403 && reply.cause() != Cause::Firewall {
            let refusal = reply
                .refusal(Cause::Rejected)
                .context("the Vault token is expired, revoked or from another server");
            return Err(refusal.with_help("log in again, or use a login in place of a fixed token"));
        }
        let data = reply.json::<Json>()?["data"].take();
        let end = data["expire_time"]
            .as_str()
            .and_then(|end| end.parse().ok());
        Ok((data, end))
    }

    /// Vault answers 403 both for a dead token and for a missing policy. A look-up tells them apart.
    fn engine_reply(&self, reply: &Response, token: &Token) -> Result<Json> {
        match reply.status.as_u16() {
            403 if reply.cause() != Cause::Firewall => self
                .look_up(token)
                .and(Err(reply.refusal(Cause::MissingRole))),
            400 if reply.body.contains("does not exist") => Err(reply.refusal(Cause::NotFound)),
            400 => Err(reply.refusal(Cause::Settings)),
            _ => reply.json(),
        }
    }

    fn log_in(&self, login: &Login) -> Result<Token> {
        let mut values = Vec::new();
        for (name, parameter) in &login.parameters {
            values.push((name, parameter.read(&self.session.machine)?));
        }
        let body: Map<_, _> = values
            .iter()
            .map(|(name, value)| ((*name).clone(), json!(value.expose_secret())))
            .collect();
        let request = self.request(&login.path, Some(&body.into()))?;
        let secrets = values.iter().filter(|(name, _)| *name != "role");
        let now = self.session.now();
        let reply = self
            .client
            .send(&secrets.fold(request, |request, (_, value)| {
                request.with_secret(value.expose_secret())
            }))?;
        if reply.cause() == Cause::MissingRole {
            return Err(reply.refusal(Cause::Rejected));
        }
        let auth = reply.json::<Json>()?["auth"].take();
        let life = seconds(&auth["lease_duration"]).filter(|&life| life > 0);
        Ok(Token {
            secret: reply.string_at("/auth/client_token")?.into(),
            expires: life.and_then(|life| after(now, life)),
        })
    }

    fn request(&self, path: &str, body: Option<&Json>) -> Result<Request> {
        let url = format!("{}/v1/{}", self.address, escape_path(path));
        let mut request = match body {
            Some(body) => Request::post(url).json(body),
            None => Request::get(url),
        };
        // A token lives in the namespace of the login that made it.
        let of_login = match &self.credential.method {
            Method::Login(login) => login.namespace.clone(),
            _ => None,
        };
        let namespace = of_login.or_else(|| {
            self.credential
                .setting("namespace", "VAULT_NAMESPACE", &self.session.machine)
        });
        if let Some(namespace) = namespace.filter(Setting::is_set) {
            request = request.header("x-vault-namespace", namespace.require()?);
        }
        for header in self.credential.block.blocks("headers") {
            if let Some((name, value)) = header.get("name").zip(header.get("value")) {
                request = request.secret_header(name.require()?, value.require()?);
            }
        }
        Ok(request.header("x-vault-request", "true"))
    }
}
