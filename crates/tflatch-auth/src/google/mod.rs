//! The `google` provider, the `gcs` backend and GKE tokens.

mod chain;
mod external;
mod file;
mod mint;

pub(crate) use chain::select_default;
pub use chain::{Reader, select};

use crate::chain::{Description, Fingerprint};
use crate::{Block, Machine, Setting};

const DEFAULT_UNIVERSE: &str = "googleapis.com";

/// A way to obtain a Google access token: one source, then perhaps impersonation.
#[derive(Clone, Debug)]
pub struct Credential {
    base: Base,
    impersonate: Option<Impersonation>,
    scopes: Vec<Setting>,
    /// `googleapis.com`, or a sovereign cloud's domain.
    pub universe: String,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a run has few credentials")]
enum Base {
    AccessToken(Setting),
    File(file::KeyFile),
    /// A key that Terraform learns during the run.
    Pending(Setting),
    /// The provider's `external_credentials` block.
    Federated(Block),
    Metadata,
}

#[derive(Clone, Debug)]
struct Impersonation {
    account: Setting,
    delegates: Vec<Setting>,
}

/// The service account at the end of a resource name or an impersonation URL.
fn account_in(url: &str) -> String {
    let last = url.rsplit('/').next().unwrap_or(url);
    last.trim_end_matches(":generateAccessToken")
        .replace("%40", "@")
}

/// The project of a resource that names none.
pub fn default_project(provider: &Block, machine: &Machine) -> Option<Setting> {
    const VARIABLES: [&str; 4] = [
        "GOOGLE_PROJECT",
        "GOOGLE_CLOUD_PROJECT",
        "GCLOUD_PROJECT",
        "CLOUDSDK_CORE_PROJECT",
    ];
    provider
        .get("project")
        .or_else(|| machine.first_var(&VARIABLES))
}

impl Credential {
    /// Whose it is, as far as files tell.
    pub fn describe(&self) -> Description {
        let mut description = match &self.base {
            Base::AccessToken(token) | Base::Pending(token) => Description {
                fingerprint: token.text().map(|text| Fingerprint::of([text])),
                expires: token.text().and_then(tflatch_claims::expiry),
                ..Description::default()
            },
            Base::File(file) => file.describe(),
            Base::Federated(block) => Description {
                roles: block
                    .get("service_account_email")
                    .iter()
                    .map(Setting::shown)
                    .collect(),
                ..Description::default()
            },
            Base::Metadata => {
                Description::of("the service account of this machine, if it runs in Google Cloud")
            }
        };
        if let Some(Impersonation { account, delegates }) = &self.impersonate {
            description
                .roles
                .extend(delegates.iter().chain([account]).map(Setting::shown));
        }
        description
    }

    /// Whether the provider holds one token that it can never renew.
    pub fn is_fixed(&self) -> bool {
        matches!(self.base, Base::AccessToken(_))
    }

    /// The same credential, with the access token that Terraform would have read during the run.
    pub(crate) fn with_access_token(&self, token: Setting) -> Self {
        Self {
            base: Base::AccessToken(token),
            ..self.clone()
        }
    }
}
