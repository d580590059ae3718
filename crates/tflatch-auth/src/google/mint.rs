//! From a credential to an access token.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use tflatch_http::{ClientOptions, Request, escape, with_query};

use super::file::{KeyFile, ServiceAccount, User};
use super::{Base, Credential, account_in, external};
use crate::token::sign_jwt;
use crate::{Block, Cause, Response, Result, Session, Setting, Token};

const CLOUD_PLATFORM: &str = "https://www.googleapis.com/auth/cloud-platform";
/// Without this scope, GKE knows a service account only by its number.
const EMAIL: &str = "https://www.googleapis.com/auth/userinfo.email";

impl Credential {
    /// Obtains an access token. GKE takes it as it is.
    pub fn token(&self, session: &Session) -> Result<Token> {
        let scopes = match self.scopes.as_slice() {
            [] => vec![CLOUD_PLATFORM, EMAIL],
            scopes => scopes.iter().map(Setting::require).collect::<Result<_>>()?,
        };
        let Some(impersonation) = &self.impersonate else {
            return self.base_token(&scopes, session);
        };
        let source = self.base_token(&[CLOUD_PLATFORM], session)?;
        let delegates = impersonation
            .delegates
            .iter()
            .map(Setting::require)
            .collect::<Result<Vec<_>>>()?;
        impersonate(
            &source,
            &self.impersonation_url(impersonation.account.require()?, session),
            &delegates,
            &scopes,
            session,
        )
    }

    /// The root of an API, which the provider's variable for it can move.
    pub fn api(&self, name: &str, variable: &str, session: &Session) -> String {
        let custom = session
            .machine
            .text(variable)
            .map(|url| url.trim_end_matches('/').to_owned());
        custom.unwrap_or_else(|| format!("https://{name}.{}/v1", self.universe))
    }

    fn impersonation_url(&self, account: &str, session: &Session) -> String {
        let api = self.api(
            "iamcredentials",
            "GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT",
            session,
        );
        format!(
            "{api}/projects/-/serviceAccounts/{}:generateAccessToken",
            escape(account).replace("%40", "@")
        )
    }

    fn base_token(&self, scopes: &[&str], session: &Session) -> Result<Token> {
        match &self.base {
            Base::AccessToken(setting) | Base::Pending(setting) => {
                let text = setting.require()?;
                if session.machine.exists(&session.machine.path(text)) {
                    return Ok(Token::given(
                        session.machine.read_token(setting)?.expose_secret(),
                    ));
                }
                Ok(Token::given(text.trim()))
            }
            Base::File(file) => file.token(scopes, session),
            Base::Federated(block) => self.federated(block, scopes, session),
            Base::Metadata => metadata(scopes, session),
        }
    }

    fn federated(&self, block: &Block, scopes: &[&str], session: &Session) -> Result<Token> {
        let text = |name| {
            let missing = || Cause::Settings.error(format!("external_credentials lacks {name}"));
            block.written(name).ok_or_else(missing)?.require()
        };
        let exchange = external::Exchange {
            url: format!("https://sts.{}/v1/token", self.universe),
            audience: text("audience")?.to_owned(),
            token_type: "urn:ietf:params:oauth:token-type:jwt".to_owned(),
            user_project: None,
        };
        let source = exchange.run(text("identity_token")?, &[CLOUD_PLATFORM], session)?;
        impersonate(
            &source,
            &self.impersonation_url(text("service_account_email")?, session),
            &[],
            scopes,
            session,
        )
    }
}

impl KeyFile {
    fn token(&self, scopes: &[&str], session: &Session) -> Result<Token> {
        match self {
            Self::ServiceAccount(account) => service_account_token(account, scopes, session)
                .map_err(|error| error.context(format!("authenticating as {}", account.email))),
            Self::User(user) => refresh(user, session),
            Self::External(account) => account.token(scopes, session),
            Self::Impersonated {
                source,
                url,
                delegates,
            } => {
                let delegates: Vec<_> = delegates.iter().map(String::as_str).collect();
                impersonate(
                    &source.token(&[CLOUD_PLATFORM], session)?,
                    url,
                    &delegates,
                    scopes,
                    session,
                )
            }
        }
    }
}

