//! How the user and the journal name a firewall.

use std::net::Ipv4Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tflatch_catalog::LeaseKind;

use crate::Error;

/// Which firewalls the user means.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selector {
    /// Those that the configuration shows.
    Auto,
    /// This one.
    One(FirewallRef),
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "auto" => Ok(Self::Auto),
            _ => text.parse().map(Self::One),
        }
    }
}

/// One firewall, written `KIND:ID`. Its id is safe to put in a URL's path.
#[derive(Clone, Debug, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(try_from = "String", into = "String")]
#[display("{}:{id}", kind.name)]
pub struct FirewallRef {
    kind: &'static LeaseKind,
    id: String,
}

impl FirewallRef {
    /// The firewall of this kind, if the id has that kind's form.
    pub(crate) fn new(kind: &'static LeaseKind, id: &str) -> Result<Self, Error> {
        let (name, form) = (kind.name, kind.id_form);
        let fits = if kind.has_port() {
            id.split_once(':').is_some_and(|(group, port)| {
                group.starts_with("sg-") && is_name(group) && port.parse().is_ok_and(|n: u16| n > 0)
            })
        } else {
            has_form(id, form)
        };
        if !fits {
            return Err(Error::Failed(format!(
                "{id:?} is not a valid {name} id; write {name}:{form}"
            )));
        }
        Ok(Self {
            kind,
            id: id.to_owned(),
        })
    }

    /// The firewall whose id has these values for the placeholders in its kind's form.
    pub(crate) fn from_parts(kind: &'static LeaseKind, parts: &[String]) -> Option<Self> {
        let mut parts = parts.iter().map(String::as_str);
        let fill = |word| {
            if is_placeholder(word) {
                parts.next()
            } else {
                Some(word)
            }
        };
        let words: Option<Vec<_>> = kind.id_form.split('/').map(fill).collect();
        Self::new(kind, &words?.join("/")).ok()
    }

    pub(crate) fn kind(&self) -> &'static LeaseKind {
        self.kind
    }

    /// What comes after the colon.
    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// The resource's own name, or a security group's id.
    pub(crate) fn name(&self) -> &str {
        let last = self.id.rsplit('/').next().unwrap_or_default();
        last.split(':').next().unwrap_or_default()
    }

    /// A security group's port.
    pub(crate) fn port(&self) -> Option<u16> {
        let port = self.id.rsplit_once(':')?.1.parse().ok();
        port.filter(|_| self.kind.has_port())
    }

    /// Refuses an IP address that the cloud would refuse.
    pub(crate) fn check_accepts(&self, ip: Ipv4Addr) -> Result<(), Error> {
        if ip.is_private() && !self.kind.takes_private_ips {
            return Err(Error::Failed(format!(
                "{ip} is a private IP address, which this firewall does not accept; give this machine's public IP address with --ip, or name a service outside your network with --ip-lookup"
            )));
        }
        Ok(())
    }

    /// A message about this firewall.
    pub(crate) fn message(&self, text: &str) -> String {
        format!("{}: {text}", self.short())
    }

    /// A short name for messages.
    pub fn short(&self) -> String {
        format!(
            "{}:{}",
            self.kind.name,
            self.id.rsplit('/').next().unwrap_or_default()
        )
    }
}

/// Azure's ids ignore case.
impl PartialEq for FirewallRef {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match self.kind.provider {
                "azurerm" => self.id.to_lowercase() == other.id.to_lowercase(),
                _ => self.id == other.id,
            }
    }
}

fn has_form(id: &str, form: &str) -> bool {
    id.split('/').count() == form.split('/').count()
        && id.split('/').zip(form.split('/')).all(|(part, wanted)| {
            if is_placeholder(wanted) {
                is_name(part)
            } else {
                part.eq_ignore_ascii_case(wanted)
            }
        })
}

fn is_placeholder(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_uppercase())
}

/// A colon is part of a Google project that belongs to a domain.
fn is_name(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.():".contains(c))
}

impl FromStr for FirewallRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, id) = text.split_once(':').unwrap_or((text, ""));
        let Some(kind) = LeaseKind::named(name) else {
            let kinds: Vec<_> = LeaseKind::all().map(|kind| kind.name).collect();
            return Err(Error::Failed(format!(
                "{name:?} is not a kind of firewall that can be leased; write KIND:ID, where KIND is one of {}",
                kinds.join(", ")
            )));
        };
        Self::new(kind, id)
    }
}

impl TryFrom<String> for FirewallRef {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<FirewallRef> for String {
    fn from(firewall: FirewallRef) -> Self {
        firewall.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACCOUNT: &str = "azure-storage:/subscriptions/1/resourceGroups/g(1)/providers/Microsoft.Storage/storageAccounts/homes";

    #[test]
    fn reads_back_what_it_prints() -> Result<(), Error> {
        for text in [
            ACCOUNT,
            "eks:main",
            "gke:a.com:p/europe-west1/c",
            "cloudsql:p/i",
            "security-group:sg-1:5432",
        ] {
            assert_eq!(text.parse::<FirewallRef>()?.to_string(), text);
        }
        Ok(())
    }

    #[test]
    fn only_a_firewall_inside_the_network_accepts_a_private_ip() {
        let accepting = |ip: [u8; 4]| {
            let firewalls = LeaseKind::all().map(|kind| FirewallRef {
                kind,
                id: String::new(),
            });
            let accepting = firewalls.filter(|firewall| firewall.check_accepts(ip.into()).is_ok());
            accepting
                .map(|firewall| firewall.kind.name)
                .collect::<Vec<_>>()
        };
        assert_eq!(accepting([10, 0, 0, 7]), ["gke", "security-group"]);
        assert_eq!(accepting([203, 0, 113, 7]).len(), LeaseKind::all().count());
    }

    #[test]
    fn only_azure_ignores_case() -> Result<(), Error> {
        assert_eq!(
            ACCOUNT.parse::<FirewallRef>()?,
            ACCOUNT.to_lowercase().parse()?
        );
        assert_ne!("eks:Main".parse::<FirewallRef>()?, "eks:main".parse()?);
        Ok(())
    }

    #[test]
    fn an_id_cannot_change_the_url_that_it_goes_into() {
        let wrong_type = ACCOUNT.replace("azure-storage", "aks");
        for text in [
            "eks:",
            "eks:..",
            "eks:a?b",
            "eks:a/b",
            "gke:p/../c",
            "cloudsql:p/i#",
            "security-group:sg-1",
            "security-group:sg-1:0",
            "s3:b",
            &wrong_type,
        ] {
            assert!(
                text.parse::<FirewallRef>()
                    .is_err_and(|error| error.to_string().contains("write ")),
                "{text}"
            );
        }
    }
}
