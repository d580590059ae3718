//! Why a credential could not be chosen, obtained or used.

use serde::Serialize;
use tflatch_http::ErrorKind;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure. Its message never holds a secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    cause: Cause,
    message: String,
    help: String,
    #[serde(skip)]
    pub(crate) codes: Vec<String>,
}

impl From<tflatch_http::Error> for Error {
    fn from(error: tflatch_http::Error) -> Self {
        let cause = match error.kind() {
            ErrorKind::Invalid => Cause::Settings,
            ErrorKind::Pem => Cause::File,
            ErrorKind::Proxy => Cause::Proxy,
            ErrorKind::Dns => Cause::Dns,
            ErrorKind::AddressNotAllowed => Cause::Firewall,
            ErrorKind::Connect | ErrorKind::TlsTimeout | ErrorKind::NoReply => Cause::Unreachable,
            ErrorKind::Tls => Cause::Tls,
            ErrorKind::CertificateNotYetValid => Cause::ClockSkew,
            ErrorKind::BadReply => Cause::BadReply,
        };
        cause.error(error.to_string()).with_help(error.help())
    }
}

impl Error {
    /// The kind of failure.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// Whether a server refused with this error code.
    pub fn has_code(&self, code: &str) -> bool {
        self.codes.iter().any(|given| given == code)
    }

    /// What to do next.
    pub fn help(&self) -> &str {
        &self.help
    }

    /// Gives it another next step.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    /// Puts what was being done in front of the message.
    pub fn context(mut self, action: impl std::fmt::Display) -> Self {
        self.message = format!("{action}: {}", self.message);
        self
    }
}

/// The kinds of failure. The discriminant is the exit code of `tflatch token`, which is all that
/// a provider shows of a failed plugin. `value_variants` lists those that it can end with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[repr(u8)]
pub enum Cause {
    /// Every source in the chain is empty.
    NoCredential = 10,
    /// Settings are missing or contradict each other.
    Settings = 11,
    /// A file is unreadable or malformed.
    File = 12,
    /// Only a person can renew the credential.
    SignIn = 13,
    /// A program that supplies the credential failed.
    Helper = 14,
    /// A proxy refused or could not be reached.
    Proxy = 15,
    /// A name did not resolve.
    Dns = 16,
    /// No connection, or no answer in time.
    Unreachable = 17,
    /// The TLS handshake failed.
    Tls = 18,
    /// The server does not accept the credential.
    Rejected = 19,
    /// The credential has expired.
    Expired = 20,
    /// This machine and the server disagree about the time.
    ClockSkew = 21,
    /// The server knows the identity, which lacks a role or permission.
    MissingRole = 22,
    /// The role, account or path does not exist.
    NotFound = 23,
    /// The server itself throttles or fails.
    Unavailable = 24,
    /// The reply is not what the protocol describes.
    BadReply = 25,
    /// The caller asked for an `ExecCredential` version that is not served.
    ApiVersion = 26,
    /// The server refuses the network that the request came from.
    Firewall = 27,
    /// tflatch cannot tell, or will not try. Only `whoami` meets this.
    #[value(skip)]
    Undetermined = 28,
}

impl Cause {
    /// The exit code of `tflatch token`.
    pub fn exit_code(self) -> u8 {
        self as u8
    }

    /// A failure of this kind, with its usual help.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            cause: self,
            message: message.into(),
            help: self.usual_help().to_owned(),
            codes: Vec::new(),
        }
    }

    #[rustfmt::skip]
    fn usual_help(self) -> &'static str {
        match self {
            Self::NoCredential => "set one; `tflatch whoami` shows what is set and what is ignored",
            Self::Settings => "correct the setting that the message names",
            Self::File => "correct the file, or point the setting at another",
            Self::SignIn => "sign in again with the cloud's CLI",
            Self::Helper => "run it by hand; its output is not shown here, as it may hold secrets",
            Self::Proxy => "allow this host on the proxy, or add it to NO_PROXY",
            Self::Dns => "check the name; a private one resolves only inside its network",
            Self::Unreachable => "check the address, and that its firewall allows this machine",
            Self::Tls => "configure the CA that signs the server's certificate",
            Self::Rejected => "replace the key, secret or token that `tflatch whoami` names",
            Self::Expired => "renew it, or use a source that renews itself",
            Self::ClockSkew => "set this machine's clock",
            Self::MissingRole => "grant this identity the role or permission, or use another identity",
            Self::NotFound => "check the name",
            Self::Unavailable => "try again later, and check the server's health",
            Self::BadReply => "check endpoint overrides and proxies",
            Self::ApiVersion => "use client.authentication.k8s.io/v1beta1",
            Self::Firewall => "run from an allowed network, or add this machine's IP address to the allow-list; a role will not help",
            Self::Undetermined => "supply the missing value with --var, --var-file, --state or --plan",
        }
    }
}
