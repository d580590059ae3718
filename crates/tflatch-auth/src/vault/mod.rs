//! The `vault` provider, and Kubernetes tokens from Vault's engines.

mod chain;
mod server;

use std::path::PathBuf;

pub use chain::select;
pub use server::Server;

use crate::chain::Description;
use crate::program::Program;
use crate::{Block, Cause, Material, Result, Setting};

/// A Vault server, and a way to obtain a token for it.
#[derive(Clone, Debug)]
pub struct Credential {
    method: Method,
    /// Vault's URL.
    pub address: Option<Setting>,
    /// The provider's block, for its namespace, headers and TLS settings.
    block: Block,
}

#[derive(Clone, Debug)]
enum Method {
    Token(Setting),
    File(PathBuf),
    Helper(Program),
    Login(Login),
    /// A login block that tflatch names but cannot perform.
    Other(String),
}

#[derive(Clone, Debug)]
struct Login {
    path: String,
    namespace: Option<Setting>,
    parameters: Vec<(String, Material)>,
}

impl Credential {
    /// The role that it logs in to, if any.
    pub fn describe(&self) -> Description {
        match &self.method {
            Method::Login(login) => match login.parameter("role") {
                Some(Material::Text(role)) => {
                    Description::of(format!("role {} at {}", role.shown(), login.path))
                }
                _ => Description::of(format!("a login at {}", login.path)),
            },
            _ => Description::default(),
        }
    }

    /// Refuses a login that could use up a secret id which the real run needs.
    pub fn refuse_approle_login(&self) -> Result<()> {
        if matches!(&self.method, Method::Login(login) if login.parameter("secret_id").is_some()) {
            let spared = Cause::Undetermined
                .error("an AppRole login could use up the secret id, so a probe makes none");
            return Err(spared.with_help("run `terraform plan` to try this login"));
        }
        Ok(())
    }

    /// Whether it makes a new token by logging in.
    pub fn logs_in(&self) -> bool {
        matches!(self.method, Method::Login(_))
    }
}

/// Whether reading this path gives a token of the GCP engine, and so creates nothing.
pub fn is_gcp_token_path(path: &str) -> bool {
    let segments: Vec<_> = path.trim_matches('/').split('/').collect();
    matches!(
        segments[..],
        [
            ..,
            "roleset" | "static-account" | "impersonated-account",
            _,
            "token"
        ] | [_, "token", _]
    )
}

impl Login {
    fn parameter(&self, name: &str) -> Option<&Material> {
        self.parameters
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    }
}
