//! S3, Google Cloud Storage and Azure Blob, for fetching and storing alike.

mod operation;
mod prefix;

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tflatch_auth::storage::{Account, Identity, Signer, check_status};
use tflatch_auth::{Cause, Error, Machine};
use tflatch_catalog::Cloud;
use tflatch_catalog::registry::Code;
use tflatch_http::{
    Body, Client, ClientOptions, Network, Reply, Request, escape, escape_path, with_query,
};

pub(crate) use operation::Operation;
use operation::{failure, help, warning_suffix};
pub(crate) use prefix::{Bucket, Prefix, is_plain_key};

use crate::failure::{Because, Result};
use crate::secret::sha256;

const TRANSFER_LIMIT: Duration = Duration::from_hours(1);
const IDLE_LIMIT: Duration = Duration::from_secs(20);
const ATTEMPTS: u32 = 3;

/// The registry's one identity in each cloud.
pub(crate) struct Clouds {
    aws: Account,
    google: Account,
    azure: Account,
    network: Network,
    google_endpoint: String,
    /// The S3 buckets that turned out to be in another region.
    regions: Mutex<HashMap<String, String>>,
}

impl Clouds {
    pub(crate) fn new(machine: Machine) -> Self {
        let emulator = std::env::var("STORAGE_EMULATOR_HOST").unwrap_or_default();
        Self {
            network: Network::new(machine.http_environment(), TRANSFER_LIMIT)
                .with_idle_limit(IDLE_LIMIT),
            aws: Account::new(Cloud::Aws, machine.clone()),
            google: Account::new(Cloud::Google, machine.clone()),
            azure: Account::new(Cloud::Azure, machine),
            google_endpoint: match emulator.trim_end_matches('/') {
                "" => "https://storage.googleapis.com".to_owned(),
                url if url.contains("://") => url.to_owned(),
                host => format!("http://{host}"),
            },
            regions: Mutex::default(),
        }
    }

    /// Who the registry is to a bucket, and a warning if that may not be the intended identity.
    pub(crate) fn identity(&self, bucket: &Bucket) -> Result<String> {
        let client = self.client(bucket, Operation::Fetch(None))?;
        Ok(format!("{}{}", client.name, warning_suffix(&client)))
    }

    /// Whether `url` is on the server that the registry's own S3 requests go to.
    pub(crate) fn is_s3_endpoint(&self, bucket: &Bucket, url: &str) -> Result<bool> {
        let client = self.client(bucket, Operation::Fetch(None))?;
        Ok(client.signer().is_ok_and(|signer| signer.serves(url)))
    }

    /// A link straight to an object in S3.
    pub(crate) fn link(&self, bucket: &Bucket, key: &str, life: Duration) -> Result<String> {
        let (client, region) = (self.client(bucket, Operation::Get)?, self.region(bucket));
        let presign = |signer: &Signer| {
            let url = signer.url(bucket.name(), key, region.as_deref())?;
            signer.presign(url, region.as_deref(), life)
        };
        (client.signer().and_then(presign))
            .map_err(|error| failure(Operation::Get, bucket, key, &client, &error))
    }

