//! Uploads to tflatch-registry, or to any Terralist.

use std::io::Read;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde_json::Value as Json;
use tflatch_catalog::registry::Code;
use tflatch_http::{ClientOptions, Environment, ErrorKind, Network, Request, shown_url};
use tflatch_report::{printable, quoted};

use super::form::Payload;
use super::key::KEY_PREFIX;
use super::{Error, PackedModule, Release, Target};
use crate::Refusal;
use crate::wire::{UNCHANGED_HEADER, field};

const PROBE_LIMIT: Duration = Duration::from_secs(10);

/// Publishes with one credential.
pub struct Client<'a> {
    network: Network,
    limit: Duration,
    token: SecretString,
    progress: &'a dyn Fn(u64, u64),
}

/// An upload that was accepted.
#[derive(Debug, Default)]
pub struct Published {
    /// Whether the registry had exactly this content already.
    pub unchanged: bool,
    /// Warnings for the publisher.
    pub warnings: Vec<String>,
}

impl<'a> Client<'a> {
    /// `token` goes after `Bearer`. `progress` is called with the bytes sent and the total.
    pub fn new(
        environment: Environment,
        token: SecretString,
        limit: Duration,
        progress: &'a dyn Fn(u64, u64),
    ) -> Self {
        Self {
            network: Network::new(environment, limit),
            limit,
            token,
            progress,
        }
    }

    /// Uploads a module's archive.
    pub fn module(&self, target: &Target, module: &PackedModule) -> Result<Published, Error> {
        let form = Payload::form(
            &[(field::UNWRAPPED, "true")],
            &[(field::MODULE, "module.zip", module.archive.path())],
        )?;
        let too_old = "is too old to accept uploaded files, which needs Terralist 0.7.0; \
            upgrade it, or put the archive where it can fetch it and pass --from-url";
        self.upload(target, "upload-files", &form, too_old)
    }

    /// Uploads a provider's files.
    pub fn provider(&self, target: &Target, release: &Release) -> Result<Published, Error> {
        let never = "does not accept uploaded provider files (Terralist never does); \
            put the release where it can fetch it and pass --from-url";
        self.upload(target, "upload-files", &release.form()?, never)
    }

    /// Has the registry fetch a [`ModuleUpload`](crate::wire::ModuleUpload), or [a release](Release::at).
    pub fn fetch(&self, target: &Target, body: &impl Serialize) -> Result<Published, Error> {
        let other =
            "has no upload route; it is neither tflatch-registry nor Terralist, so check the host";
        self.upload(target, "upload", &Payload::json(body), other)
    }

    fn upload(
        &self,
        target: &Target,
        action: &str,
        payload: &Payload,
        without_route: &str,
    ) -> Result<Published, Error> {
        for with_namespace in [true, false] {
            let answer = self.post(&target.action_url(action, with_namespace), payload)?;
            if answer.has_route() {
                let mut published = answer.into_result()?;
                published.warnings.extend((!with_namespace).then(|| {
                    "this Terralist is older than 0.10, so the key chose the namespace".to_owned()
                }));
                return Ok(published);
            }
        }
        let discovery = Request::get(target.url("/.well-known/terraform.json"));
        let answer = self.exchange(discovery, None, PROBE_LIMIT)?;
        let what = if answer.body["modules.v1"].is_string() {
            without_route
        } else {
            "is not a registry: it serves no /.well-known/terraform.json; check the host"
        };
        Err(Error::Input(format!("{} {what}", target.host)))
    }

    fn post(&self, url: &str, payload: &Payload) -> Result<Answer, Error> {
        match self.exchange(Request::post(url), Some(payload), self.limit) {
            // A server that refuses a large body hangs up on it, and the reason is lost with the
            // connection. An empty body gets the same refusal, unless it was about the body.
            Err(Error::Transport(lost))
                if matches!(
                    lost.kind(),
                    ErrorKind::Connect | ErrorKind::TlsTimeout | ErrorKind::NoReply
                ) =>
            {
                let empty = Payload::form(&[], &[])?;
                let again = self.exchange(Request::post(url), Some(&empty), PROBE_LIMIT);
                let is_informative =
                    |answer: &Answer| matches!(answer.status, 401 | 403) || !answer.has_route();
                again
                    .ok()
                    .filter(is_informative)
                    .ok_or(Error::Transport(lost))
            }
            outcome => outcome,
        }
    }

