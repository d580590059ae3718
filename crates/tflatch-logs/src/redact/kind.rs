//! What can be replaced.

use std::fmt;

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident = $label:literal,)*) => {
        /// What a placeholder stands for. It prints as it does in the placeholder.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($(#[$doc])* $name,)*
        }

        impl Kind {
            /// Each at its own number.
            pub(super) const ALL: &[Self] = &[$(Self::$name,)*];
        }

        impl fmt::Display for Kind {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.pad(match self {
                    $(Self::$name => $label,)*
                })
            }
        }
    };
}

kinds! {
    /// A key for some API.
    ApiKey = "api-key",
    /// A Vault AppRole's role id or secret id.
    AppRoleId = "approle-id",
    /// The id of an AWS key pair.
    AwsAccessKeyId = "aws-access-key-id",
    /// The secret of an AWS key pair.
    AwsSecretKey = "aws-secret-key",
    /// The token that goes with temporary AWS keys.
    AwsSessionToken = "aws-session-token",
    /// A user name and password in base64.
    BasicAuth = "basic-auth",
    /// An OAuth client's secret.
    ClientSecret = "client-secret",
    /// An HTTP cookie.
    Cookie = "cookie",
    /// An EKS token.
    EksToken = "eks-token",
    /// Base64 that holds a secret once decoded.
    Encoded = "encoded-secret",
    /// A token for GitHub, GitLab or Bitbucket.
    GitToken = "git-token",
    /// A JSON Web Token.
    Jwt = "jwt",
    /// A value in a Kubernetes Secret.
    KubernetesSecret = "kubernetes-secret",
    /// An OAuth access or refresh token.
    OAuthToken = "oauth-token",
    /// A password or passphrase.
    Password = "password",
    /// A private key.
    PrivateKey = "private-key",
    /// A string that looks random, and that nothing shows to be harmless.
    Random = "random",
    /// A token for a module, package or image registry, or for HCP Terraform.
    RegistryToken = "registry-token",
    /// Anything else that is named as a secret, or comes from a cloud's secret store.
    Secret = "secret",
    /// A value that a plan or state marks as sensitive.
    Sensitive = "sensitive-value",
    /// The signature of a request, a presigned URL or a shared access signature.
    Signature = "signature",
    /// An Azure storage account's key.
    StorageKey = "storage-key",
    /// A token of no known issuer.
    Token = "token",
    /// A value read from Vault or written to it.
    VaultSecret = "vault-secret",
    /// A Vault token.
    VaultToken = "vault-token",
    /// An AWS account id.
    Account = "account",
    /// An e-mail address.
    Email = "email",
    /// A host name, or the customer's part of a cloud's.
    Host = "host",
    /// An Azure subscription, tenant, client or object id.
    Id = "id",
    /// An IP address in a private range.
    PrivateIp = "private-ip",
    /// A Google Cloud project.
    Project = "project",
    /// Any other IP address.
    PublicIp = "public-ip",
    /// Any value in a part of a plan or state that may have lost its marks.
    Unmarked = "unmarked-value",
}

/// What every placeholder starts with. None needs quoting in JSON, YAML, XML, a URL or a shell.
pub(super) const MARK: &str = "REDACTED";
