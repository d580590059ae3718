//! Data sources and ephemeral resources that hand out short-lived credentials.

use std::time::Duration;

use tflatch_config::View;

/// How long a credential lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    /// The longest that it lives with default settings.
    pub at_most: Duration,
    /// The same for a sentence: "the token lives …".
    pub words: &'static str,
}

const fn minutes(minutes: u64, words: &'static str) -> Lifetime {
    Lifetime {
        at_most: Duration::from_secs(minutes * 60),
        words,
    }
}

const EKS: Lifetime = minutes(15, "15 minutes");
const GOOGLE: Lifetime = minutes(60, "an hour at most");
const REGISTRY: Lifetime = minutes(12 * 60, "12 hours");
/// The provider reads with a child token of its own, and a lease dies with that token.
const VAULT_LEASE: Lifetime = minutes(
    20,
    "until the vault provider's child token ends (20 minutes by default)",
);

/// One kind of read that yields a short-lived credential.
#[derive(Debug)]
pub struct TokenSource {
    /// The type of the data source or ephemeral resource.
    pub kind: &'static str,
    /// The attributes that hold the credential.
    pub attributes: &'static [&'static str],
    /// Its lifetime, or `None` if with these arguments it reads something that does not expire.
    pub lifetime: fn(&View) -> Option<Lifetime>,
}

static TOKEN_SOURCES: &[TokenSource] = &[
    TokenSource {
        kind: "aws_eks_cluster_auth",
        attributes: &["token"],
        lifetime: |_| Some(EKS),
    },
    TokenSource {
        kind: "aws_ecr_authorization_token",
        attributes: &["password", "authorization_token"],
        lifetime: |_| Some(REGISTRY),
    },
    TokenSource {
        kind: "aws_ecrpublic_authorization_token",
        attributes: &["password", "authorization_token"],
        lifetime: |_| Some(REGISTRY),
    },
    TokenSource {
        kind: "google_client_config",
        attributes: &["access_token"],
        lifetime: |_| Some(GOOGLE),
    },
    TokenSource {
        kind: "google_service_account_access_token",
        attributes: &["access_token"],
        lifetime: |_| Some(GOOGLE),
    },
    TokenSource {
        kind: "google_service_account_id_token",
        attributes: &["id_token"],
        lifetime: |_| Some(GOOGLE),
    },
    TokenSource {
        kind: "vault_gcp_oauth2_access_token",
        attributes: &["token"],
        lifetime: |_| Some(GOOGLE),
    },
    TokenSource {
        kind: "vault_aws_access_credentials",
        attributes: &["access_key", "secret_key", "security_token"],
        lifetime: |_| Some(VAULT_LEASE),
    },
    TokenSource {
        kind: "vault_azure_access_credentials",
        attributes: &["client_secret"],
        lifetime: |_| Some(VAULT_LEASE),
    },
    TokenSource {
        kind: "vault_kubernetes_service_account_token",
        attributes: &["service_account_token"],
        lifetime: |_| Some(VAULT_LEASE),
    },
    TokenSource {
        kind: "vault_generic_secret",
        attributes: &["data", "data_json"],
        lifetime: vault_path,
    },
    TokenSource {
        kind: "external",
        attributes: &["result"],
        lifetime: token_command,
    },
];

impl TokenSource {
    /// The row for an attribute of a type.
    pub fn of(kind: &str, attribute: &str) -> Option<&'static Self> {
        TOKEN_SOURCES
            .iter()
            .find(|row| row.kind == kind && row.attributes.contains(&attribute))
    }
}

/// Only the path tells an engine that issues credentials from a store of fixed secrets.
fn vault_path(read: &View) -> Option<Lifetime> {
    let path = read.get("path")?.value.pattern().into_owned();
    let words: Vec<&str> = path.trim_matches('/').split('/').collect();
    if matches!(words[0], "secret" | "secrets" | "kv" | "kv-v2" | "kv2") || words.contains(&"data")
    {
        return None;
    }
    match words[..] {
        [
            _,
            ..,
            "roleset" | "static-account" | "impersonated-account",
            _,
            "token",
        ]
        | [_, .., "token", _] => Some(GOOGLE),
        [_, .., "roleset" | "static-account", _, "key"] | [_, .., "creds" | "sts", _] => {
            Some(VAULT_LEASE)
        }
        _ => None,
    }
}

fn token_command(read: &View) -> Option<Lifetime> {
    let command = read
        .get("program")?
        .value
        .to_json()
        .to_string()
        .replace("\",\"", " ");
    let runs = |words| command.contains(words);
    if runs("eks get-token") || runs("aws-iam-authenticator token") {
        return Some(EKS);
    }
    runs("print-access-token").then_some(GOOGLE)
}
