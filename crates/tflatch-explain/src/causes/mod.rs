//! The causes of access failures, as rows of data.
//!
//! A row's signs are regular expressions over a message in lower case with all white space taken
//! out, so that they hold wherever a line was wrapped. Spaces in a pattern are for the reader. After
//! the message come a line break and the type of the resource or the name of the provider that it
//! is about, if the log says.
//!
//! A row's commands may use `{terraform}`, `{address}` and the name of any fact, such as `{host}`.

mod aws;
mod azure;
mod google;
mod kubernetes;
mod network;
mod page;
mod registry;
mod sources;
mod vault;

pub(crate) use registry::read_refusal;
pub(crate) use sources::SHOW_REPLY;

/// One way for a run to be refused.
#[derive(Debug)]
pub struct Cause {
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    /// An error as the upstream program words it.
    pub(crate) example: &'static str,
    pub(crate) signs: &'static [Sign],
    /// The start of the id of each cause that brings this one about, when both are in a log.
    pub(crate) follows: &'static [&'static str],
    /// The usual root causes, commonest first, each with the command that settles it.
    pub(crate) candidates: &'static [(&'static str, &'static str)],
    pub(crate) fix: &'static str,
}

impl Cause {
    /// Every cause, by family.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        // Within a rank the first sign to match wins, so this order and each table's both count.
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

    /// The cause with this id.
    pub fn find(id: &str) -> Option<&'static Self> {
        Self::all().find(|cause| cause.id == id)
    }

    /// The id that reports use, such as `k8s-anonymous`.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// What happened, in one line.
    pub fn summary(&self) -> &'static str {
        self.summary
    }
}

/// Which sign wins when a message has several. Earlier ranks beat later ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// `tflatch-registry` names its own cause, and quotes what it was told by others.
    Verdict,
    /// A proxy that refuses hides whatever lies behind it.
    Proxy,
    /// The request never arrived, whatever the outer wording says about credentials.
    Transport,
    /// An error code, or a sentence that only one program writes.
    Code,
    /// A heading that is put over several codes.
    Heading,
    /// A bare status.
    Status,
}

/// Words that show a cause.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sign {
    pub(crate) rank: Rank,
    pub(crate) pattern: &'static str,
    /// Must also match, somewhere in the message.
    pub(crate) with: &'static [&'static str],
    /// Must not.
    pub(crate) unless: &'static [&'static str],
    /// Why these words do not settle it.
    pub(crate) doubt: Option<&'static str>,
}

const fn sign(rank: Rank, pattern: &'static str) -> Sign {
    Sign {
        rank,
        pattern,
        with: &[],
        unless: &[],
        doubt: None,
    }
}

impl Sign {
    const fn with(self, with: &'static [&'static str]) -> Self {
        Self { with, ..self }
    }

    const fn unless(self, unless: &'static [&'static str]) -> Self {
        Self { unless, ..self }
    }

    const fn doubt(self, doubt: &'static str) -> Self {
        Self {
            doubt: Some(doubt),
            ..self
        }
    }
}

/// Messages that hold the words of an access failure and are not the caller's.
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

/// Failures to get any cloud credential, which leave the providers behind them with nothing.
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
    "vault-",
];

/// Every SDK tries the metadata server last, so a failure to reach it means "no credentials".
const METADATA_SERVER: &str = r"169\.254\.169\.254 | metadata\.google\.internal | ec2imds";

/// The token endpoint never answered, so it refused nothing.
const TOKEN_CUT_OFF: &str =
    "cannot fetch token: .{0,200} (: eof | reset by peer) | cannot fetch token: (unexpected)? eof";

/// It was the name server that did not answer.
const NO_RESOLVER: &str = ":53: (read: connection refused | i/o timeout)";

/// A connection that was never made, as Go, Windows and curl word it.
const NO_CONNECTION: &str = r"
      i/o timeout | tls handshake timeout | client\.timeout exceeded | while waiting for connection
    | connect: (connection (refused | timed out | timeout) | operation timed out | no route to host
               | network is unreachable | cannot assign requested address)
    | getsockopt: (connection | operation | no route) | connectex:
    | failed to connect to .{1,200} port [0-9]+ | connect to host .{1,200} port [0-9]+:
";
