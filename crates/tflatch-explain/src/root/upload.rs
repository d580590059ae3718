//! Why Terralist refused an upload: by the reply's body if the log has it, else by the request.

use super::Case;
use crate::RootCause;
use crate::quote::code;
use crate::upload::{Source, is_of_a_provider, publish};

const NEW_VERSION: &str = "Upload it as a new version, or delete the old one first.";
const STRICT_VERSION: &str = "Write the version as three numbers with no `v`, such as `1.4.0`.";
const PRESIGN: &str = "Give a presigned HTTPS `download_url`.";
const USE_ROLE: &str = "Upgrade Terralist to 0.9, or set `AWS_SDK_LOAD_CONFIG=1` on the server; both are untested. `tflatch-registry` has the same API and not this fault.";
const AS_THE_NODE: &str =
    "Before 0.9, Terralist fetches without its pod's IRSA role, so on EKS it runs as the node.";

pub(super) fn reason(case: &Case) -> Option<RootCause> {
    match case.facts.get("reply") {
        Some(reply) => Some(by_reply(case, reply)),
        None => by_request(case),
    }
}

/// No Terralist takes a provider's files.
fn without_fetching(case: &Case) -> String {
    if is_of_a_provider(case.facts) {
        return PRESIGN.into();
    }
    case.facts.fill(concat!(
        "Send the files, so that nothing is fetched (Terralist 0.7 or later): ",
        publish!(),
        ", where NAMESPACE is the one in the module's `source`. Or give a presigned HTTPS `download_url`."
    ))
}

fn by_reply(case: &Case, reply: &str) -> RootCause {
    let said = format!("The registry's reason is {}.", code(reply));
    if reply.contains("already exists") {
        RootCause::shown("version-exists", said, NEW_VERSION)
    } else if reply.contains("semantic versioning") {
        RootCause::shown("version-form", said, STRICT_VERSION)
    } else if reply.contains("S3 compliant URL") {
        RootCause::shown("download-url-form", said, without_fetching(case))
    } else if reply.starts_with("download failure") && reply.contains("AccessDenied") {
        let message = format!("{said} It was denied the object at `download_url`. {AS_THE_NODE}");
        RootCause::shown("download-denied", message, USE_ROLE).unblock(without_fetching(case))
    } else {
        let fix = if reply.starts_with("download failure") {
            format!(
                "Correct what it names, or do without the fetch. {}",
                without_fetching(case)
            )
        } else {
            "Correct what it names.".into()
        };
        RootCause::shown("upload-refused", said, fix)
    }
}

fn by_request(case: &Case) -> Option<RootCause> {
    if let Some(version) = case.facts.get("loose_version") {
        let message = format!(
            "The version is {}, and Terralist takes only strict SemVer.",
            code(version)
        );
        return Some(RootCause::likely("version-form", message, STRICT_VERSION));
    }
    let url = code(case.facts.get("download_url")?);
    let source = Source::of(case.facts);
    if source == Source::S3Scheme {
        let message =
            format!("The `download_url` is {url}, a form that Terralist's fetcher refuses.");
        return Some(RootCause::likely(
            "download-url-form",
            message,
            without_fetching(case),
        ));
    }
    // A version that the log does not show is as likely to be at fault.
    let version = code(case.facts.get("strict_version")?);
    let (how, fix) = match source {
        Source::S3 => (AS_THE_NODE, USE_ROLE),
        Source::Unsigned => (
            "A plain URL is fetched with no AWS identity, which a private bucket refuses.",
            "Presign the URL, or put `s3::` before it. With `s3::`, Terralist uses its pod's IRSA role only from 0.9.",
        ),
        _ => return None,
    };
    let message = format!(
        "Unless that version exists already, S3 denied the registry {url}. The log does not show the reply, but {version} is strict SemVer and the URL has a form that Terralist takes. {how}"
    );
    Some(RootCause::likely("download-denied", message, fix).unblock(without_fetching(case)))
}
