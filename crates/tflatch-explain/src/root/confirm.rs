//! The check for a root cause that is only likely. It leads the list, in place of the usual root
//! causes that would say the same again.

use crate::facts::Facts;
use crate::upload::{self, repeat_it};
use crate::{Candidate, causes};

struct Check {
    roots: &'static [&'static str],
    /// The start of each candidate that these root causes restate.
    restates: &'static [&'static str],
    text: &'static str,
    command: &'static str,
}

const WHO: &str = "Where the run failed, see which credential is picked, and why.";
const REPLY: &str = concat!(
    "The reply settles it. Repeat ",
    repeat_it!(),
    "; ARGUMENTS stands for the rest of that line."
);

const fn by_whoami(roots: &'static [&'static str], restates: &'static [&'static str]) -> Check {
    Check {
        roots,
        restates,
        text: WHO,
        command: "tflatch whoami",
    }
}

const fn by_reply(roots: &'static [&'static str], restates: &'static [&'static str]) -> Check {
    Check {
        roots,
        restates,
        text: REPLY,
        command: causes::SHOW_REPLY,
    }
}

#[rustfmt::skip]
const CHECKS: &[Check] = &[
    Check {
        roots: &["deferred-credential", "deferred-endpoint", "cluster-in-same-root"],
        restates: &["Terraform put off", "`host` is unknown", "The cluster does not exist yet", "The provider's settings were empty"],
        text: "See whether the plan puts off a read, or makes the cluster anew.",
        command: "{terraform} plan -refresh=false | grep -E 'read during apply|will be created|must be replaced'",
    },
    Check {
        roots: &["implicit-cluster"],
        restates: &["There is no provider block", "The provider is expected", "This provider has no settings", "The provider's settings were empty", "Another credential wins"],
        text: "Where the run failed, see which cluster the provider picks. `kubectl` cannot tell you: it reads `KUBECONFIG`, and the provider does not.",
        command: "tflatch whoami",
    },
    by_whoami(&["missing-kubeconfig"], &["The kubeconfig's path"]),
    by_whoami(&["missing-credential"], &["The provider block has a host"]),
    by_whoami(&["exec-shadowed", "legacy-client-certificate"], &["Another credential wins", "The caller is not the intended"]),
    by_whoami(&["exec-identity-mismatch"], &["The cluster does not know", "The command has no credentials"]),
    by_whoami(&["backend-identity"], &["The backend uses other"]),
    Check {
        roots: &["pod-identity-override"],
        restates: &["Provider 1.10"],
        text: "See which release of the provider is installed.",
        command: "{terraform} version",
    },
    Check {
        roots: &["expiring-credential"],
        restates: &["A token read during the plan"],
        text: "See whether a new token is accepted. If so, the old one had run out.",
        command: "{terraform} plan",
    },
    Check {
        roots: &["fixed-credential"],
        restates: &["The token was revoked"],
        text: "See whether the server accepts that token.",
        command: "tflatch whoami --live",
    },
    Check {
        roots: &[
            "no-proxy-entry", "proxy-url", "pinned-cluster-trust", "missing-cluster-ca", "encoded-cluster-ca",
            "firewall-lockout", "backend-lockout", "storage-self-read",
        ],
        restates: &["The host should bypass", "For a cluster: `cluster_ca_certificate`", "The runner's address is not among"],
        text: "Where the run failed, try the route up to the step that fails.",
        command: "tflatch whoami --live",
    },
    by_reply(&["version-form"], &[upload::LOOSE]),
    by_reply(&["download-url-form"], &[upload::S3_SCHEME]),
    by_reply(&["download-denied"], &[upload::NO_ROLE]),
];

pub(crate) fn lead_with_check(root: &str, facts: &Facts, candidates: &mut Vec<Candidate>) {
    let Some(check) = CHECKS.iter().find(|check| check.roots.contains(&root)) else {
        return;
    };
    candidates.retain(|candidate| {
        let mut starts = check.restates.iter();
        !starts.any(|start| candidate.text.starts_with(start))
    });
    let first = Candidate {
        text: check.text.into(),
        check: facts.fill(check.command),
    };
    candidates.insert(0, first);
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_candidate_that_is_restated_exists() {
        for start in super::CHECKS.iter().flat_map(|check| check.restates) {
            let mut candidates = crate::Cause::all().flat_map(|cause| cause.candidates);
            assert!(
                candidates.any(|(text, _)| text.starts_with(start)),
                "{start}"
            );
        }
    }
}
