//! The command line of `tflatch token`, as blocks for the providers' own chains.
//!
//! It is defined here because `whoami` reads the same flags out of `exec` blocks.

#![expect(clippy::doc_markdown, reason = "these comments are help text")]

mod aks;
mod eks;
mod gke;
mod vault;

use clap::{FromArgMatches, Subcommand};
use secrecy::SecretString;

pub use self::{aks::Aks, eks::Eks, gke::Gke, vault::Vault};
use crate::kubernetes::exec;
use crate::{Argument, Block, Cause, Origin, Result, Session, Setting, Token};

/// The kind of cluster, or the Vault that issues its tokens.
#[derive(clap::Subcommand)]
pub enum Plugin {
    /// A token for Amazon EKS, from the credential that the aws provider would pick
    #[command(after_help = "Example:\n  tflatch token eks --cluster-name prod --region eu-west-1")]
    Eks(Eks),
    /// A token for GKE, from the credential that the google provider would pick
    #[command(after_help = "Example:\n  tflatch token gke")]
    Gke(Gke),
    /// A token for AKS with Entra ID, from the credential that the azurerm provider would pick
    #[command(after_help = "Example:\n  tflatch token aks")]
    Aks(Aks),
    /// A new token from Vault's GCP or Kubernetes engine
    #[command(after_help = "Example:\n  tflatch token vault --path gcp/roleset/deploy/token")]
    Vault(Vault),
}

impl Plugin {
    /// The `ExecCredential` to print, in the version that the caller asked for.
    pub fn answer(&self, session: &Session) -> Result<SecretString> {
        let version = exec::asked_version(&session.machine)?;
        exec::answer(version, &self.token(session)?, session.now())
    }

    /// Reads the `args` of an exec block, which start with `token`.
    pub(crate) fn from_words(words: &[impl AsRef<str>]) -> Result<Self> {
        let timeout = clap::Arg::new("timeout").long("timeout").global(true);
        let command = Self::augment_subcommands(clap::Command::new("token").arg(timeout));
        let matches = command.try_get_matches_from(words.iter().map(AsRef::as_ref));
        // The parser's own message would quote the arguments.
        matches
            .and_then(|matches| Self::from_arg_matches(&matches))
            .map_err(|_| {
                Cause::Settings
                    .error("tflatch does not understand the plugin's arguments")
                    .with_help("compare them with `tflatch token --help`")
            })
    }

    pub(crate) fn token(&self, session: &Session) -> Result<Token> {
        let machine = &session.machine;
        match self {
            Self::Eks(eks) => eks.token(session),
            Self::Gke(gke) => gke.select(machine).into_credential()?.token(session),
            Self::Aks(aks) => aks
                .select(machine)
                .into_credential()?
                .token(&aks.server_id, session),
            Self::Vault(vault) => vault.token(session),
        }
    }
}

fn flag(name: &str, value: &str) -> Argument {
    Argument::One(Setting::known(
        Origin::named(format!("--{}", name.replace('_', "-"))),
        value,
    ))
}

/// A block of the flags that were given, each under the argument of its name.
fn flags<const N: usize>(given: [(&str, &Option<String>); N]) -> Block {
    let present = given
        .into_iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?)));
    present.fold(Block::default(), |block, (name, value)| {
        block.with(name, flag(name, value))
    })
}
