//! How the backend or a resource authenticates to a storage account's data plane.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use tflatch_http::{Request, escape, with_query};

use super::fields::Fields;
use super::{Credential, Reader, select};
use crate::chain::{Chain, Description};
use crate::{Block, Cause, Machine, Result, Selection, Session, Setting, Source, Token};

const API_VERSION: &str = "2023-11-03";

/// How a request to a storage account is authorized.
#[derive(Clone, Debug)]
pub enum Access {
    /// The account's key.
    Key(Setting),
    /// A shared access signature.
    Sas(Setting),
    /// An Entra token goes to the data plane itself.
    Entra(Credential),
    /// An Entra token fetches the account's key from Resource Manager.
    ListedKey {
        /// The credential that may list keys.
        credential: Credential,
        /// The account's resource group.
        group: Option<Setting>,
    },
}

/// Selects what the `azurerm` backend would use.
pub fn select_backend(block: &Block, reader: Reader, machine: &Machine) -> Selection<Access> {
    let fields = Fields { block, machine };
    let mut chain = Chain::new();
    if let Some(key) = fields.get("access_key") {
        chain.offer(
            Source::AccessKey,
            &key.origin.clone(),
            "the account's key comes before every other method",
            || Ok(Access::Key(key)),
        );
    }
    if let Some(sas) = fields.get("sas_token") {
        chain.offer(
            Source::SasToken,
            &sas.origin.clone(),
            "a SAS token comes before Entra",
            || Ok(Access::Sas(sas)),
        );
    }
    let entra = select(block, reader, machine);
    let Some(winner) = chain.choice.winner.clone() else {
        let group = fields.get("resource_group_name");
        let direct = fields.is_on("use_azuread_auth");
        return entra.map(|credential| {
            if direct {
                Access::Entra(credential)
            } else {
                Access::ListedKey { credential, group }
            }
        });
    };
    let passed_over = entra.choice.winner.iter().chain(&entra.choice.shadowed);
    for candidate in passed_over.filter(|candidate| candidate.source != Source::AzureCli) {
        chain
            .choice
            .shadow(candidate.source, &candidate.origin, &winner.origin);
    }
    chain.finish("no Azure credential is set")
}

/// What the provider presents to a storage service. The file service takes only the account's key.
pub fn provider_access(
    credential: Credential,
    block: &Block,
    service: &str,
    group: Option<Setting>,
    machine: &Machine,
) -> Access {
    if service != "file" && (Fields { block, machine }).is_on("storage_use_azuread") {
        Access::Entra(credential)
    } else {
        Access::ListedKey { credential, group }
    }
}

/// The cloud that a block names.
pub fn cloud_of(block: &Block, machine: &Machine) -> super::cloud::Choice {
    super::cloud::Choice::of(Fields { block, machine })
}

/// A read of a storage account.
pub struct Read<'a> {
    /// The account's name.
    pub account: &'a str,
    /// The service's URL, with no slash at its end.
    pub service: &'a str,
    /// The path, which starts with a slash.
    pub path: &'a str,
    /// Sorted by name, as the signature needs.
    pub query: &'a [(&'a str, &'a str)],
    /// Whether it goes to the table service, which has its own signature and answers only in JSON.
    pub is_table: bool,
}

impl Access {
    /// Whose credential it is, as far as files tell.
    pub fn describe(&self, machine: &Machine) -> Description {
        match self {
            Self::Key(_) => Description::default(),
            Self::Sas(sas) => Description {
                expires: sas.text().and_then(sas_expiry),
                ..Description::default()
            },
            Self::Entra(credential) | Self::ListedKey { credential, .. } => {
                credential.describe(machine)
            }
        }
    }

