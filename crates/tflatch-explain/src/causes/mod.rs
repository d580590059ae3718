//! The causes of access failures, as rows of data.
//!
//! A row's patterns are regular expressions. They are matched against an error in lower case with
//! all white space removed, so line wrapping does not matter, and spaces in a pattern are ignored.
//! The error is followed by a line break and, if the log gives it, the resource type or provider name.
//!
//! Commands may use `{terraform}` and the name of any fact, such as `{host}`. Patterns and
//! candidates may use the [`lists`] that come from the catalogue, such as `<cluster_hosts>`.

mod aws;
mod azure;
mod google;
mod kubernetes;
pub(crate) mod lists;
mod network;
mod page;
mod registry;
mod sources;
pub(crate) mod upload;
mod vault;

/// One kind of access failure.
#[derive(Debug)]
pub struct Cause {
    /// The id that reports use, such as `k8s-anonymous`.
    pub id: &'static str,
    /// What happened, in one line.
    pub summary: &'static str,
    /// An error as the upstream program prints it.
    example: &'static str,
    pub(crate) patterns: &'static [Pattern],
    /// The ids of the causes that lead to this one. If the log shows both, they are reported first.
    pub(crate) caused_by: &'static [&'static str],
    /// The usual root causes, most common first.
    pub(crate) candidates: &'static [CandidateRow],
    pub(crate) fix: &'static str,
}

impl Cause {
    /// Every cause, by family.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        // Within a rank the first pattern to match wins, so the order matters, here and in each table.
        let families = [
            kubernetes::CAUSES,
            network::CAUSES,
            azure::CAUSES,
            google::CAUSES,
            vault::CAUSES,
            aws::CAUSES,
            sources::CAUSES,
            registry::CAUSES,
        ];
        families.into_iter().flatten()
    }
}

/// One of a cause's usual root causes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CandidateRow {
    pub(crate) id: Option<CandidateId>,
    pub(crate) text: &'static str,
    /// The command that confirms it or rules it out.
    pub(crate) check: &'static str,
}

/// Identifies a candidate that a diagnosis may drop, because the log rules it out or the root cause
/// already states it. Rows that describe the same problem share an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CandidateId {
    BackendIdentity,
    ExecIdentity,
    ExpiredToken,
    NoClusterSettings,
    NoCredential,
    NotInAllowList,
    NotInNoProxy,
    OtherCredential,
    PodFallback,
    PodTokenRelease,
    RevokedToken,
    S3UrlScheme,
    Ssh,
    TerralistNodeRole,
    UnknownDuringPlan,
    VersionExists,
    VersionNotSemver,
    WrongClusterCa,
    WrongKubeconfig,
}

pub(crate) const fn candidate(text: &'static str, check: &'static str) -> CandidateRow {
    CandidateRow {
        id: None,
        text,
        check,
    }
}

impl CandidateRow {
    const fn id(self, id: CandidateId) -> Self {
        Self {
            id: Some(id),
            ..self
        }
    }
}

/// Decides between several patterns that match one error. An earlier rank wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// An error code of `tflatch-registry`, whose messages may quote other services' errors.
    RegistryCode,
    /// A proxy's refusal, after which nothing is known about the server behind it.
    Proxy,
    /// The request never arrived, even if the surrounding text mentions credentials.
    Transport,
    /// An error code, or a sentence that only one program prints.
    Code,
    /// A heading that several error codes share.
    Heading,
    /// An HTTP status alone.
    Status,
}

/// One way to recognise a cause in an error.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub(crate) rank: Rank,
    pub(crate) regex: &'static str,
    /// All of these must also match, anywhere in the error.
    pub(crate) with: &'static [&'static str],
    /// None of these may match.
    pub(crate) unless: &'static [&'static str],
    /// Why a match does not prove the cause.
    pub(crate) caveat: Option<&'static str>,
}

const fn pattern(rank: Rank, regex: &'static str) -> Pattern {
    Pattern {
        rank,
        regex,
        with: &[],
        unless: &[],
        caveat: None,
    }
}

impl Pattern {
    const fn with(self, with: &'static [&'static str]) -> Self {
        Self { with, ..self }
    }

    const fn unless(self, unless: &'static [&'static str]) -> Self {
        Self { unless, ..self }
    }

    const fn caveat(self, caveat: &'static str) -> Self {
        Self {
            caveat: Some(caveat),
            ..self
        }
    }
}

/// Errors that read like an access failure, but are not about the run's own access.
pub(crate) const LOOK_ALIKES: &str = r"
    # The API server calling a webhook, or a node pulling an image.
      failed calling (admission)? webhook | admission webhook .{0,120} denied the request
    | errimagepull | imagepullbackoff | failed to pull image | isn't valid for cluster
    # Quotas and throttling, which Google and GitHub send as 403.
    | rate _? limit _? exceeded | quota _? exceeded | exceeded quota | insufficient [a-z]{0,10} quota
    | quota '[a-z0-9_]+' exceeded
    # A bucket in another region.
    | authorizationheadermalformed
    # An AWS service that cannot use the role or bucket it was given.
    | cannot be assumed by | access denied for bucket: | code(build|pipeline) is not authorized
";

/// Failures to get any cloud credential, which leave the cluster providers without one too.
const NO_CLOUD_CREDENTIAL: &[&str] = &[
    "aws-no-credentials",
    "aws-invalid-credentials",
    "aws-token-expired",
    "aws-assume-role-denied",
    "aws-web-identity-rejected",
    "aws-clock-skew",
    "gcp-no-credentials",
    "gcp-token-rejected",
    "gcp-impersonation-denied",
    "azure-no-credentials",
    "azure-credential-rejected",
    "azure-oidc-rejected",
    "vault-no-token",
    "vault-permission-denied",
];

/// Failures that leave a provider without the credential that Vault should have issued.
const VAULT_FAILURES: &[&str] = &["vault-no-token", "vault-permission-denied"];

/// Every SDK tries the metadata server last, so a failure to reach it means "no credentials".
const METADATA_SERVER: &str = r"169\.254\.169\.254 | metadata\.google\.internal | ec2imds";

/// The token endpoint never answered, so it did not reject the credential.
const TOKEN_CONNECTION_DROPPED: &str =
    "cannot fetch token: .{0,200} (: eof | reset by peer) | cannot fetch token: (unexpected)? eof";

/// The connection that failed was to the DNS server.
const NO_RESOLVER: &str = ":53: (read: connection refused | i/o timeout)";

/// A connection that was never made, as Go, Windows and curl report it.
const NO_CONNECTION: &str = r"
      i/o timeout | tls handshake timeout | client\.timeout exceeded | while waiting for connection
    | connect: (connection (refused | timed out | timeout) | operation timed out | no route to host
               | network is unreachable | cannot assign requested address)
    | getsockopt: (connection | operation | no route) | connectex:
    | failed to connect to .{1,200} port [0-9]+ | connect to host .{1,200} port [0-9]+:
";

#[cfg(test)]
mod tests {
    use super::Cause;

    #[test]
    fn caused_by_names_only_causes_that_exist() {
        for id in Cause::all().flat_map(|cause| cause.caused_by) {
            assert!(Cause::all().any(|cause| cause.id == *id), "{id}");
        }
    }
}
