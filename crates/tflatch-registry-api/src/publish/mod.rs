//! Packs a module or gathers a provider's release, and uploads it here or to Terralist.

mod client;
mod form;
mod module;
mod release;
mod target;

use std::io;
use std::path::{Path, PathBuf};

use tflatch_identity::Cause;

pub use client::{Client, Published};
pub use module::PackedModule;
pub use release::Release;
pub use target::Target;

use crate::Refusal;

/// Why nothing was published.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments or the files cannot be published as they are.
    #[error("{0}")]
    Input(String),
    /// A file or folder cannot be read.
    #[error("cannot read {}: {cause}; check the path and its permissions", path.display())]
    Read {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The registry gave no answer.
    #[error("{0}; {help}", help = help(.0))]
    Transport(tflatch_identity::Error),
    /// The registry, or something in front of it, said no.
    #[error("the registry answered {status}: {}", refusal.errors.join("; "))]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The reasons.
        refusal: Box<Refusal>,
    },
    /// The registry has no route for this kind of upload.
    #[error("{0}")]
    Unsupported(String),
}

fn help(error: &tflatch_identity::Error) -> &str {
    match error.cause() {
        Cause::Tls => {
            "set SSL_CERT_FILE to the registry's CA, or write http://HOST/… if it has no TLS"
        }
        Cause::BadReply => "leave out `http://` if the registry has TLS",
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
