//! Both ends of the exec protocol: answering as a plugin, and running one.

use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::Exec;
use crate::plugin::Plugin;
use crate::program::{Program, base_name, masked};
use crate::token::roughly;
use crate::{Cause, Machine, Result, Session, Setting, Token};

const V1: &str = "client.authentication.k8s.io/v1";
const V1BETA1: &str = "client.authentication.k8s.io/v1beta1";
const INFO: &str = "KUBERNETES_EXEC_INFO";

/// client-go keeps a token until the very second that it is told, and never retries a 401.
const MARGIN: SignedDuration = SignedDuration::from_mins(1);

/// What the caller of a plugin asked for.
#[derive(Clone, Copy, Debug)]
pub struct Asked {
    api_version: &'static str,
}

impl Asked {
    /// Reads `KUBERNETES_EXEC_INFO`. Callers that do not set it take v1beta1.
    pub fn read(machine: &Machine) -> Result<Self> {
        let Some(info) = machine.text(INFO) else {
            return Ok(Self {
                api_version: V1BETA1,
            });
        };
        let info: Json = serde_json::from_str(info)
            .map_err(|_| Cause::ApiVersion.error(format!("{INFO} is not JSON")))?;
        match info["apiVersion"].as_str() {
            Some(V1) => Ok(Self { api_version: V1 }),
            Some(V1BETA1) | None => Ok(Self {
                api_version: V1BETA1,
            }),
            Some(other) => {
                Err(Cause::ApiVersion
                    .error(format!("the caller asks for {}", other.escape_debug())))
            }
        }
    }

    /// The `ExecCredential` to print.
    pub fn answer(self, token: &Token, now: Timestamp) -> Result<SecretString> {
        if token.expose().is_empty() {
            return Err(Cause::BadReply.error("the token that was issued is empty"));
        }
        let mut status = json!({"token": token.expose()});
        if let Some(end) = token.expires {
            let life = end.duration_since(now);
            if !life.is_positive() {
                return Err(
                    Cause::Expired.error(format!("the token expired {} ago", roughly(life)))
                );
            }
            // A time in the past would have the plugin run again for every request.
            let early = end - MARGIN.min(life / 2);
            status["expirationTimestamp"] = format!("{early:.0}").into();
        }
        Ok(json!({"apiVersion": self.api_version, "kind": "ExecCredential", "spec": {}, "status": status}).to_string().into())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    api_version: String,
    status: Status,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) token: Option<SecretString>,
    pub(super) expiration_timestamp: Option<String>,
    pub(super) client_certificate_data: Option<String>,
    pub(super) client_key_data: Option<SecretString>,
}

impl Exec {
    pub(crate) fn shown(&self, machine: &Machine) -> String {
        let words: Vec<_> = self
            .command
            .iter()
            .chain(&self.arguments)
            .map(Setting::shown)
            .collect();
        masked(words.iter().map(String::as_str), machine)
    }

    /// Our own plugin is run in this process, where the session's limits and guards hold.
    fn run_here(&self, session: &Session) -> Result<Status> {
        let mut own = session.clone();
        for (name, value) in &self.variables {
            own.machine = own.machine.with_var(name, value.require()?);
        }
        let words = self
            .arguments
            .iter()
            .map(Setting::require)
            .collect::<Result<Vec<_>>>()?;
        session.announce(&self.shown(&session.machine));
        let token = Plugin::from_words(&words)?.token(&own)?;
        Ok(Status {
            token: Some(token.secret),
            expiration_timestamp: token.expires.map(|end| end.to_string()),
            client_certificate_data: None,
            client_key_data: None,
        })
    }

    pub(crate) fn check_installed(&self, machine: &Machine) -> Result<()> {
        match self.command.as_ref().and_then(Setting::text) {
            Some(command) if !machine.has_program(command) => Err(Cause::Helper
                .error(format!("the plugin `{command}` is not found here"))
                .with_help("install it, or put it on PATH")),
            _ => Ok(()),
        }
    }

    pub(super) fn run(&self, session: &Session) -> Result<Status> {
        if self.program_name() == Some("tflatch") {
            self.check_installed(&session.machine)?;
            return self.run_here(session);
        }
        let lacking = || Cause::Settings.error(format!("{} has no command", self.origin));
        let arguments = self
            .arguments
            .iter()
            .map(Setting::require)
            .collect::<Result<Vec<_>>>()?;
        let mut program = Program::new(
            self.command.as_ref().ok_or_else(lacking)?.require()?,
            arguments,
        );
        for (name, value) in &self.variables {
            program = program.with_var(name, value.require()?);
        }
        let version = self
            .api_version
            .as_ref()
            .map_or(Ok(V1BETA1), Setting::require)?;
        let info = json!({"apiVersion": version, "kind": "ExecCredential", "spec": {"interactive": false}});
        let program = program.with_var(INFO, &info.to_string());
        let answer: Answer = program.json(session)?;
        if answer.api_version != version {
            return Err(Cause::ApiVersion.error(format!(
                "{} asks for {version}, and the plugin answers in another version",
                self.origin
            )));
        }
        match &answer.status.token {
            Some(token) if !token.expose_secret().is_empty() => Ok(answer.status),
            _ if answer.status.client_certificate_data.is_some() => Ok(Status {
                token: None,
                ..answer.status
            }),
            _ => Err(program.failure(session, "printed neither a token nor a certificate")),
        }
    }

    pub(super) fn program_name(&self) -> Option<&str> {
        self.command.as_ref()?.text().map(base_name)
    }
}
