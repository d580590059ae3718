//! Makes the checks of `terraform init` at upload, so that the publisher sees any failure.

use tflatch_catalog::registry::Code;
use tflatch_registry_api::names::{checksums, is_version, is_word, platform_of};
use tflatch_registry_api::wire::ProviderUpload;

use super::{Accepted, Origin, Secrets, commit, stem};
use crate::archive::check_provider;
use crate::catalog::{Address, Content, Entry, Package, Provider, Release};
use crate::failure::{Because, Result, invalid};
use crate::openpgp::{self, Keyring};
use crate::registry::Registry;
use crate::scratch::Blob;
use crate::secret::sha256;
use crate::settings::Limit;

const MOST_PLATFORMS: usize = 64;

/// A release whose checksums are known to be signed, and the archives that match them so far.
pub(crate) struct Draft<'a> {
    registry: &'a Registry,
    release: &'a Release,
    stem: String,
    protocols: Vec<String>,
    shasums: Blob,
    signature: Blob,
    packages: Vec<(Package, Blob)>,
    secrets: Secrets,
}

pub(crate) fn fetch_provider(
    registry: &Registry,
    release: &Release,
    upload: &ProviderUpload,
    origin: Origin,
) -> Result<Accepted> {
    let ProviderUpload {
        shasums, platforms, ..
    } = upload;
    if shasums.url.is_empty() || shasums.signature_url.is_empty() {
        let fix = "give the addresses of SHA256SUMS and of its GPG signature";
        return Err(invalid("`shasums` lacks `url` or `signature_url`", fix));
    }
    let job = registry.fetcher.start_job(release, &upload.headers)?;
    let sums = job.file(&shasums.url, Limit::SMALL)?;
    let signature = job.file(&shasums.signature_url, Limit::SMALL)?;
    let mut draft = Draft::new(registry, release, &upload.protocols, sums, &signature)?;
    for platform in platforms {
        let (os, arch, given) = (&platform.os, &platform.arch, platform.shasum.trim());
        let archive = job.file(&platform.download_url, registry.limits.provider())?;
        if !given.is_empty() && !given.eq_ignore_ascii_case(&archive.sha256()) {
            let found = archive.sha256();
            let message =
                format!("the archive for {os}_{arch} has the SHA-256 {found}, not its `shasum`");
            return Err(Code::ChecksumMismatch.because(message));
        }
        draft.add(os, arch, archive)?;
    }
    draft.publish(origin)
}

impl<'a> Draft<'a> {
    pub(crate) fn new(
        registry: &'a Registry,
        release: &'a Release,
        protocols: &[String],
        shasums: Blob,
        signature: &Blob,
    ) -> Result<Self> {
        check_addressable(&release.address)?;
        let protocols = checked_protocols(protocols)?;
        let namespace = registry.catalog.namespace(&release.address.namespace)?;
        let keys = registry.catalog.signing_keys(&namespace.id)?;
        // An earlier release may have stored a key that is refused today. It must not block the others.
        let keyrings = keys.iter().flat_map(|key| Keyring::parse(&key.ascii_armor));
        let keyrings: Vec<_> = keyrings.collect();
        let (signature, document) = (signature.bytes()?, shasums.bytes()?);
        let signature = openpgp::verify(&signature, &document, &keyrings, &namespace.name)?;
        Ok(Self {
            registry,
            release,
            stem: stem(release),
            protocols,
            shasums,
            // Terraform cannot read an armored one.
            signature: registry.scratch.blob(&signature)?,
            packages: Vec::new(),
            secrets: Secrets::default(),
        })
    }

    pub(crate) fn add(&mut self, os: &str, arch: &str, archive: Blob) -> Result<()> {
        let (os, arch) = (os.to_ascii_lowercase(), arch.to_ascii_lowercase());
        let platform = format!("{os}_{arch}");
        let is_taken = self
            .packages
            .iter()
            .any(|(it, _)| it.os == os && it.arch == arch);
        if !is_word(&os) || !is_word(&arch) || is_taken || self.packages.len() >= MOST_PLATFORMS {
            return Err(invalid(
                format!("`{platform}` is not a platform, or is one too many"),
                format!(
                    "give up to {MOST_PLATFORMS} platforms, each once, with an `os` and an `arch` such as linux and amd64"
                ),
            ));
        }
        let filename = self.signed_name(&os, &arch, &archive)?;
        check_provider(&archive, &self.release.address.name, self.registry.limits)
            .map_err(|failure| failure.during(format!("the archive for {platform}")))?;
        self.secrets
            .add_archive(&filename, &archive, &self.registry.scratch)?;
        let package = Package {
            os,
            arch,
            filename,
            shasum: archive.sha256(),
            object: format!("{}-{platform}.zip", self.stem),
        };
        self.packages.push((package, archive));
        Ok(())
    }

