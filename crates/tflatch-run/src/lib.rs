//! Supervises a Terraform or OpenTofu command.
//!
//! An [`Invocation`] is what the command line says, and a [`Request`] is what the user asked of
//! tflatch. A [`Run`] checks the root module and runs the command's passes under a [`Supervisor`].
//! For a script, each of its Terraform calls becomes a run of its own, with a [`Link`] to the outer one.

mod child;
mod connectivity;
mod error;
mod expiry;
mod invocation;
mod passes;
mod pipes;
mod pod;
mod preflight;
mod recovery;
mod run;
mod script;
mod stages;
mod stand_in;
mod supervisor;
mod tunnel;
mod unseen;

pub use error::Error;
pub use invocation::{Invocation, implied_variables};
pub use run::{Request, Run};
pub use stand_in::{Briefing, Link, stand_in};
pub use supervisor::Supervisor;

/// The code with which `env` and `timeout` also tell their own failure from their command's.
pub const OWN_FAILURE: u8 = 125;

/// tflatch's own program, and not a link to it.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    std::env::current_exe()?.canonicalize()
}