    /// Performs an operation, or says which identity was refused which permission. A missing object in the store is `Code::NotFound`.
    pub(crate) fn call(&self, operation: Operation, bucket: &Bucket, key: &str) -> Result<Reply> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let client = (self.client(bucket, operation))
                .map_err(|it| it.during(format!("{} {bucket}/{key}", operation.words().0)))?;
            let mut file = match operation {
                Operation::Put(blob) => Some((blob.open()?, blob.length)),
                _ => None,
            };
            let body = (file.as_mut()).map(|(file, length)| (file as &mut dyn Read, *length));
            let sent = self.send(&client, operation, bucket, key, body);
            let moved = sent
                .as_ref()
                .is_ok_and(|reply| self.learn_region(bucket, reply));
            let error = match sent.and_then(check_status) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            match error.cause() {
                _ if moved && attempt < ATTEMPTS => {}
                Cause::Expired | Cause::Rejected if attempt == 1 => self.account(bucket).forget(),
                Cause::Unavailable if attempt < ATTEMPTS => {
                    std::thread::sleep(Duration::from_millis(100) * attempt);
                }
                _ => return Err(failure(operation, bucket, key, &client, &error)),
            }
        }
    }

    fn send(
        &self,
        client: &Identity,
        operation: Operation,
        bucket: &Bucket,
        key: &str,
        body: Option<Body>,
    ) -> Result<Reply, Error> {
        let (method, mut options) = (operation.words().1, ClientOptions::default());
        let request = match bucket {
            Bucket::S3(name) => {
                let (signer, region) = (client.signer()?, self.region(bucket));
                let mut url = signer.url(name, key, region.as_deref())?;
                if let Operation::Fetch(Some(version)) = operation {
                    url = with_query(&url, &[("versionId", version)]);
                }
                let hash = match operation {
                    Operation::Put(blob) => blob.sha256(),
                    _ => sha256(b""),
                };
                options.clone_from(&signer.options);
                let request = signer.sign(Request::new(method, url), &hash, region.as_deref())?;
                match body {
                    // S3 hangs up on a large body that it refuses, and its reason would be lost.
                    Some((_, length)) if length > 1 << 20 => {
                        request.header("expect", "100-continue")
                    }
                    _ => request,
                }
            }
            Bucket::Google(name) => {
                let (api, key) = (&self.google_endpoint, escape(key));
                let objects = format!("storage/v1/b/{name}/o");
                match operation {
                    Operation::Put(_) => Request::post(format!(
                        "{api}/upload/{objects}?uploadType=media&name={key}"
                    ))
                    .header("content-type", "application/octet-stream"),
                    Operation::Delete => Request::new(method, format!("{api}/{objects}/{key}")),
                    _ => Request::get(format!("{api}/{objects}/{key}?alt=media")),
                }
            }
            Bucket::Azure(container) => {
                let now = jiff::fmt::rfc2822::DateTimePrinter::new()
                    .timestamp_to_rfc9110_string(&jiff::Timestamp::now())
                    .unwrap_or_default();
                let request = Request::new(method, format!("{container}/{}", escape_path(key)))
                    .header("x-ms-version", "2023-11-03")
                    .header("x-ms-date", &now);
                match body {
                    Some(_) => request.header("x-ms-blob-type", "BlockBlob"),
                    None => request,
                }
            }
        };
        let http = Client::new(self.network.renewed(TRANSFER_LIMIT), options);
        Ok(http.upload(client.authorize(request), body)?)
    }

    fn account(&self, bucket: &Bucket) -> &Account {
        match bucket {
            Bucket::S3(_) => &self.aws,
            Bucket::Google(_) => &self.google,
            Bucket::Azure(_) => &self.azure,
        }
    }

    fn client(&self, bucket: &Bucket, operation: Operation) -> Result<Arc<Identity>> {
        self.account(bucket).identity().map_err(|error| {
            let code = operation.code(Code::SourceNoIdentity, Code::StoreNoIdentity);
            let failure = code.because(error.to_string()).acting_as("nobody");
            match error.cause() {
                Cause::NoCredential => failure,
                _ => failure.with_fix(help(&error)),
            }
        })
    }

    fn region(&self, bucket: &Bucket) -> Option<String> {
        let regions = self.regions.lock().unwrap_or_else(PoisonError::into_inner);
        regions.get(bucket.name()).cloned()
    }

    /// Whether S3 refused because the bucket is in a region that was not known.
    fn learn_region(&self, bucket: &Bucket, reply: &Reply) -> bool {
        let region = reply.header("x-amz-bucket-region");
        let Some(region) = region.filter(|_| matches!(reply.status.as_u16(), 301 | 307 | 400))
        else {
            return false;
        };
        let mut regions = self.regions.lock().unwrap_or_else(PoisonError::into_inner);
        regions.insert(bucket.name().to_owned(), region.to_owned());
        true
    }
}
