//! Supervises a Terraform or OpenTofu command.
//!
//! An [`Invocation`] is what the command line says, and a [`Request`] is what the user asked of
//! tflatch. A [`Run`] checks the root module and runs the command's passes under a [`Supervisor`].

mod child;
mod error;
mod expiry;
mod invocation;
mod passes;
mod pod;
mod preflight;
mod run;
mod stages;
mod supervisor;
mod tunnel;

pub use error::Error;
pub use invocation::{Invocation, implied_variables};
pub use run::{Request, Run};
pub use supervisor::Supervisor;

/// The code with which `env` and `timeout` also tell their own failure from their command's.
pub const OWN_FAILURE: u8 = 125;