    fn exchange(
        &self,
        request: Request,
        payload: Option<&Payload>,
        limit: Duration,
    ) -> Result<Answer, Error> {
        let token = self.token.expose_secret();
        let mut request = request.bearer(token);
        let length = payload.map_or(0, Payload::length);
        let mut bytes = None;
        if let Some(payload) = payload {
            request = request.header("content-type", &payload.media_type);
            bytes = Some(payload.open(|done| (self.progress)(done, length))?);
        }
        let client =
            tflatch_http::Client::new(self.network.renewed(limit), ClientOptions::default());
        let body = bytes.as_mut().map(|bytes| (bytes as &mut dyn Read, length));
        let mut reply = client.upload(request, body).map_err(Error::Transport)?;
        // A body that is cut short reads as one that is not JSON.
        let mut text = reply.text().unwrap_or_default();
        let key = token.trim_start_matches(KEY_PREFIX);
        // A server may repeat the key. A very short one would be found inside ordinary words.
        if key.len() >= 12 {
            *text = text.replace(key, "[key]");
        }
        Ok(Answer {
            status: reply.status.as_u16(),
            body: serde_json::from_str(&text).unwrap_or_default(),
            location: reply.header("location").map(|to| quoted(&shown_url(to))),
            unchanged: reply.header(UNCHANGED_HEADER).is_some(),
        })
    }
}

struct Answer {
    status: u16,
    body: Json,
    location: Option<String>,
    unchanged: bool,
}

impl Answer {
    /// Terralist answers a path that it does not know in plain text, or with its web page.
    fn has_route(&self) -> bool {
        self.body.get("errors").is_some() || !matches!(self.status, 200 | 404 | 405)
    }

    fn into_result(self) -> Result<Published, Error> {
        let texts = |name: &str| match &self.body[name] {
            Json::Array(list) => list.iter().filter_map(Json::as_str).map(quoted).collect(),
            one => Vec::from_iter(one.as_str().map(quoted)),
        };
        let mut errors = texts("errors");
        if self.status == 200 && errors.is_empty() {
            return Ok(Published {
                unchanged: self.unchanged,
                warnings: texts("warnings"),
            });
        }
        if errors.is_empty() {
            errors.push(match (self.status, &self.location) {
                (_, Some(to)) => format!("it redirects to {to}, and tflatch does not send the key there"),
                (401 | 403, _) => "it gave no reason, as Terralist does for a key that is unknown, expired or not allowed here".to_owned(),
                (413, _) => "it gave no reason, as a proxy does for a body over its limit".to_owned(),
                _ => "it gave no reason; the answer may be a proxy's".to_owned(),
            });
        }
        let sent: Refusal = serde_json::from_value(self.body).unwrap_or_default();
        let fix = if sent.fix.is_empty() {
            next_step(self.status, &errors.concat()).to_owned()
        } else if Code::ALL.iter().any(|code| code.fix() == sent.fix) {
            // The registry's standard advice, which redaction would damage where it shows how to send a key.
            sent.fix
        } else {
            quoted(&sent.fix)
        };
        let refusal = Refusal {
            errors,
            code: quoted(&sent.code),
            step: quoted(&sent.step),
            identity: quoted(&sent.identity),
            fix,
            // Redaction would take a bare id for a secret.
            request_id: printable(&sent.request_id).into(),
        };
        Err(Error::Refused {
            status: self.status,
            refusal: refusal.into(),
        })
    }
}

/// The next step for a refusal that has none, as from Terralist or a proxy.
fn next_step(status: u16, reason: &str) -> &'static str {
    match status {
        300..=399 => "publish to the host that it redirects to, if you trust that with the key",
        401 | 403 => {
            "check that the key is this namespace's; TFLATCH_REGISTRY_KEY overrides Terraform's token for the host"
        }
        413 => "raise the limit on a request's body in the proxy or ingress",
        _ if reason.contains("already exists") => {
            "publish it as a new version, or delete the old one first"
        }
        _ if reason.starts_with("download failure") => {
            "give --from-url a URL that the server may read, or leave it out to send a module's files"
        }
        _ => "look for this request in the log of the registry, and of any proxy in front of it",
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_refusal_ends_with_a_next_step() {
        for (status, body, words) in [
            (
                409,
                json!({"errors": ["version 1.4.0 already exists"]}),
                "new version",
            ),
            (
                409,
                json!({"errors": ["download failure: AccessDenied"]}),
                "--from-url",
            ),
            (401, json!(null), "TFLATCH_REGISTRY_KEY"),
            (502, json!(null), "proxy"),
            (
                409,
                json!({"errors": ["already exists"], "fix": "its own"}),
                "its own",
            ),
        ] {
            let answer = Answer {
                status,
                body,
                location: None,
                unchanged: false,
            };
            let Err(Error::Refused { refusal, .. }) = answer.into_result() else {
                panic!("{status} was taken for a success");
            };
            assert!(refusal.fix.contains(words), "{}", refusal.fix);
        }
    }
}
