//! The certificates that a client trusts, and the one that it presents.

use std::sync::Arc;

use jiff::Timestamp;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::{Cause, Machine, Origin, Result, Setting};

/// Who may vouch for a server.
#[derive(Clone, Debug, Default)]
pub(crate) enum Trust {
    #[default]
    System,
    /// Only these CAs, configured there.
    Only(Vec<Certificate>, Origin),
    /// Anyone, because of this setting.
    Anyone(Origin),
}

impl Trust {
    pub(crate) fn pem(text: &str, origin: &Origin) -> Result<Self> {
        Ok(Self::Only(Certificate::all(text, origin)?, origin.clone()))
    }

    /// The CAs in the file that a setting names.
    pub(crate) fn file(path: &Setting, machine: &Machine) -> Result<Self> {
        Self::pem(&machine.read(&machine.path(path.require()?))?, &path.origin)
    }
}

/// An X.509 certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Certificate(pub(super) CertificateDer<'static>);

impl Certificate {
    /// The certificates in PEM text: at least one.
    pub(crate) fn all(pem: &str, origin: &Origin) -> Result<Vec<Self>> {
        let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        match parsed {
            Ok(all) if !all.is_empty() => Ok(all.into_iter().map(Self).collect()),
            // How `-----BEGIN` starts in base64.
            _ if pem.starts_with("LS0t") => Err(Cause::Settings
                .error(format!("{origin} is base64, where PEM text belongs"))
                .with_help("wrap the value in base64decode()")),
            _ => Err(Cause::File.error(format!("{origin} holds no PEM certificate"))),
        }
    }

    /// The common name, which Kubernetes takes as the user, and the end of validity.
    pub(crate) fn holder(&self) -> (Option<String>, Option<Timestamp>) {
        let Ok((_, parsed)) = x509_parser::parse_x509_certificate(&self.0) else {
            return (None, None);
        };
        let name = parsed
            .subject()
            .iter_common_name()
            .find_map(|name| name.as_str().ok());
        (
            name.map(str::to_owned),
            Timestamp::from_second(parsed.validity().not_after.timestamp()).ok(),
        )
    }
}

/// A client certificate with its key.
#[derive(Clone)]
pub(crate) struct ClientIdentity(pub(super) Arc<CertifiedKey>);

impl ClientIdentity {
    pub(crate) fn from_pem(certificate: &str, key: &str, origin: &Origin) -> Result<Self> {
        let chain = Certificate::all(certificate, origin)?
            .into_iter()
            .map(|certificate| certificate.0);
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
            .ok()
            .and_then(|key| rustls::crypto::ring::sign::any_supported_type(&key).ok())
            .ok_or_else(|| {
                Cause::File.error(format!(
                    "the key for {origin} is not a usable PEM private key"
                ))
            })?;
        Ok(Self(Arc::new(CertifiedKey::new(chain.collect(), key))))
    }
}

impl std::fmt::Debug for ClientIdentity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ClientIdentity")
    }
}
