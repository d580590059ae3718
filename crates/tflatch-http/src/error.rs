//! Why a request got no reply.

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its message never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: &'static str,
}

/// The step that failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A URL, host name, header or other setting is not valid.
    Invalid,
    /// A configured certificate or key cannot be read.
    Pem,
    /// A proxy refused or could not be reached.
    Proxy,
    /// A name did not resolve.
    Dns,
    /// The host has no IP address that [`Network::allow_only`](crate::Network::allow_only) allows.
    AddressNotAllowed,
    /// No TCP connection was made.
    Connect,
    /// The TLS handshake failed.
    Tls,
    /// The TLS handshake did not finish in time.
    TlsTimeout,
    /// By this machine's clock, the server's certificate is not valid yet.
    CertificateNotYetValid,
    /// The connection closed or timed out, and the server may have received the request.
    NoReply,
    /// The reply is not HTTP, or is too large.
    BadReply,
}

impl Error {
    /// The step that failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What to do next.
    pub fn help(&self) -> &'static str {
        self.help
    }

    pub(crate) fn with_help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }
}

impl ErrorKind {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        let help = match self {
            Self::Invalid => "correct the setting that the message names",
            Self::Pem => "correct the file, or point the setting at another",
            Self::Proxy => "allow this host on the proxy, or add it to NO_PROXY",
            Self::Dns => "check the name; a private one resolves only inside its network",
            Self::AddressNotAllowed => "use a host that has a public IP address",
            Self::Connect | Self::TlsTimeout | Self::NoReply => {
                "check the address, and that its firewall allows this machine"
            }
            Self::Tls => "configure the CA that signs the server's certificate",
            Self::CertificateNotYetValid => "set this machine's clock",
            Self::BadReply => "check endpoint overrides and proxies",
        };
        Error {
            kind: self,
            message: message.into(),
            help,
        }
    }
}