    /// The name under which SHA256SUMS lists an archive. Terraform reads the first line
    /// that has the name.
    fn signed_name(&self, os: &str, arch: &str, archive: &Blob) -> Result<String> {
        let text = String::from_utf8_lossy(&self.shasums.bytes()?).into_owned();
        let vouches = |hash: &str| hash.eq_ignore_ascii_case(&archive.sha256());
        let found = checksums(&text).find(|(hash, name)| {
            vouches(hash) && platform_of(name).is_none_or(|named| named == (os, arch))
        });
        let first = found.and_then(|(_, name)| checksums(&text).find(|line| line.1 == name));
        let line = first.filter(|(hash, _)| vouches(hash));
        line.map(|(_, name)| name.to_owned()).ok_or_else(|| {
            let found = archive.sha256();
            Code::ChecksumMismatch.because(format!(
                "the archive for {os}_{arch} has the SHA-256 {found}, which SHA256SUMS does not list for that platform"
            ))
        })
    }

    pub(crate) fn publish(mut self, origin: Origin) -> Result<Accepted> {
        if self.packages.is_empty() {
            return Err(invalid(
                "the release has no platform",
                "give at least one archive",
            ));
        }
        let warnings = self.warnings()?;
        self.packages
            .sort_by(|(a, _), (b, _)| a.object.cmp(&b.object));
        let (packages, archives): (Vec<_>, Vec<_>) = self.packages.into_iter().unzip();
        // Signing again gives other bytes, and is not other content.
        let contents = packages
            .iter()
            .map(|it| format!("{} {} {}", it.os, it.arch, it.shasum));
        let contents: Vec<_> = contents.chain(self.protocols.clone()).collect();
        let digest = sha256(contents.join("\n").as_bytes());
        let exposure = self
            .secrets
            .check(self.registry, self.release, &digest, origin)?;
        let entry = Entry {
            digest,
            content: Content::Provider(Provider {
                protocols: self.protocols,
                shasums: format!("{}-SHA256SUMS", self.stem),
                signature: format!("{}-SHA256SUMS.sig", self.stem),
                packages,
            }),
            manual: None,
        };
        let blobs = [&self.shasums, &self.signature]
            .into_iter()
            .chain(&archives);
        let blobs: Vec<_> = blobs.collect();
        let recorded = commit(self.registry, self.release, &entry, &blobs)?;
        Ok(Accepted {
            recorded,
            warnings,
            exposure,
        })
    }

    /// Signs of the wrong release, or of part of one. Terraform installs it all the same.
    fn warnings(&self) -> Result<Vec<String>> {
        let text = String::from_utf8_lossy(&self.shasums.bytes()?).into_owned();
        let archives = checksums(&text).filter(|(_, name)| platform_of(name).is_some());
        let warning = |(_, name): (&str, &str)| {
            let named = name.rsplit('_').nth(2).filter(|it| is_version(it));
            if self.packages.iter().all(|(sent, _)| sent.filename != name) {
                return Some(format!(
                    "SHA256SUMS lists {name}, which was not sent and cannot be added later"
                ));
            }
            let other = named.filter(|it| *it != self.release.version);
            other.map(|other| format!("{name} is named for version {other}"))
        };
        Ok(archives.filter_map(warning).take(MOST_PLATFORMS).collect())
    }
}

/// Terraform's rules for a provider's address are stricter than those for a module's.
fn check_addressable(
    Address {
        namespace, name, ..
    }: &Address,
) -> Result<()> {
    let is_unfit = |text: &&String| text.contains('_') || text.contains("--");
    let is_prefixed = name.to_ascii_lowercase().starts_with("terraform-");
    match [namespace, name].into_iter().find(is_unfit).or(is_prefixed.then_some(name)) {
        Some(text) => Err(Code::InvalidName
            .because(format!("Terraform cannot use `{text}` in a provider's address"))
            .with_fix("use letters, digits and single dashes, and leave `terraform-provider-` off the name")),
        None => Ok(()),
    }
}

fn checked_protocols(given: &[String]) -> Result<Vec<String>> {
    let parse = |text: &str| {
        let (major, minor) = text.split_once('.').unwrap_or((text, "0"));
        major.parse::<u8>().ok().zip(minor.parse::<u8>().ok())
    };
    let texts = given
        .iter()
        .map(|text| text.trim())
        .filter(|text| !text.is_empty());
    let mut versions = match texts.map(parse).collect::<Option<Vec<_>>>() {
        Some(versions) if versions.is_empty() => vec![(5, 0)],
        Some(versions) if versions.iter().any(|(major, _)| matches!(major, 5 | 6)) => versions,
        _ => {
            let message = "`protocols` holds something other than versions, or neither 5 nor 6";
            return Err(invalid(message, r#"give ["5.0"] or ["6.0"]"#));
        }
    };
    versions.sort_unstable();
    versions.dedup();
    Ok(versions
        .iter()
        .map(|(major, minor)| format!("{major}.{minor}"))
        .collect())
}
