//! A provider's release, as `goreleaser` leaves it in a folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::form::Payload;
use super::{Error, Target};
use crate::names::{checksums, platform_of};
use crate::wire::{Platform, ProviderUpload, Shasums, field};

/// The checksums, signature and archives of one version.
pub struct Release {
    folder: PathBuf,
    sums: String,
    /// Each archive's name and checksum.
    archives: Vec<(String, String)>,
    protocols: Vec<String>,
}

impl Release {
    /// Finds a version's files. Without `protocols`, the release's manifest gives them, or else
    /// they are `5.0`, as for the public registry.
    pub fn find(folder: &Path, target: &Target, protocols: &[String]) -> Result<Self, Error> {
        let stem = format!("terraform-provider-{}_{}", target.name, target.version);
        let sums = [format!("{stem}_SHA256SUMS"), "SHA256SUMS".to_owned()]
            .into_iter()
            .find(|name| folder.join(name).is_file())
            .ok_or_else(|| {
                Error::Input(format!(
                    "{} holds no {stem}_SHA256SUMS; give the release's folder, and check the version",
                    folder.display()
                ))
            })?;
        let path = folder.join(&sums);
        let text = fs::read_to_string(&path).map_err(Error::reading(&path))?;
        let archives: Vec<_> = checksums(&text)
            .map(|(hash, name)| (name.trim_start_matches('*').to_owned(), hash.to_owned()))
            .filter(|(name, _)| platform_of(name).is_some() && !name.contains(['/', '\\']))
            .collect();
        if archives.is_empty() {
            return Err(Error::Input(format!(
                "{} lists no file like {stem}_linux_amd64.zip; run sha256sum in that folder",
                path.display()
            )));
        }
        let protocols = match protocols {
            [] => manifest_protocols(&folder.join(format!("{stem}_manifest.json")))?,
            given => given.to_vec(),
        };
        Ok(Self {
            folder: folder.into(),
            sums,
            archives,
            protocols,
        })
    }

    /// The names of its files.
    pub fn files(&self) -> Vec<String> {
        let archives = self.archives.iter().map(|(name, _)| name.clone());
        let proof = [self.sums.clone(), self.signature()];
        proof.into_iter().chain(archives).collect()
    }

    fn signature(&self) -> String {
        format!("{}.sig", self.sums)
    }

    pub(super) fn form(&self) -> Result<Payload, Error> {
        let names = self.files();
        let paths: Vec<_> = names.iter().map(|name| self.folder.join(name)).collect();
        if !paths[1].exists() {
            return Err(Error::Input(format!(
                "{} is not signed; run `gpg --detach-sign` on it",
                paths[0].display()
            )));
        }
        let fields = [field::SHASUMS, field::SIGNATURE].into_iter();
        let files: Vec<_> = (fields.chain(std::iter::repeat(field::ARCHIVE)))
            .zip(names.iter().zip(&paths))
            .map(|(field, (name, path))| (field, name.as_str(), path.as_path()))
            .collect();
        Payload::form(&[(field::PROTOCOLS, &self.protocols.join(","))], &files)
    }

    /// The same files, in the folder at a URL.
    pub fn at(&self, folder: &str, headers: BTreeMap<String, String>) -> ProviderUpload {
        let (folder, query) = folder.split_at(folder.find('?').unwrap_or(folder.len()));
        let url = |name: &str| format!("{}/{name}{query}", folder.trim_end_matches('/'));
        let platforms = self.archives.iter().filter_map(|(name, hash)| {
            platform_of(name).map(|(os, arch)| Platform {
                os: os.to_owned(),
                arch: arch.to_owned(),
                download_url: url(name),
                shasum: hash.clone(),
            })
        });
        ProviderUpload {
            protocols: self.protocols.clone(),
            shasums: Shasums {
                url: url(&self.sums),
                signature_url: url(&self.signature()),
            },
            platforms: platforms.collect(),
            headers,
        }
    }
}

fn manifest_protocols(released: &Path) -> Result<Vec<String>, Error> {
    // goreleaser renames the manifest only as it uploads, and leaves it beside `dist`.
    let source = released.with_file_name("../terraform-registry-manifest.json");
    let Some(path) = [released, &source].into_iter().find(|path| path.is_file()) else {
        return Ok(vec!["5.0".to_owned()]);
    };
    let bytes = fs::read(path).map_err(Error::reading(path))?;
    let text = tflatch_report::decode(&bytes);
    let mut manifest: Json = serde_json::from_str(&text).unwrap_or_default();
    let versions = manifest.pointer_mut("/metadata/protocol_versions");
    serde_json::from_value(versions.map(Json::take).unwrap_or_default()).map_err(|_| {
        Error::Input(format!(
            "{} has no list metadata.protocol_versions; correct it, or pass --protocol",
            path.display()
        ))
    })
}
