//! tflatch in the place of `terraform` and `tofu`, on the `PATH` of a script or of Terragrunt.
//!
//! The outer run makes a folder of links to its own program, and listens on a socket there. Called
//! through such a link, tflatch becomes `tflatch run FLAGS -- PROGRAM ARGUMENTS`, in the folder and
//! the environment of that very call. So nothing has to be guessed about what a script does.

mod call;
mod link;
mod outer;

use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tflatch_firewall::OuterRun;

pub use call::stand_in;
pub use link::Link;
pub(crate) use outer::{Calls, Report};

/// In the run's folder, beside the folders of links.
const SOCKET: &str = "tflatch.socket";
/// Set for a call that has been seen, and so for all that it starts.
pub(crate) const SEEN: &str = "TFLATCH_STAND_IN";

/// The first line on each connection. The second, an empty one, says that the run has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Briefing {
    /// The flags of the outer run.
    pub(crate) flags: Vec<OsString>,
    /// The folder that paths in them start from.
    pub folder: PathBuf,
    /// tflatch's own settings, which a script may not pass on.
    pub(crate) variables: Vec<(String, OsString)>,
    /// The links that stand for a program which is not found through `PATH`.
    pub(crate) programs: Vec<(PathBuf, PathBuf)>,
    /// Whether the outer run has opened the tunnel.
    pub has_tunnel: bool,
    /// Its lease.
    pub run: OuterRun,
}

/// What a call or its watchdog tells the outer run, one to a line.
#[derive(Serialize, Deserialize)]
enum Message {
    /// Something for the user. A call's own streams belong to the script.
    Text(String),
    /// Terraform has been called.
    Called,
    /// The call is an apply.
    Applies,
    /// Its root module manages a list on which this machine has a lease.
    OwnsLeasedList,
    /// Whether more stages remain in a workspace, which is given after its root module's folder.
    Stages(PathBuf, bool),
    /// A failure has been explained.
    Explained,
    /// tflatch has failed, or has refused the call.
    Failed,
    /// The sender sees to the closing of this lease, or with None has done so.
    Watches(Option<String>),
}
