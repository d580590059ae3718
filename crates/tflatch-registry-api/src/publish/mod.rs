//! Packs a module or gathers a provider's release, and uploads it to tflatch-registry or Terralist.

mod client;
mod form;
mod git;
mod ignore_rules;
mod key;
mod module;
mod release;
mod required;
mod scan;
mod sensitive;
mod target;
mod walk;

use std::io;
use std::path::{Path, PathBuf};

use tflatch_http::ErrorKind;
use tflatch_report::{printable, quoted};

pub use client::{Client, Published};
pub use key::find_token;
pub use module::PackedModule;
pub use release::Release;
pub use target::Target;
pub use walk::Reason;

use crate::Refusal;
use crate::secrets::Found;

/// Why nothing was published.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments or the files cannot be published as they are, or not to this registry.
    #[error("{0}")]
    Input(String),
    /// These files of the module hold secrets.
    #[error("{}", scan::refusal(.0))]
    Secrets(Vec<(String, Found)>),
    /// A file or folder cannot be read.
    #[error("cannot read {}: {cause}; check the path and its permissions", printable(&path.to_string_lossy()))]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// Terraform's token for the host cannot be read.
    #[error(transparent)]
    Credential(tflatch_auth::Error),
    /// The registry gave no answer.
    #[error("{}; {}", quoted(&.0.to_string()), help(.0))]
    Transport(tflatch_http::Error),
    /// The registry, or something in front of it, refused the upload.
    #[error("the registry answered {status}: {}", refusal.errors.join("; "))]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The reasons.
        refusal: Box<Refusal>,
    },
}

fn help(error: &tflatch_http::Error) -> &str {
    match error.kind() {
        ErrorKind::Tls => {
            "set SSL_CERT_FILE to the registry's CA, or write http://HOST/… if it has no TLS"
        }
        ErrorKind::Invalid => "copy the key again, and write the registry as HOST or HOST:PORT",
        ErrorKind::BadReply => "leave out `http://` if the registry has TLS",
        _ => error.help(),
    }
}

impl Error {
    fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Read {
            path: path.into(),
            cause,
        }
    }
}
