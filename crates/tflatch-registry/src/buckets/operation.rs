//! The operations on an object, and the message for each failure.

use tflatch_auth::storage::Identity;
use tflatch_auth::{Cause, Error};
use tflatch_catalog::registry::Code;

use super::Bucket;
use crate::failure::{Because, Failure};
use crate::scratch::Blob;

#[derive(Clone, Copy)]
pub(crate) enum Operation<'a> {
    /// Reads a source, perhaps at one of its versions.
    Fetch(Option<&'a str>),
    Get,
    Put(&'a Blob),
    Delete,
}

impl Operation<'_> {
    /// What it is called, its method, and the permission that it needs in each cloud.
    pub(super) fn words(self) -> (&'static str, &'static str, [&'static str; 3]) {
        let read = ["s3:GetObject", "storage.objects.get", "blobs/read"];
        match self {
            Self::Fetch(_) => ("fetching", "GET", read),
            Self::Get => ("reading", "GET", read),
            Self::Put(_) => (
                "storing",
                "PUT",
                ["s3:PutObject", "storage.objects.create", "blobs/write"],
            ),
            Self::Delete => (
                "deleting",
                "DELETE",
                ["s3:DeleteObject", "storage.objects.delete", "blobs/delete"],
            ),
        }
    }

    pub(super) fn code(self, of_source: Code, of_store: Code) -> Code {
        match self {
            Self::Fetch(_) => of_source,
            _ => of_store,
        }
    }
}

pub(super) fn failure(
    operation: Operation,
    bucket: &Bucket,
    key: &str,
    client: &Identity,
    error: &Error,
) -> Failure {
    let ((verb, _, [s3, google, azure]), identity) = (operation.words(), &client.name);
    let doing = format!("{verb} {bucket}/{key} as {identity}");
    let failed = |of_source, of_store| {
        (operation.code(of_source, of_store)).because(format!("{doing} failed: {error}"))
    };
    let failure = match error.cause() {
        Cause::MissingRole => {
            let (permission, note) = match (bucket, operation) {
                (Bucket::S3(_), Operation::Fetch(_)) => (
                    s3,
                    "; without s3:ListBucket, S3 says the same of a missing object",
                ),
                (Bucket::S3(_), _) => (s3, ""),
                (Bucket::Google(_), _) => (google, ""),
                (Bucket::Azure(_), _) => (azure, ""),
            };
            (operation.code(Code::SourceDenied, Code::StoreDenied))
                .because(format!("{doing} was denied {permission}{}: {error}", warning_suffix(client)))
                .with_fix(format!("allow that identity {permission} on {bucket}, or give the registry the identity that has it{note}"))
        }
        Cause::Rejected | Cause::Expired | Cause::Firewall | Cause::ClockSkew => {
            failed(Code::SourceDenied, Code::StoreDenied).with_fix(help(error))
        }
        Cause::NotFound => match operation {
            Operation::Get | Operation::Delete if !error.has_code("NoSuchBucket") => {
                Code::NotFound.because(format!("{doing} failed: {error}"))
            }
            _ => failed(Code::SourceNotFound, Code::StoreUnavailable)
                .with_fix("check the names of the bucket and the object"),
        },
        Cause::Dns | Cause::Unreachable | Cause::Tls | Cause::Proxy => {
            failed(Code::SourceUnreachable, Code::StoreUnavailable)
        }
        _ => failed(Code::SourceFailed, Code::StoreUnavailable),
    };
    failure.acting_as(identity)
}

/// What the registry's operator should do. On a server, `doctor` shows the identity.
pub(super) fn help(error: &Error) -> &str {
    match error.cause() {
        Cause::Rejected => "replace the key, secret or token that `tflatch-registry doctor` names",
        _ => error.help(),
    }
}

/// The identity's warning after a semicolon, or nothing.
pub(super) fn warning_suffix(client: &Identity) -> String {
    (client.warning.as_ref()).map_or_else(String::new, |warning| format!("; {warning}"))
}
