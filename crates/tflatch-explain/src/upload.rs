//! What a log shows of an upload to a module registry, and what that rules out.

use std::sync::LazyLock;

use regex::Regex;

use crate::causes::Sign;
use crate::facts::Facts;
use crate::{Candidate, Diagnosis, matcher};

pub(crate) const CAUSE: &str = "registry-upload-conflict";

pub(crate) const TAKEN: &str = "The version exists already.";
pub(crate) const LOOSE: &str = "The version is not strict SemVer, as `v1.4.0` is not.";
pub(crate) const NO_ROLE: &str = "Terralist before 0.9 fetches an S3 `download_url` without its pod's IRSA role, so on EKS it runs as the node and is denied.";
pub(crate) const S3_SCHEME: &str =
    "The `download_url` has the form `s3://bucket/key`, which its fetcher refuses.";
const NOT_FETCHED: &str = "The server could not fetch the `download_url`, or store what it got.";
const NOT_STORED: &str = "The server could not unpack the files, or store them.";

/// How to see a reply. curl refuses the two flags together.
macro_rules! repeat_it {
    () => {
        "your own curl line with `--fail-with-body` in place of `-f` or `--fail` (before curl 7.76, with none of them)"
    };
}

macro_rules! publish {
    () => {
        "`TFLATCH_REGISTRY_KEY=… tflatch publish module {module} {version} FOLDER`"
    };
}

macro_rules! if_denied {
    () => {
        " If it is `AccessDenied`, upgrade Terralist to 0.9 or set `AWS_SDK_LOAD_CONFIG=1` on the server; both are untested."
    };
}

pub(crate) use {if_denied, publish, repeat_it};

/// How Terralist's fetcher takes a `download_url`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    /// From AWS through its SDK, as a server that may not use its pod's role.
    S3,
    /// As `s3://`, which it refuses.
    S3Scheme,
    /// From S3 by plain HTTP, with no signature.
    Unsigned,
    Elsewhere,
    /// The request carried the files.
    Files,
    Unknown,
}

impl Source {
    pub(crate) fn of(facts: &Facts) -> Self {
        if facts.get("url").is_some_and(|url| url.ends_with("-files")) {
            return Self::Files;
        }
        let url = facts.get("download_url").unwrap_or_default();
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let host = rest.split('/').next().unwrap_or_default();
        let is_s3 =
            host.ends_with(".amazonaws.com") && host.split(['.', '-']).any(|part| part == "s3");
        match scheme {
            "s3" => Self::S3Scheme,
            // From 0.10, which puts the namespace in the path, and with keys in the URL, the pod's
            // role is not the trouble.
            _ if url.contains("aws_access_key_id=") || is_s3 && has_namespace(facts) => {
                Self::Elsewhere
            }
            _ if url.starts_with("s3::") && (is_s3 || host.contains('$')) => Self::S3,
            "" if is_s3 => Self::S3,
            "http" | "https" if is_s3 && !rest.contains('?') => Self::Unsigned,
            _ if scheme.is_empty() || scheme.contains('$') => Self::Unknown,
            _ => Self::Elsewhere,
        }
    }
}

fn has_namespace(facts: &Facts) -> bool {
    facts
        .get("module")
        .is_some_and(|module| !module.contains("/NAMESPACE/"))
}

pub(crate) fn is_of_a_provider(facts: &Facts) -> bool {
    facts
        .get("url")
        .is_some_and(|url| url.contains("/api/providers/"))
}

/// Of a job that uploads several things, the part from the upload that was refused.
pub(crate) fn refused<'a>(sign: &Sign, text: &'a str) -> &'a str {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"/v1/[^\s"]+/upload"#).expect("a fixed pattern"));
    let end = matcher::locate(sign, text).map_or(text.len(), |words| words.end);
    let paths: Vec<_> = PATH
        .find_iter(text)
        .take_while(|path| path.start() < end)
        .collect();
    let is_last =
        |path: &&regex::Match| paths.last().is_some_and(|it| it.as_str() == path.as_str());
    match paths.iter().rev().take_while(is_last).last() {
        Some(own) if own.start() > paths[0].start() => {
            &text[text[..own.start()].rfind('\n').map_or(0, |at| at + 1)..]
        }
        _ => text,
    }
}

/// Of what `curl -v` prints, only the request line, the host and the status.
pub(crate) fn without_chatter(text: &str) -> String {
    // A request's headers may have lost their `>`, which is also how a paste is quoted.
    static CHATTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:[*<>](?: |$)|[{}] \[|[A-Za-z-]+: )").expect("a fixed pattern")
    });
    let is_telling = |line: &&str| {
        let wanted = ["/upload", "Host: ", " 409", "error"];
        wanted.iter().any(|words| line.contains(words)) || !CHATTER.is_match(line.trim())
    };
    let lines: Vec<_> = text.lines().filter(is_telling).collect();
    lines.join("\n")
}

/// Adds the `module` and the `version` of an upload's URL, as `tflatch publish` takes them.
pub(crate) fn read_url(facts: &mut Facts) {
    let Some(url) = facts.get("url").map(str::to_owned) else {
        return;
    };
    let Some((origin, path)) = url.split_once("/v1/api/") else {
        return;
    };
    let origin = origin.strip_prefix("https://").unwrap_or(origin);
    let steps: Vec<_> = path.split('/').collect();
    let [kind, names @ .., version, _] = &steps[..] else {
        return;
    };
    match (*kind, names) {
        // Before Terralist 0.10, the key chose the namespace.
        ("modules", [name, system]) => {
            facts.set("module", format!("{origin}/NAMESPACE/{name}/{system}"));
        }
        ("modules", [_, _, _]) => facts.set("module", format!("{origin}/{}", names.join("/"))),
        _ => {}
    }
    if is_strict(version) {
        facts.set("strict_version", *version);
    }
    if is_strict(version.trim_start_matches('v')) {
        facts.set("version", version.trim_start_matches('v'));
    }
}

fn is_strict(version: &str) -> bool {
    static SEMVER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(?:0|[1-9][0-9]*)\.){2}(?:0|[1-9][0-9]*)(?:[-+][0-9A-Za-z.+-]+)?$")
            .expect("a fixed pattern")
    });
    SEMVER.is_match(version)
}

/// Drops the usual root causes that the request rules out.
pub(crate) fn rule_out(facts: &Facts, diagnosis: &mut Diagnosis) {
    let source = Source::of(facts);
    let check = diagnosis.candidates.first().map(|it| it.check.clone());
    diagnosis
        .candidates
        .retain(|candidate| match candidate.text.as_str() {
            TAKEN => facts.get("loose_version").is_none(),
            LOOSE => facts.get("strict_version").is_none(),
            NO_ROLE => matches!(source, Source::S3 | Source::Unknown),
            S3_SCHEME => matches!(source, Source::S3Scheme | Source::Unknown),
            _ => true,
        });
    let other = match source {
        Source::Elsewhere => Some(NOT_FETCHED),
        Source::Files => Some(NOT_STORED),
        _ => None,
    };
    let other = other.zip(check).map(|(text, check)| Candidate {
        text: text.into(),
        check,
    });
    diagnosis.candidates.extend(other);
    if !matches!(source, Source::S3 | Source::Unknown) {
        diagnosis.help = diagnosis.help.replace(if_denied!(), "");
    }
    // There `tflatch publish` has no fetch to spare the server.
    if (source == Source::Files || is_of_a_provider(facts))
        && let Some(end) = diagnosis.help.find(" Or send the files")
    {
        diagnosis.help.truncate(end);
    }
}
