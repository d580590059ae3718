//! The firewalls that can be leased, and how each is named.

use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// A kind of firewall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An Azure storage account.
    AzureStorage,
    /// An Azure key vault.
    AzureKeyVault,
    /// An AKS cluster's API server.
    Aks,
    /// An EKS cluster's public endpoint.
    Eks,
    /// A GKE cluster's control plane.
    Gke,
    /// A Cloud SQL instance.
    CloudSql,
    /// One TCP port of an EC2 security group.
    SecurityGroup,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 7] = [
        Self::AzureStorage,
        Self::AzureKeyVault,
        Self::Aks,
        Self::Eks,
        Self::Gke,
        Self::CloudSql,
        Self::SecurityGroup,
    ];

    /// What comes before the colon in `KIND:ID`.
    pub fn name(self) -> &'static str {
        self.words().0
    }

    /// The provider that manages it.
    pub fn provider(self) -> &'static str {
        match self {
            Self::AzureStorage | Self::AzureKeyVault | Self::Aks => "azurerm",
            Self::Eks | Self::SecurityGroup => "aws",
            Self::Gke | Self::CloudSql => "google",
        }
    }

    /// Whether an empty list admits everyone.
    pub fn is_open_while_empty(self) -> bool {
        matches!(self, Self::Aks | Self::Eks)
    }

    /// Whether a rule has a name of its own, which can say who holds it and until when.
    pub fn has_labels(self) -> bool {
        matches!(self, Self::Gke | Self::CloudSql | Self::SecurityGroup)
    }

    /// Refuses an address that the cloud would. GKE's list and a security group also govern callers
    /// inside the network, and the others take public addresses only.
    pub(crate) fn check(self, address: Ipv4Addr) -> Result<(), Error> {
        if address.is_private() && !matches!(self, Self::Gke | Self::SecurityGroup) {
            return Err(Error::Input(format!(
                "{address} is a private address, which this gate's list does not take; give this machine's public address with --ip, or name a service outside your network with --ip-lookup"
            )));
        }
        Ok(())
    }

    /// The name, and the form of the id. A word in capitals stands for one name.
    #[rustfmt::skip]
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::AzureStorage => ("azure-storage", "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Storage/storageAccounts/NAME"),
            Self::AzureKeyVault => ("azure-keyvault", "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.KeyVault/vaults/NAME"),
            Self::Aks => ("aks", "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.ContainerService/managedClusters/NAME"),
            Self::Eks => ("eks", "NAME"),
            Self::Gke => ("gke", "PROJECT/LOCATION/NAME"),
            Self::CloudSql => ("cloudsql", "PROJECT/INSTANCE"),
            Self::SecurityGroup => ("security-group", "ID:PORT"),
        }
    }
}

/// One firewall, written `KIND:ID`. Its id is safe to put in a URL's path.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Gate {
    kind: Kind,
    id: String,
}

impl Gate {
    /// The gate of this kind, if the id has that kind's form.
    pub fn new(kind: Kind, id: &str) -> Result<Self, Error> {
        let (name, form) = kind.words();
        let fits = match kind {
            Kind::SecurityGroup => id.split_once(':').is_some_and(|(group, port)| {
                group.starts_with("sg-") && is_name(group) && port.parse().is_ok_and(|n: u16| n > 0)
            }),
            _ => has_form(id, form),
        };
        if !fits {
            return Err(Error::Input(format!(
                "{id:?} is no {name} id; write {name}:{form}"
            )));
        }
        Ok(Self {
            kind,
            id: id.to_owned(),
        })
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// What comes after the colon.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The resource's own name, or a security group's id.
    pub fn name(&self) -> &str {
        let last = self.id.rsplit('/').next().unwrap_or_default();
        last.split(':').next().unwrap_or_default()
    }

    /// A security group's port.
    pub fn port(&self) -> Option<u16> {
        let port = self.id.rsplit_once(':')?.1.parse().ok();
        port.filter(|_| self.kind == Kind::SecurityGroup)
    }

    /// A short name for messages.
    pub fn short(&self) -> String {
        format!(
            "{}:{}",
            self.kind.name(),
            self.id.rsplit('/').next().unwrap_or_default()
        )
    }
}

/// Azure's ids ignore case.
impl PartialEq for Gate {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
            && match self.kind.provider() {
                "azurerm" => self.id.to_lowercase() == other.id.to_lowercase(),
                _ => self.id == other.id,
            }
    }
}

fn has_form(id: &str, form: &str) -> bool {
    id.split('/').count() == form.split('/').count()
        && id.split('/').zip(form.split('/')).all(|(part, wanted)| {
            if !wanted.is_empty() && wanted.bytes().all(|byte| byte.is_ascii_uppercase()) {
                is_name(part)
            } else {
                part.eq_ignore_ascii_case(wanted)
            }
        })
}

/// A colon is part of a Google project that belongs to a domain.
fn is_name(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.():".contains(c))
}

impl FromStr for Gate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let (name, id) = text.split_once(':').unwrap_or((text, ""));
        let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == name) else {
            let kinds = Kind::ALL.map(Kind::name).join(", ");
            return Err(Error::Input(format!(
                "{name:?} is no kind of gate; write KIND:ID, where KIND is one of {kinds}"
            )));
        };
        Self::new(kind, id)
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.kind.name(), self.id)
    }
}

impl TryFrom<String> for Gate {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Gate> for String {
    fn from(gate: Gate) -> Self {
        gate.to_string()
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
            assert_eq!(text.parse::<Gate>()?.to_string(), text);
        }
        Ok(())
    }

    #[test]
    fn only_a_gate_inside_the_network_takes_a_private_address() {
        let takers = |address: [u8; 4]| {
            let kinds = Kind::ALL.into_iter();
            kinds
                .filter(|kind| kind.check(address.into()).is_ok())
                .collect::<Vec<_>>()
        };
        assert_eq!(takers([10, 0, 0, 7]), [Kind::Gke, Kind::SecurityGroup]);
        assert_eq!(takers([203, 0, 113, 7]), Kind::ALL);
    }

    #[test]
    fn only_azure_ignores_case() -> Result<(), Error> {
        assert_eq!(ACCOUNT.parse::<Gate>()?, ACCOUNT.to_lowercase().parse()?);
        assert_ne!("eks:Main".parse::<Gate>()?, "eks:main".parse()?);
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
                text.parse::<Gate>()
                    .is_err_and(|error| error.to_string().contains("write ")),
                "{text}"
            );
        }
    }
}