    /// The request, and the Entra token behind it if there is one.
    pub fn authorize(&self, read: &Read, session: &Session) -> Result<(Request, Option<Token>)> {
        let url = with_query(&format!("{}{}", read.service, read.path), read.query);
        let request = |url: &str| {
            let request = Request::get(url).header("x-ms-version", API_VERSION);
            if read.is_table {
                request.header("accept", "application/json;odata=nometadata")
            } else {
                request
            }
        };
        match self {
            Self::Key(key) => Ok((
                read.sign(request(&url), key.require()?, session.now())?,
                None,
            )),
            Self::Sas(sas) => {
                let sas = sas.require()?.trim_start_matches('?');
                let signature = sas
                    .split('&')
                    .find_map(|pair| pair.strip_prefix("sig="))
                    .unwrap_or(sas);
                Ok((
                    request(&format!("{url}&{sas}")).with_secret(signature),
                    None,
                ))
            }
            Self::Entra(credential) => {
                let token = credential.token("https://storage.azure.com", session)?;
                Ok((request(&url).bearer(token.expose()), Some(token)))
            }
            Self::ListedKey { credential, group } => {
                let (key, token) = list_key(credential, group.as_ref(), read.account, session)?;
                Ok((
                    read.sign(request(&url), key.expose_secret(), session.now())?,
                    Some(token),
                ))
            }
        }
    }
}

impl Read<'_> {
    /// Shared Key authorization for a GET with no body and no conditions.
    fn sign(&self, request: Request, key: &str, now: Timestamp) -> Result<Request> {
        let key = STANDARD
            .decode(key.trim())
            .map_err(|_| Cause::Settings.error("the storage account's key is not base64"))?;
        let date = DateTimePrinter::new()
            .timestamp_to_rfc9110_string(&now)
            .unwrap_or_default();
        let resource = format!("/{}{}", self.account, self.path);
        let mut lines = Vec::new();
        if self.is_table {
            lines.extend([format!("GET\n\n\n{date}"), resource]);
        } else {
            lines.push(format!("GET{}x-ms-date:{date}", "\n".repeat(12)));
            lines.extend([format!("x-ms-version:{API_VERSION}"), resource]);
            let parameter =
                |(name, value): &(&str, &str)| format!("{}:{value}", name.to_lowercase());
            lines.extend(self.query.iter().map(parameter));
        }
        let signature = hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, &key),
            lines.join("\n").as_bytes(),
        );
        let signature = STANDARD.encode(signature);
        Ok(request
            .header("x-ms-date", &date)
            .header(
                "authorization",
                &format!("SharedKey {}:{signature}", self.account),
            )
            .with_secret(&signature))
    }
}

fn list_key(
    credential: &Credential,
    group: Option<&Setting>,
    account: &str,
    session: &Session,
) -> Result<(SecretString, Token)> {
    let management = credential.cloud.resolve(session)?.management;
    let token = credential.token(&management, session)?;
    let subscription = escape(&credential.subscription_id(&session.machine)?);
    let subscription = format!("{management}/subscriptions/{subscription}");
    let group = match group {
        Some(group) => Some(group.require()?.to_owned()),
        None => group_of(account, &subscription, &token, session),
    };
    let group = group.ok_or_else(|| {
        Cause::Undetermined.error(
            "the storage account's resource group is not known, and its key is looked up there",
        )
    })?;
    let url = format!(
        "{subscription}/resourceGroups/{}/providers/Microsoft.Storage/storageAccounts/{}/listKeys?api-version=2023-05-01",
        escape(&group),
        escape(account),
    );
    let reply = session.send(&Request::post(url).bearer(token.expose()))?;
    let key = (reply.string_at("/keys/0/value"))
        .map_err(|error| error.context("listing the storage account's keys"))?;
    Ok((key.into(), token))
}

/// Finds an account among those of the subscription at this URL, as the provider does.
fn group_of(account: &str, subscription: &str, token: &Token, session: &Session) -> Option<String> {
    let mut url = format!(
        "{subscription}/providers/Microsoft.Storage/storageAccounts?api-version=2025-08-01"
    );
    // The session's time limit ends a listing that never does.
    loop {
        let reply = session
            .send(&Request::get(url).bearer(token.expose()))
            .ok()?;
        let page: serde_json::Value = reply.json().ok()?;
        let mut accounts = page["value"].as_array()?.iter();
        if let Some(found) = accounts.find(|found| found["name"] == account) {
            return Some(found["id"].as_str()?.split('/').nth(4)?.to_owned());
        }
        let next = page["nextLink"].as_str()?;
        url = next.starts_with(subscription).then(|| next.to_owned())?;
    }
}

fn sas_expiry(sas: &str) -> Option<Timestamp> {
    let end = sas
        .trim_start_matches('?')
        .split('&')
        .find_map(|pair| pair.strip_prefix("se="))?
        .replace("%3A", ":");
    end.parse()
        .or_else(|_| format!("{end}T00:00Z").parse())
        .ok()
}
