//! Why Terralist refused an upload: by the reply's body if the log has it, else by the request.

use super::Case;
use crate::RootCause;
use crate::quote::code;

const NEW_VERSION: &str = "Upload it as a new version, or delete the old one first.";
const STRICT_VERSION: &str = "Write the version as three numbers with no `v`, such as `1.4.0`.";
const OTHER_URL: &str =
    "Give a presigned HTTPS `download_url`, or send the files with `tflatch publish`.";

pub(super) fn reason(case: &Case) -> Option<RootCause> {
    match case.facts.get("reply") {
        Some(reply) => Some(by_reply(reply)),
        None => by_request(case),
    }
}

fn by_reply(reply: &str) -> RootCause {
    let said = format!("The registry's reason is {}.", code(reply));
    if reply.contains("already exists") {
        RootCause::shown("version-exists", said, NEW_VERSION)
    } else if reply.contains("semantic versioning") {
        RootCause::shown("version-form", said, STRICT_VERSION)
    } else if reply.contains("S3 compliant URL") {
        RootCause::shown("download-url-form", said, OTHER_URL)
    } else if reply.starts_with("download failure") && reply.contains("AccessDenied") {
        let message = format!(
            "{said} It was denied the object at `download_url`. Before 0.9, Terralist fetches without its pod's IRSA role, so on EKS it runs as the node."
        );
        let fix = "Upgrade Terralist to 0.9, or set `AWS_SDK_LOAD_CONFIG=1` on the server; both are untested.";
        RootCause::shown("download-denied", message, fix).unblock(OTHER_URL)
    } else {
        let fix = "Correct what it names. With `tflatch publish`, the server has nothing to fetch.";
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
    let message = format!(
        "The `download_url` is {}, a form that Terralist's fetcher refuses.",
        code(case.facts.get("s3_url")?)
    );
    Some(RootCause::likely("download-url-form", message, OTHER_URL))
}
