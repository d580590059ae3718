//! Reads a running Terralist. Its key goes to its own host, and follows no redirect.

use std::io::Read;
use std::time::Duration;

use ipnet::IpNet;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tflatch_catalog::registry::Code;
use tflatch_http::{Client, ClientOptions, Environment, Network, Reply, Request, Url};
use tflatch_registry_api::names::is_word;
use tflatch_registry_api::wire::Platform;

use crate::access::Policy;
use crate::api::drop_nulls;
use crate::catalog::{Namespace, Release, SigningKey};
use crate::failure::{Because, Result, invalid};
use crate::fetch::{accepted, connection_failure, parse_origin};
use crate::secret::bare_key;

const TIME_LIMIT: Duration = Duration::from_mins(2);
const LONGEST_ANSWER: u64 = 256 << 20;

pub(super) struct Terralist {
    /// The scheme, host and port, with no slash at the end.
    origin: String,
    key: String,
    network: Network,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Authority {
    #[serde(flatten)]
    pub(super) namespace: Namespace,
    pub(super) keys: Vec<SigningKey>,
    pub(super) api_keys: Vec<ApiKey>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ApiKey {
    /// The secret.
    pub(super) id: String,
    pub(super) name: String,
    pub(super) scope: String,
    pub(super) created_by: String,
    /// With no time zone.
    pub(super) expiration: String,
    pub(super) policies: Vec<Policy>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Artifact {
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) provider: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
    pub(super) versions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Package {
    pub(super) protocols: Vec<String>,
    #[serde(flatten)]
    pub(super) platform: Platform,
    pub(super) shasums_url: String,
    pub(super) shasums_signature_url: String,
    pub(super) signing_keys: SigningKeys,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct SigningKeys {
    pub(super) gpg_public_keys: Vec<SigningKey>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listing {
    versions: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    version: String,
    platforms: Vec<Platform>,
}

impl Terralist {
    pub(super) fn new(url: &str, key: &str) -> Result<Self> {
        let fix = "write it as https://terralist.example.com";
        let url = parse_origin(url.trim()).map(|url| url.origin().ascii_serialization());
        Ok(Self {
            origin: url.ok_or_else(|| invalid("--from is not a scheme and a host", fix))?,
            key: bare_key(key).to_owned(),
            network: Network::new(Environment::current(), TIME_LIMIT),
        })
    }

    pub(super) fn addresses(&self) -> impl Iterator<Item = IpNet> + use<> {
        let addresses = tflatch_http::addresses(&self.network.renewed(TIME_LIMIT), &self.origin);
        addresses.into_iter().flatten().map(IpNet::from)
    }

    pub(super) fn authorities(&self) -> Result<Vec<Authority>> {
        self.json("/v1/api/authorities/")
    }

    pub(super) fn artifacts(&self) -> Result<Vec<Artifact>> {
        self.json("/v1/api/artifacts/")
    }

    /// The keys that have policies. Before 0.10 there is no such route, or the web page answers it.
    pub(super) fn api_keys(&self) -> Result<Vec<ApiKey>> {
        match self.json("/v1/api/api-keys/") {
            Err(failure) if failure.code == Code::SourceNotFound => Ok(Vec::new()),
            keys => keys,
        }
    }

    /// Whether this is a key there.
    pub(super) fn accepts(&self, key: &str) -> Result<bool> {
        let status = self.send("/v1/api/artifacts/", key)?.status;
        Ok(!key.is_empty() && matches!(status.as_u16(), 200 | 403))
    }

    pub(super) fn module_source(&self, Release { address, version }: &Release) -> Result<String> {
        let path = format!("/v1/modules/{address}/{version}/download");
        let reply = self.send(&path, &self.key)?;
        match reply.header("x-terraform-get") {
            Some(link) => Ok(self.absolute(&path, link)),
            None => self
                .checked(&path, reply)
                .and_then(|_| Err(Code::SourceFailed.because("Terralist gave no address for it"))),
        }
    }

    pub(super) fn packages(&self, Release { address, version }: &Release) -> Result<Vec<Package>> {
        let listing: Listing = self.json(&format!("/v1/providers/{address}/versions"))?;
        let listed = listing
            .versions
            .iter()
            .filter(|listed| listed.version == *version);
        let package = |Platform { os, arch, .. }: &Platform| {
            if !is_word(os) || !is_word(arch) {
                return Err(invalid(
                    format!("`{os}_{arch}` is not a platform"),
                    "publish it again",
                ));
            }
            let path = format!("/v1/providers/{address}/{version}/download/{os}/{arch}");
            let mut package: Package = self.json(&path)?;
            for link in [
                &mut package.platform.download_url,
                &mut package.shasums_url,
                &mut package.shasums_signature_url,
            ] {
                *link = self.absolute(&path, link);
            }
            Ok(package)
        };
        listed
            .flat_map(|listed| &listed.platforms)
            .map(package)
            .collect()
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    fn absolute(&self, path: &str, link: &str) -> String {
        let is_relative = ["/", "./", "../"]
            .iter()
            .any(|start| link.starts_with(start));
        let base = Url::parse(&self.url(path)).ok().filter(|_| is_relative);
        let joined = base.and_then(|base| base.join(link).ok());
        joined.map_or_else(|| link.to_owned(), String::from)
    }

    fn json<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let reply = self.checked(path, self.send(path, &self.key)?)?;
        let is_page = reply
            .header("content-type")
            .is_some_and(|it| it.starts_with("text/html"));
        let value = serde_json::from_reader(std::io::BufReader::new(reply.take(LONGEST_ANSWER)));
        let read = value.and_then(|mut value| {
            drop_nulls(&mut value);
            serde_json::from_value(value)
        });
        read.map_err(|_| {
            let code = if is_page {
                Code::SourceNotFound
            } else {
                Code::SourceFailed
            };
            code.because(format!("{} is not Terralist's JSON", self.url(path)))
                .with_fix("check --from")
        })
    }

    fn checked(&self, path: &str, reply: Reply) -> Result<Reply> {
        let url = self.url(path);
        if reply.status.is_redirection() {
            return Err(Code::SourceFailed
                .because(format!("{url} redirects, and the key is not sent on"))
                .with_fix("give --from the address that it redirects to"));
        }
        accepted(reply).map_err(|failure| match failure.code {
            Code::SourceDenied => failure
                .during(url)
                .with_fix("set TERRALIST_API_KEY to a key that may read everything"),
            _ => failure
                .during(url)
                .with_fix("check --from, and Terralist's log"),
        })
    }

    fn send(&self, path: &str, key: &str) -> Result<Reply> {
        if key.contains(char::is_control) {
            return Err(invalid(
                "a key holds a character that HTTP forbids",
                "copy it again",
            ));
        }
        let request = Request::get(self.url(path)).bearer(&format!("x-api-key:{key}"));
        let client = Client::new(self.network.renewed(TIME_LIMIT), ClientOptions::default());
        let sent = client.send(&request);
        sent.map_err(|error| connection_failure(&error))
    }
}
