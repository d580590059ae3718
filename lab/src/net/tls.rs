//! Certificate authorities, made anew by each worker.

use std::sync::{Arc, LazyLock};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::crypto::CryptoProvider;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, RootCertStore, ServerConfig};

use crate::secrets;

pub(crate) struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its private key, as PEM.
pub(crate) struct Identity {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

/// Stands for the public authorities: it vouches for the stand-ins, and commands trust it.
pub(crate) fn public_authority() -> &'static Authority {
    static AUTHORITY: LazyLock<Authority> = LazyLock::new(|| Authority::new("public"));
    &AUTHORITY
}

impl Authority {
    pub(crate) fn new(name: &str) -> Self {
        let mut params = named(&format!("lab {name} {}", secrets::random(6)));
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("a CA signs itself"))
    }

    pub(crate) fn pem(&self) -> String {
        self.0.pem()
    }

    /// A server's identity for host names and addresses.
    pub(crate) fn server(&self, names: &[String]) -> Identity {
        let mut params = named("lab server");
        params.subject_alt_names = CertificateParams::new(names)
            .expect("host names are ASCII")
            .subject_alt_names;
        self.issue(params, ExtendedKeyUsagePurpose::ServerAuth)
    }

    /// A Kubernetes user's identity.
    pub(crate) fn client(&self, user: &str, group: &str) -> Identity {
        let mut params = named(user);
        params
            .distinguished_name
            .push(DnType::OrganizationName, group);
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    fn issue(&self, mut params: CertificateParams, usage: ExtendedKeyUsagePurpose) -> Identity {
        params.extended_key_usages = vec![usage];
        params.use_authority_key_identifier_extension = true;
        let key = new_key();
        let certificate = params.signed_by(&key, &self.0).expect("the CA signs");
        Identity {
            certificate: certificate.pem(),
            key: key.serialize_pem(),
        }
    }

    /// Settings for a client that trusts this authority alone.
    pub(crate) fn trusted(&self) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots
            .add(self.0.der().clone())
            .expect("the CA is well formed");
        let builder = ClientConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions");
        Arc::new(builder.with_root_certificates(roots).with_no_client_auth())
    }
}

#[expect(
    deprecated,
    reason = "it lacks post-quantum key exchange, which no lab traffic needs"
)]
fn cryptography() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

pub(crate) fn new_key() -> KeyPair {
    KeyPair::generate().expect("the system has randomness")
}

fn named(name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    params
}

/// Settings for a server that has a public certificate for whatever name it is asked for.
pub(crate) fn for_any_name() -> Arc<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()
        .expect("ring has the default versions");
    Arc::new(
        builder
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(AnyName)),
    )
}

#[derive(Debug)]
struct AnyName;

impl ResolvesServerCert for AnyName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let name = hello
            .server_name()
            .map_or_else(|| super::FRONT.to_string(), str::to_owned);
        let identity = public_authority().server(&[name]);
        let certificate = CertificateDer::from_pem_slice(identity.certificate.as_bytes()).ok()?;
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).ok()?;
        Some(Arc::new(CertifiedKey::new(
            vec![certificate],
            any_supported_type(&key).ok()?,
        )))
    }
}
