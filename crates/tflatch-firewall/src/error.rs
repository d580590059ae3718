//! Why a lease could not be opened, kept or closed.

use std::io;
use std::path::Path;
use std::time::Duration;

use tflatch_auth::Cause;
use tflatch_report::quoted;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, in words that are safe to show and that end with the next step.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration cannot be loaded.
    #[error(transparent)]
    Configuration(#[from] tflatch_project::Error),
    /// Going on would lock the run out, or remove a rule that must stay.
    #[error("{0}")]
    Refused(String),
    /// A failure that no caller treats differently from another.
    #[error("{0}")]
    Failed(String),
    /// A rule or a file of a lease may still be there.
    #[error("{0}")]
    NotClosed(String),
    /// No credential could be obtained, or the cloud refused the call.
    #[error("{0}; {help}", help = .0.help())]
    Cloud(#[from] tflatch_auth::Error),
    /// The resource does not exist.
    #[error("{0}; check the name, and the account that `tflatch whoami` shows")]
    Gone(String),
    /// A busy resource, a conflict, throttling or a lost reply outlasted the time allowed.
    #[error("{why}; try again later, or allow more time with --wait")]
    Busy {
        /// Why the last attempt failed.
        why: String,
        /// How long the cloud asked the caller to wait.
        retry_after: Option<Duration>,
        /// Whether the cloud refused the call. Otherwise its outcome is unknown.
        was_refused: bool,
    },
    /// The cloud took a change and then failed to make it.
    #[error("the update failed: {0}; see the resource's activity log")]
    UpdateFailed(String),
    /// Another machine adds this range again each time that it is removed.
    #[error(
        "another machine keeps adding {0} again, so it is left to that one; once its run is over, check with `tflatch lease audit`"
    )]
    Restored(String),
    /// A signal asked the run to stop.
    #[error("interrupted")]
    Interrupted,
}

impl From<tflatch_whoami::Error> for Error {
    fn from(error: tflatch_whoami::Error) -> Self {
        match error {
            tflatch_whoami::Error::Credential(error) => Self::Cloud(error),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl Error {
    /// A step that failed. The cause may quote a server.
    pub(crate) fn cannot(action: &str, cause: &Self) -> Self {
        Self::Failed(format!("cannot {action}: {}", quoted(&cause.to_string())))
    }

    pub(crate) fn busy(why: impl Into<String>) -> Self {
        Self::Busy {
            why: why.into(),
            retry_after: None,
            was_refused: false,
        }
    }

    /// Asks for another attempt at a write that was not sent.
    pub(crate) fn not_yet(why: impl Into<String>) -> Self {
        Self::Busy {
            why: why.into(),
            retry_after: None,
            was_refused: true,
        }
    }

    /// A call that got no answer is worth another try.
    pub(crate) fn from_call(error: tflatch_auth::Error) -> Self {
        match error.cause() {
            Cause::Unreachable | Cause::Unavailable | Cause::BadReply => {
                Self::busy(error.to_string())
            }
            _ => error.into(),
        }
    }

    /// Whether a write that failed in this way is known to have changed nothing.
    pub(crate) fn is_refusal(&self) -> bool {
        match self {
            Self::Busy { was_refused, .. } => *was_refused,
            Self::Cloud(_) | Self::Gone(_) | Self::Refused(_) => true,
            _ => false,
        }
    }

    pub(crate) fn journal(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let path = path.display();
            Self::Failed(format!(
                "cannot use {path}: {cause}; make room there, or set TFLATCH_STATE_DIR"
            ))
        }
    }
}