fn service_account_token(
    account: &ServiceAccount,
    scopes: &[&str],
    session: &Session,
) -> Result<Token> {
    let (email, url, now) = (&account.email, &account.token_url, session.now());
    // Dated a little back, for a clock that runs fast.
    let issued = now.as_second() - 10;
    let header = json!({"alg": "RS256", "typ": "JWT", "kid": account.key_id});
    let mut claims = json!({"iss": email, "scope": scopes.join(" "), "aud": url, "iat": issued, "exp": issued + 3600});
    // Outside googleapis.com there is no OAuth exchange, and the JWT itself is the access token.
    if account.universe.is_some() {
        (claims["sub"], claims["aud"]) = (json!(email), json!(""));
        return Ok(Token::given(
            sign_jwt(&header, &claims, &account.key)?.expose_secret(),
        ));
    }
    let jwt = sign_jwt(&header, &claims, &account.key)?;
    let form = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"),
        ("assertion", jwt.expose_secret()),
    ];
    let reply = session.send(
        &Request::post(url)
            .form(&form)
            .with_secret(jwt.expose_secret()),
    )?;
    reply.ok_if_clocks_agree()?.access_token()
}

fn refresh(user: &User, session: &Session) -> Result<Token> {
    let (token, secret) = (
        user.refresh_token.expose_secret(),
        user.client_secret.expose_secret(),
    );
    let mut form = vec![("grant_type", "refresh_token"), ("refresh_token", token)];
    let mut request = Request::post(&user.token_url)
        .with_secret(token)
        .with_secret(secret);
    if user.is_federated {
        request = request.secret_header(
            "authorization",
            &format!(
                "Basic {}",
                STANDARD.encode(format!("{}:{secret}", user.client_id))
            ),
        );
    } else {
        form.extend([
            ("client_id", user.client_id.as_str()),
            ("client_secret", secret),
        ]);
    }
    match session.send(&request.form(&form))?.access_token() {
        Err(error) if matches!(error.cause(), Cause::Rejected | Cause::SignIn) => {
            Err(Cause::SignIn
                .error(format!(
                    "the gcloud login has expired or was revoked: {error}"
                ))
                .with_help("run `gcloud auth application-default login`"))
        }
        outcome => outcome,
    }
}

fn impersonate(
    source: &Token,
    url: &str,
    delegates: &[&str],
    scopes: &[&str],
    session: &Session,
) -> Result<Token> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        access_token: SecretString,
        expire_time: String,
    }
    let delegates: Vec<_> = delegates
        .iter()
        .map(|name| format!("projects/-/serviceAccounts/{}", account_in(name)))
        .collect();
    let request = Request::post(url)
        .bearer(source.expose())
        .json(&json!({"delegates": delegates, "scope": scopes, "lifetime": "3600s"}));
    let reply = session
        .send(&request)
        .and_then(|reply| reply.json::<Reply>());
    let reply =
        reply.map_err(|error| error.context(format!("impersonating {}", account_in(url))))?;
    Ok(Token {
        secret: reply.access_token,
        expires: reply.expire_time.parse().ok(),
    })
}

fn metadata(scopes: &[&str], session: &Session) -> Result<Token> {
    let host = session
        .machine
        .text("GCE_METADATA_HOST")
        .unwrap_or("169.254.169.254");
    let url = format!("http://{host}/computeMetadata/v1/instance/service-accounts/default/token");
    let request = Request::get(with_query(&url, &[("scopes", &scopes.join(","))]))
        .header("metadata-flavor", "Google");
    match session.client(ClientOptions::metadata_service()).send(&request).and_then(Response::access_token) {
        Ok(token) => Ok(token),
        Err(error) if error.cause() == Cause::Unavailable => Err(error),
        Err(error) => Err(Cause::NoCredential
            .error(format!("no Google credential: no token, key or application default login is set, and the metadata server gave none: {error}"))
            .with_help("run `gcloud auth application-default login`; Terraform never uses the account of `gcloud auth login`")),
    }
}
