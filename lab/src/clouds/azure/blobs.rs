//! Block blobs and their leases, which Terraform uses as state locks.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;

use super::storage::{error, xml};
use crate::support::lock;
use crate::{Request, Response, secrets};

/// A blob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Blob {
    /// What it holds.
    pub contents: Vec<u8>,
    /// The id of its lease. Leases do not expire, as Terraform's never do.
    pub lease: Option<String>,
    metadata: Vec<(String, String)>,
}

/// By `ACCOUNT/CONTAINER/NAME`.
#[derive(Default)]
pub(super) struct Blobs(Mutex<BTreeMap<String, Blob>>);

impl Blobs {
    pub(super) fn get(&self, path: &str) -> Option<Blob> {
        lock(&self.0).get(path).cloned()
    }

    pub(super) fn put(&self, path: &str, contents: Vec<u8>) {
        let blob = Blob {
            contents,
            ..Blob::default()
        };
        lock(&self.0).insert(path.to_owned(), blob);
    }

    pub(super) fn list(&self, account: &str, request: &Request) -> Response {
        let container = format!("{account}{}/", request.path);
        let prefix = request.parameter("prefix").unwrap_or_default();
        let mut items = String::new();
        for path in lock(&self.0).keys() {
            let name = path.strip_prefix(&container);
            if let Some(name) = name.filter(|name| name.starts_with(&prefix)) {
                let _ = write!(items, "<Blob><Name>{name}</Name></Blob>");
            }
        }
        xml(&format!(
            "<EnumerationResults><Blobs>{items}</Blobs></EnumerationResults>"
        ))
    }

    pub(super) fn answer(&self, account: &str, request: &Request) -> Response {
        let path = format!("{account}{}", request.path);
        let operation = request.parameter("comp");
        let is_upload = request.method == "PUT" && operation.is_none();
        let mut blobs = lock(&self.0);
        let mut blob = match blobs.get(&path) {
            Some(blob) => blob.clone(),
            None if is_upload => Blob::default(),
            None => return error(404, "BlobNotFound", "The specified blob does not exist."),
        };
        let reply = if operation.as_deref() == Some("lease") {
            blob.change_lease(request)
        } else if let Some(refusal) = blob.refusal(request) {
            return refusal;
        } else if is_upload {
            (blob.contents, blob.metadata) = (request.body.clone(), metadata(request));
            Response::empty(201)
        } else if request.method == "PUT" && operation.as_deref() == Some("metadata") {
            blob.metadata = metadata(request);
            Response::empty(200)
        } else if request.method == "DELETE" {
            blobs.remove(&path);
            return Response::empty(202);
        } else {
            blob.download()
        };
        blobs.insert(path, blob);
        reply
    }
}

impl Blob {
    fn download(&self) -> Response {
        let mut reply = Response::of(200, "application/json", self.contents.clone());
        reply.headers.extend(self.metadata.clone());
        let (status, state) = match self.lease {
            Some(_) => ("locked", "leased"),
            None => ("unlocked", "available"),
        };
        reply
            .with_header("x-ms-lease-status", status)
            .with_header("x-ms-lease-state", state)
    }

    /// A write needs the lease's id. A read needs none, but must not give a wrong one.
    fn refusal(&self, request: &Request) -> Option<Response> {
        let is_write = matches!(request.method.as_str(), "PUT" | "DELETE");
        let (code, message) = match (self.lease.as_deref(), request.header("x-ms-lease-id")) {
            (Some(_), None) if is_write => (
                "LeaseIdMissing",
                "There is currently a lease on the blob and no lease ID was specified in the request.",
            ),
            (Some(held), Some(given)) if held != given => (
                "LeaseIdMismatchWithBlobOperation",
                "The lease ID specified did not match the lease ID for the blob.",
            ),
            (None, Some(_)) => (
                "LeaseNotPresentWithBlobOperation",
                "There is currently no lease on the blob.",
            ),
            _ => return None,
        };
        Some(error(412, code, message))
    }

    fn change_lease(&mut self, request: &Request) -> Response {
        let proposed = request.header("x-ms-proposed-lease-id");
        let action = request.header("x-ms-lease-action").unwrap_or_default();
        match (action, self.lease.as_deref()) {
            ("acquire", Some(held)) if proposed != Some(held) => error(
                409,
                "LeaseAlreadyPresent",
                "There is already a lease present.",
            ),
            ("acquire", _) => {
                let id = proposed.map_or_else(|| secrets::random(32), str::to_owned);
                Response::empty(201).with_header("x-ms-lease-id", self.lease.insert(id).clone())
            }
            (_, None) => error(
                409,
                "LeaseNotPresentWithLeaseOperation",
                "There is currently no lease on the blob.",
            ),
            ("break", _) => {
                self.lease = None;
                Response::empty(202).with_header("x-ms-lease-time", "0")
            }
            (_, held) if held != request.header("x-ms-lease-id") => error(
                409,
                "LeaseIdMismatchWithLeaseOperation",
                "The lease ID specified did not match the lease ID for the blob.",
            ),
            ("release", _) => {
                self.lease = None;
                Response::empty(200)
            }
            ("renew", Some(held)) => Response::empty(200).with_header("x-ms-lease-id", held),
            _ => error(
                400,
                "InvalidHeaderValue",
                "The value for one of the HTTP headers is not in the correct format.",
            ),
        }
    }
}

fn metadata(request: &Request) -> Vec<(String, String)> {
    let headers = request.headers.iter();
    headers
        .filter(|(name, _)| name.to_lowercase().starts_with("x-ms-meta-"))
        .cloned()
        .collect()
}
