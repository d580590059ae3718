//! Fetches what a publisher names, from only the places that the operator allows.

mod address;
mod git;
mod ip_filter;
mod web;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ipnet::IpNet;
use tflatch_catalog::registry::Code;
use tflatch_http::{Environment, Network, Reply, shown_url};

use self::address::{Address, Object, Source};
pub(crate) use self::web::{accepted, connection_failure, parse_origin};
use crate::buckets::{Clouds, Operation, Prefix};
use crate::catalog::Release;
use crate::failure::{Because, Result};
use crate::scratch::{Blob, Scratch, pour};
use crate::settings::{AllowedBucket, Limit, Limits, Settings};

/// How long a source may be silent.
const IDLE_LIMIT: Duration = Duration::from_secs(20);

pub(crate) struct Fetcher {
    network: Network,
    networks: Vec<IpNet>,
    clouds: Arc<Clouds>,
    buckets: Vec<AllowedBucket>,
    store: Option<Prefix>,
    scratch: Scratch,
    limits: Limits,
}

/// The fetches of one upload.
pub(crate) struct FetchJob<'a> {
    fetcher: &'a Fetcher,
    namespace: &'a str,
    headers: web::Headers,
    deadline: Instant,
}

/// A module's archive, and the folder in it that is the module.
pub(crate) struct Fetched {
    pub(crate) archive: Blob,
    pub(crate) subdir: Option<String>,
    /// Whether a lone folder at its top may be a mere wrapper.
    pub(crate) may_be_wrapped: bool,
}

impl Fetcher {
    pub(crate) fn new(
        settings: &Settings,
        clouds: Arc<Clouds>,
        store: Option<Prefix>,
        scratch: Scratch,
    ) -> Self {
        let mut fetcher = Self {
            network: Network::new(Environment::current(), IDLE_LIMIT).with_idle_limit(IDLE_LIMIT),
            networks: Vec::new(),
            clouds,
            buckets: settings.allow_fetch_bucket.clone(),
            store,
            scratch,
            limits: settings.limits,
        };
        fetcher.allow_networks(settings.allow_fetch_from.iter().copied());
        fetcher
    }

    /// Also fetches from these private networks.
    pub(crate) fn allow_networks(&mut self, networks: impl IntoIterator<Item = IpNet>) {
        self.networks.extend(networks);
        let allowed = self.networks.clone();
        self.network
            .allow_only(move |ip| ip_filter::allows(&allowed, ip));
    }

    pub(crate) fn examine(&self) -> impl Iterator<Item = Result<String>> {
        self.buckets
            .iter()
            .map(|allowed| allowed.examine(&self.clouds))
    }

    /// Starts the fetches for one version.
    pub(crate) fn start_job<'a>(
        &'a self,
        release: &'a Release,
        headers: &BTreeMap<String, String>,
    ) -> Result<FetchJob<'a>> {
        Ok(FetchJob {
            fetcher: self,
            namespace: &release.address.namespace,
            headers: web::headers(headers)?,
            deadline: Instant::now() + self.limits.time,
        })
    }
}

impl FetchJob<'_> {
    pub(crate) fn module(&self, written: &str) -> Result<Fetched> {
        let address = Address::of_module(written)?;
        let archive = match &address.source {
            Source::Git(repository) => self
                .repository(repository, address.subdir.as_deref())
                .map_err(|failure| failure.during(doing(written)))?,
            _ => self.download(written, &address, self.fetcher.limits.module())?,
        };
        Ok(Fetched {
            archive,
            may_be_wrapped: !matches!(address.source, Source::Git(_)),
            subdir: address.subdir,
        })
    }

    pub(crate) fn file(&self, written: &str, limit: Limit) -> Result<Blob> {
        self.download(written, &Address::of_file(written)?, limit)
    }

    fn download(&self, written: &str, address: &Address, limit: Limit) -> Result<Blob> {
        let during = |failure: crate::failure::Failure| failure.during(doing(written));
        let reply = match &address.source {
            Source::Web(url, written) => self.get(url.clone(), written).map_err(during)?.0,
            Source::Object(object) => self.object(object)?,
            Source::Git(_) => {
                return Err(during(
                    Code::SourceUnsupported.because("a repository is not a file"),
                ));
            }
        };
        let blob = self.spool(reply, limit).map_err(during)?;
        match &address.sha256 {
            Some(wanted) if *wanted != blob.sha256() => Err(during(
                Code::ChecksumMismatch
                    .because(format!(
                        "its SHA-256 is {}, not its `checksum`",
                        blob.sha256()
                    ))
                    .with_fix("correct the checksum, or the address"),
            )),
            _ => Ok(blob),
        }
    }

    fn object(&self, object: &Object) -> Result<Reply> {
        let (fetcher, Object { bucket, key, .. }) = (self.fetcher, object);
        let refused =
            |why: &str| Code::SourceBucketRefused.because(format!("{bucket}/{key} {why}"));
        let is_allowed = |allowed: &AllowedBucket| {
            let namespace = allowed.namespace.as_ref();
            namespace.is_none_or(|only| only.eq_ignore_ascii_case(self.namespace))
                && allowed.prefix.below(bucket, key).is_some()
        };
        if !fetcher.buckets.iter().any(is_allowed) {
            let why = format!("is in no bucket that {} may fetch from", self.namespace);
            return Err(refused(&why));
        }
        let stored = (fetcher.store.as_ref()).and_then(|store| store.below(bucket, key));
        if let ["modules" | "providers", owner, ..] =
            *stored.unwrap_or("").split('/').collect::<Vec<_>>()
            && !owner.eq_ignore_ascii_case(self.namespace)
        {
            return Err(refused("is where this registry stores another namespace")
                .with_fix("put the archive under another prefix"));
        }
        if let Some(endpoint) = &object.endpoint
            && !fetcher.clouds.is_s3_endpoint(bucket, endpoint)?
        {
            return Err(refused(&format!(
                "is on {endpoint}, and the registry signs only for its own S3 endpoint"
            ))
            .with_fix(
                "use a presigned https:// address, or set AWS_ENDPOINT_URL_S3 for the registry",
            ));
        }
        let operation = Operation::Fetch(object.version.as_deref());
        fetcher.clouds.call(operation, bucket, key)
    }

    fn spool(&self, mut reply: Reply, limit: Limit) -> Result<Blob> {
        let too_large = || Code::SourceTooLarge.because(format!("it is over {limit}"));
        if reply.length() > Some(limit.bytes()) {
            return Err(too_large());
        }
        let broken = |error: io::Error| match error.kind() {
            io::ErrorKind::TimedOut | io::ErrorKind::WouldBlock => {
                Code::SourceUnreachable.because(error.to_string())
            }
            _ => Code::SourceFailed.because(error.to_string()),
        };
        let mut spool = self.fetcher.scratch.blob(&[])?;
        pour(&mut (&mut reply).take(limit.bytes() + 1), broken, |bytes| {
            self.time_left()?;
            spool.push(bytes)
        })?;
        if spool.length > limit.bytes() {
            return Err(too_large());
        }
        Ok(spool)
    }

    fn time_left(&self) -> Result<Duration> {
        let left = self.deadline.checked_duration_since(Instant::now());
        left.ok_or_else(|| {
            let seconds = self.fetcher.limits.time.as_secs();
            Code::SourceUnreachable
                .because(format!("it took over {seconds} seconds (--upload-timeout)"))
        })
    }
}

fn doing(written: &str) -> String {
    let shown = shown_url(written.trim());
    format!("fetching {}", &shown[..shown.floor_char_boundary(300)])
}
