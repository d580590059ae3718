//! Workload identity federation: another issuer's token, exchanged for Google's.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tflatch_catalog::Version;
use tflatch_http::{ClientOptions, Request, UrlExt, escape, parse_url};

use super::account_in;
use crate::aws::{self, Service};
use crate::program::Program;
use crate::{Block, Cause, Result, Session, Token};

#[derive(Clone, Debug)]
pub(super) struct External {
    pub(super) exchange: Exchange,
    pub(super) source: SubjectSource,
    pub(super) impersonation_url: Option<String>,
}

/// The `credential_source` of an external account.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct SubjectSource {
    file: Option<String>,
    url: Option<SecretString>,
    #[serde(default)]
    headers: BTreeMap<String, SecretString>,
    format: Option<Format>,
    executable: Option<Executable>,
    environment_id: Option<String>,
    region_url: Option<String>,
    regional_cred_verification_url: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Format {
    subject_token_field_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
struct Executable {
    command: SecretString,
}

/// A token exchange as in RFC 8693.
#[derive(Clone, Debug)]
pub(super) struct Exchange {
    pub(super) url: String,
    pub(super) audience: String,
    pub(super) token_type: String,
    pub(super) user_project: Option<String>,
}

impl Exchange {
    pub(super) fn run(&self, subject: &str, scopes: &[&str], session: &Session) -> Result<Token> {
        let (scope, options) = (
            scopes.join(" "),
            self.user_project
                .as_ref()
                .map(|project| json!({"userProject": project}).to_string()),
        );
        let mut form = vec![
            (
                "grant_type",
                "urn:ietf:params:oauth:grant-type:token-exchange",
            ),
            (
                "requested_token_type",
                "urn:ietf:params:oauth:token-type:access_token",
            ),
            ("audience", &self.audience),
            ("scope", &scope),
            ("subject_token", subject),
            ("subject_token_type", &self.token_type),
        ];
        form.extend(options.as_deref().map(|options| ("options", options)));
        let reply = session.send(&Request::post(&self.url).form(&form).with_secret(subject))?;
        reply
            .access_token()
            .map_err(|error| error.context("exchanging the external token"))
    }
}

impl External {
    pub(super) fn token(&self, scopes: &[&str], session: &Session) -> Result<Token> {
        let subject = self.subject_token(session)?;
        self.exchange.run(subject.expose_secret(), scopes, session)
    }

    fn subject_token(&self, session: &Session) -> Result<SecretString> {
        let (source, machine) = (&self.source, &session.machine);
        match source {
            SubjectSource { environment_id: Some(id), .. } if id == "aws1" => self.signed_aws_request(session),
            SubjectSource { file: Some(file), .. } => source.extract(&machine.read(&machine.path(file))?),
            SubjectSource { url: Some(url), .. } => {
                let headers = source.headers.iter();
                let request = headers.fold(Request::get(url.expose_secret()), |request, (name, value)| request.secret_header(name, value.expose_secret()));
                let is_metadata = parse_url(url.expose_secret())?.hostname().starts_with("169.254.");
                let reply = session.client(if is_metadata { ClientOptions::metadata_service() } else { ClientOptions::default() }).send(&request)?;
                source.extract(&reply.ok()?.body)
            }
            SubjectSource { executable: Some(executable), .. } => self.run(executable, session),
            _ => Err(Cause::File.error("the external account's credential_source names no file, url, executable or AWS environment")),
        }
    }

    fn run(&self, executable: &Executable, session: &Session) -> Result<SecretString> {
        #[derive(Deserialize)]
        struct Reply {
            #[serde(alias = "saml_response")]
            id_token: SecretString,
        }
        if session
            .machine
            .text("GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES")
            != Some("1")
        {
            return Err(Cause::Settings.error("the external account runs a program, which needs GOOGLE_EXTERNAL_ACCOUNT_ALLOW_EXECUTABLES=1"));
        }
        let mut words = executable.command.expose_secret().split_whitespace();
        let program = Program::new(words.next().unwrap_or_default(), words)
            .with_var("GOOGLE_EXTERNAL_ACCOUNT_AUDIENCE", &self.exchange.audience)
            .with_var(
                "GOOGLE_EXTERNAL_ACCOUNT_TOKEN_TYPE",
                &self.exchange.token_type,
            )
            .with_var("GOOGLE_EXTERNAL_ACCOUNT_INTERACTIVE", "0");
        let program = self.impersonation_url.iter().fold(program, |program, url| {
            program.with_var(
                "GOOGLE_EXTERNAL_ACCOUNT_IMPERSONATED_EMAIL",
                &account_in(url),
            )
        });
        Ok(program.json::<Reply>(session)?.id_token)
    }

    /// From AWS, the subject token is a signed `GetCallerIdentity` that Google sends on.
    fn signed_aws_request(&self, session: &Session) -> Result<SecretString> {
        let region = self.aws_region(session)?;
        let template = self.source.regional_cred_verification_url.as_deref();
        let url = template
            .unwrap_or(
                "https://sts.{region}.amazonaws.com?Action=GetCallerIdentity&Version=2011-06-15",
            )
            .replace("{region}", &escape(&region));
        let request = Request::post(&url)
            .header("host", parse_url(&url)?.hostname())
            .header("x-goog-cloud-target-resource", &self.exchange.audience);
        // Google's library knows two sources of keys: the environment, then the instance.
        let machine = session.machine.only(|name| {
            matches!(
                name,
                "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" | "AWS_SESSION_TOKEN"
            )
        });
        let mut block = Block::default();
        if let Some((server, _)) = self
            .source
            .url
            .as_ref()
            .and_then(|url| url.expose_secret().split_once("/latest/"))
        {
            block = block.with_text("ec2_metadata_service_endpoint", server);
        }
        let keys = aws::select(&block, aws::Reader::Provider(Version::NEWEST), &machine)
            .credential?
            .keys(session)?;
        let signed = keys.sign(request, Service::Sts, &region, session.now())?;
        let capitalised = |name: &str| {
            if name == "authorization" {
                "Authorization".to_owned()
            } else {
                name.to_owned()
            }
        };
        let headers: Vec<_> = signed
            .headers
            .iter()
            .map(|(name, value)| json!({"key": capitalised(name), "value": value}))
            .collect();
        Ok(escape(&json!({"url": url, "method": "POST", "headers": headers}).to_string()).into())
    }

    fn aws_region(&self, session: &Session) -> Result<String> {
        if let Some(region) = session
            .machine
            .first_var(&["AWS_REGION", "AWS_DEFAULT_REGION"])
        {
            return Ok(region.shown());
        }
        let url = self
            .source
            .region_url
            .as_deref()
            .and_then(|url| url.split_once("/latest/"));
        let (server, path) = url.ok_or_else(|| {
            Cause::Settings.error("the external account needs AWS_REGION or a region_url")
        })?;
        let mut zone = aws::InstanceMetadata::open(server, session)?
            .get(path)?
            .ok()?
            .body
            .trim()
            .to_owned();
        zone.pop();
        Ok(zone)
    }
}

impl SubjectSource {
    fn extract(&self, text: &str) -> Result<SecretString> {
        let Some(field) = self
            .format
            .as_ref()
            .and_then(|format| format.subject_token_field_name.as_deref())
        else {
            return Ok(text.trim().into());
        };
        let json: Json = serde_json::from_str(text).unwrap_or_default();
        let token = json[field].as_str().map(Into::into);
        token.ok_or_else(|| {
            Cause::BadReply.error(format!(
                "the external account's source gave no JSON with a field `{field}`"
            ))
        })
    }
}
