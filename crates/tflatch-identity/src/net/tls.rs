//! The TLS handshake, and why one fails.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::SingleCertAndKey;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore,
    SignatureScheme,
};

use super::dial::{Stream, describe};
use super::{Certificate, Link, Trust, Url};
use crate::{Cause, Error, Machine, Result, Session};

pub(super) fn handshake(
    session: &Session,
    link: &Link,
    url: &Url,
    mut stream: Box<dyn Stream>,
) -> Result<Box<dyn Stream>> {
    let name = link.server_name.as_ref().unwrap_or(&url.host);
    let name = ServerName::try_from(name.clone())
        .map_err(|_| Cause::Settings.error(format!("`{name}` is not a valid server name")))?;
    let mut connection = config(session, link)
        .and_then(|config| ClientConnection::new(Arc::new(config), name))
        .map_err(|error| Cause::Tls.error(format!("cannot set up TLS: {error}")))?;
    while connection.is_handshaking() {
        connection
            .complete_io(&mut stream)
            .map_err(|error| match error.kind() {
                // A probe names the step, and a plugin the cause.
                io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock if !session.probing => {
                    Cause::Unreachable
                        .error(format!("{url} did not finish the TLS handshake in time"))
                }
                _ => failure(&error, link, url),
            })?;
    }
    // The handshake's last message may still be queued.
    let mut secured = Secured { connection, stream };
    secured
        .flush()
        .map_err(|error| failure(&error, link, url))?;
    Ok(Box::new(secured))
}

/// Unlike rustls's own stream, it still reads while a write is blocked, so that two ends that both
/// send cannot stall each other.
struct Secured {
    connection: ClientConnection,
    stream: Box<dyn Stream>,
}

impl Read for Secured {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.connection.reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                outcome => return outcome,
            }
            self.connection.read_tls(&mut self.stream)?;
            self.connection
                .process_new_packets()
                .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error))?;
        }
    }
}

impl Write for Secured {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.flush()?;
        let taken = self.connection.writer().write(buffer)?;
        // The bytes are taken, so a failure to send them is the next call's to report.
        let _ = self.flush();
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        while self.connection.wants_write() {
            if self.connection.write_tls(&mut self.stream)? == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
        }
        self.stream.flush()
    }
}

pub(super) fn config(session: &Session, link: &Link) -> Result<ClientConfig, rustls::Error> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, which no token service requires"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let roots = match &link.trust {
        Trust::System => session
            .system_roots
            .get_or_init(|| system_roots(&session.machine))
            .clone(),
        Trust::Only(certificates, _) => {
            store(certificates.iter().map(|certificate| certificate.0.clone()))
        }
        Trust::Anyone(_) => store([]),
    };
    let verifier = Verifier {
        trust: link.trust.clone(),
        roots,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match &link.identity {
        Some(identity) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity.0.clone())))
        }
        None => builder.with_no_client_auth(),
    })
}

fn system_roots(machine: &Machine) -> Arc<RootCertStore> {
    let (file, folder) = (machine.text("SSL_CERT_FILE"), machine.text("SSL_CERT_DIR"));
    let found = match (file, folder) {
        (None, None) => rustls_native_certs::load_native_certs(),
        _ => rustls_native_certs::load_certs_from_paths(file.map(Path::new), folder.map(Path::new)),
    };
    store(found.certs)
}

fn store(certificates: impl IntoIterator<Item = CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(certificates);
    Arc::new(store)
}

fn failure(error: &io::Error, link: &Link, url: &Url) -> Error {
    use CertificateError::{BadSignature, NotValidYetContext, UnknownIssuer};
    let Some(rustls::Error::InvalidCertificate(problem)) =
        error.get_ref().and_then(|inner| inner.downcast_ref())
    else {
        return Cause::Tls
            .error(format!(
                "the TLS handshake with {url} failed: {}",
                describe(error)
            ))
            .with_help("check that this address and port serve HTTPS");
    };
    let refresh =
        "take the current CA from the server's owner, or read it from the cluster's data source";
    match (problem, &link.trust) {
        // The issuer's name is a configured CA's, and its key is not.
        (BadSignature, Trust::Only(_, origin)) => Cause::Tls
            .error(format!("the CA was rotated: the certificate of {url} names the CA in {origin}, but a different key signed it"))
            .with_help(refresh),
        (UnknownIssuer, Trust::Only(_, origin)) => Cause::Tls
            .error(format!("the CA in {origin} did not sign the certificate of {url}: the CA was rotated, or another server answers there"))
            .with_help(refresh),
        (UnknownIssuer | BadSignature, _) => Cause::Tls.error(format!("no CA that this machine trusts signed the certificate of {url}")),
        (NotValidYetContext { .. }, _) => Cause::ClockSkew.error(format!("by this machine's clock, the certificate of {url} is not valid yet")),
        _ => Cause::Tls
            .error(format!("the certificate of {url} is refused: {problem}"))
            .with_help("check the address, the expected server name and the certificate's dates"),
    }
}

/// The usual checks, plus one thing that Go allows: a server may present a configured CA itself.
#[derive(Debug)]
struct Verifier {
    trust: Trust,
    roots: Arc<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let is_current_root =
            |root: &Certificate| root.0 == *leaf && root.holder().1 > Some(Timestamp::now());
        let pinned = match &self.trust {
            Trust::Anyone(_) => return Ok(ServerCertVerified::assertion()),
            Trust::Only(roots, _) => roots.iter().any(is_current_root),
            Trust::System => false,
        };
        let parsed = ParsedCertificate::try_from(leaf)?;
        if !pinned {
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        verify_server_name(&parsed, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, leaf, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, leaf, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
