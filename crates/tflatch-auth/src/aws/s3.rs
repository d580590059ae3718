//! Signed requests for objects in S3.

use std::time::Duration;

use jiff::Timestamp;
use tflatch_http::{ClientOptions, Request, escape_path, host_label, parse_url};

use super::{Credential, Endpoints, Keys, Service, caller_identity};
use crate::{Result, Session};

/// Keys, and where they are used.
pub struct Signer {
    pub(crate) keys: Keys,
    /// The configured proxy and CAs.
    pub options: ClientOptions,
    endpoints: Endpoints,
}

impl Signer {
    pub(crate) fn new(credential: &Credential, session: &Session) -> Result<Self> {
        Ok(Self {
            keys: credential.keys(session)?,
            options: credential.endpoints.client_options(session)?,
            endpoints: credential.endpoints.clone(),
        })
    }

    /// The ARN behind the keys. A store that only imitates S3 has no STS, and its keys are not
    /// for AWS to see.
    pub(crate) fn caller(&self, session: &Session) -> Option<String> {
        let endpoints = &self.endpoints;
        (!endpoints.is_overridden(Service::S3) || endpoints.is_overridden(Service::Sts))
            .then(|| caller_identity(&self.keys, endpoints, &session.brief()).ok())?
    }

    /// Whether `url` is on the server that S3 requests go to.
    pub fn serves(&self, url: &str) -> bool {
        let own = self.endpoints.url(Service::S3);
        let own = own.and_then(|own| Ok(parse_url(&own)?));
        own.is_ok_and(|own| parse_url(url).is_ok_and(|url| url.origin() == own.origin()))
    }

    /// Signs a request whose body has this SHA-256, in hexadecimal.
    pub fn sign(&self, mut request: Request, hash: &str, region: Option<&str>) -> Result<Request> {
        request.payload_hash = Some(hash.to_owned());
        (self.keys).sign(request, Service::S3, self.region(region)?, Timestamp::now())
    }

    /// A link that reads the object at `url` for `life`, or until these keys end.
    pub fn presign(&self, url: String, region: Option<&str>, life: Duration) -> Result<String> {
        let (mut request, region) = (Request::get(url), self.region(region)?);
        request.payload_hash = Some("UNSIGNED-PAYLOAD".to_owned());
        (self.keys).presign(&request, Service::S3, region, Timestamp::now(), life)
    }

    /// An object's URL. `region` is the bucket's, where that is not the configured one.
    pub fn url(&self, bucket: &str, key: &str, region: Option<&str>) -> Result<String> {
        let (endpoints, bucket) = (&self.endpoints, host_label(bucket)?);
        let service = endpoints.url_in(Service::S3, self.region(region)?)?;
        // Look-alikes seldom have a name for each bucket, and no certificate covers one with a dot.
        let base = if endpoints.is_overridden(Service::S3) || bucket.contains('.') {
            format!("{service}/{bucket}")
        } else {
            service.replacen("://", &format!("://{bucket}."), 1)
        };
        Ok(format!("{base}/{}", escape_path(key)))
    }

    fn region<'a>(&'a self, of_bucket: Option<&'a str>) -> Result<&'a str> {
        of_bucket.map_or(self.endpoints.region(Service::S3), Ok)
    }
}
