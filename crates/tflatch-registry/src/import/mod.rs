//! `tflatch-registry import`. Each version is whole or absent, so a second run resumes the first.

mod terralist;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use tflatch_catalog::registry::Code;
use tflatch_registry_api::wire::{ProviderUpload, Shasums};
use tflatch_report::printable;

use self::terralist::{ApiKey, Artifact, Authority, Terralist};
use crate::access::{Key, Policy};
use crate::catalog::{Address, Namespace, Recorded, Release};
use crate::failure::{Result, invalid};
use crate::fetch::Fetched;
use crate::ingest::{Accepted, Origin};
use crate::registry::Registry;
use crate::settings::Settings;
use crate::{ingest, secret};

/// The suffix of the id of a key that was copied.
const IMPORTED: &str = "-imported";
const KEY_VARIABLE: &str = "TERRALIST_API_KEY";

#[derive(clap::Args)]
#[command(after_help = "\
TERRALIST_API_KEY holds Terralist's API key. `import` copies only what that key can see, so use
Terralist's master key. Use the same database and store as `serve`.

Example:
  tflatch-registry import --from https://terralist.example.com")]
pub(crate) struct Args {
    /// The Terralist server's URL, such as `https://terralist.example.com`
    #[arg(long, value_name = "URL")]
    from: String,

    /// Do not copy API keys; by default they are copied, and keep working
    #[arg(long)]
    no_keys: bool,

    /// Also download versions that were already copied, and report any whose content differs
    #[arg(long)]
    compare: bool,

    #[command(flatten)]
    settings: Settings,
}

struct Import<'a> {
    registry: &'a Registry,
    terralist: &'a Terralist,
    compares: bool,
    /// The hash of each key that Terralist listed.
    listed_keys: HashSet<String>,
    copied: usize,
    present: usize,
    failed: usize,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let key = std::env::var(KEY_VARIABLE)
        .ok()
        .filter(|key| !key.trim().is_empty());
    let unset = || {
        invalid(
            format!("{KEY_VARIABLE} is not set"),
            "set it to Terralist's master key",
        )
    };
    let terralist = Terralist::new(&args.from, &key.ok_or_else(unset)?)?;
    let artifacts = terralist.artifacts()?;
    let mut registry = Registry::open(&args.settings)?;
    // It was named by the operator, and serves the files itself when it keeps them on disk.
    registry.fetcher.allow_networks(terralist.addresses());
    let mut import = Import {
        registry: &registry,
        terralist: &terralist,
        compares: args.compare,
        listed_keys: HashSet::new(),
        copied: 0,
        present: 0,
        failed: 0,
    };
    import.namespaces(!args.no_keys)?;
    for artifact in &artifacts {
        import.artifact(artifact)?;
    }
    let Import {
        copied,
        present,
        failed,
        ..
    } = import;
    say(&format!(
        "{copied} copied, {present} here already, {failed} failed"
    ));
    Ok(u8::from(failed > 0).into())
}

impl Import<'_> {
    fn namespaces(&mut self, with_keys: bool) -> Result<()> {
        let authorities = self.terralist.authorities();
        for authority in self.or_nothing("the list of namespaces", authorities)? {
            let Authority {
                namespace,
                keys,
                api_keys,
            } = authority;
            let name = namespace.name.clone();
            self.note(format!("namespace {name}"), self.namespace(namespace))?;
            let Some(Namespace { id, .. }) = self.registry.catalog.find_namespace(&name)? else {
                continue;
            };
            for key in keys {
                let what = format!("GPG key {} of {name}", key.key_id);
                let known = self.registry.catalog.signing_keys(&id)?;
                let added = self.registry.catalog.add_signing_key(&id, key);
                self.note(
                    what,
                    added.map(|key| known.iter().all(|old| old.id != key.id)),
                )?;
            }
            for key in api_keys.iter().filter(|_| with_keys) {
                let outcome = self.key(key, |key| key.confined_to(&id, &name));
                self.note(format!("key `{}` of {name}", key.name), outcome)?;
            }
            if with_keys {
                self.note_revoked(&id)?;
            }
        }
        if with_keys {
            for key in self.or_nothing("the list of keys", self.terralist.api_keys())? {
                let outcome = self.key(&key, |key| key);
                self.note(format!("key `{}`", key.name), outcome)?;
            }
            self.note_revoked("")?;
        }
        Ok(())
    }

    /// Reports the keys that an earlier run copied and Terralist no longer lists.
    fn note_revoked(&mut self, namespace_id: &str) -> Result<()> {
        for key in self.registry.catalog.keys(namespace_id)? {
            if key.id.ends_with(IMPORTED) && !self.listed_keys.contains(&key.hash) {
                let fix = format!("if it was revoked there, revoke {} here", key.id);
                self.note(
                    &key,
                    Err(invalid(
                        "it works here, and Terralist no longer lists it",
                        fix,
                    )),
                )?;
            }
        }
        Ok(())
    }

    /// One that is here already keeps its settings.
    fn namespace(&self, mut namespace: Namespace) -> Result<bool> {
        let catalog = &self.registry.catalog;
        match catalog.find_namespace(&namespace.name)? {
            Some(ours) if ours.public && !namespace.public => {
                return Err(invalid(
                    "it is public here, and private in Terralist",
                    "make the two agree",
                ));
            }
            Some(_) => return Ok(false),
            None => {}
        }
        // Scripts know a namespace by its id.
        if namespace.id.is_empty() || catalog.namespace_with_id(&namespace.id).is_ok() {
            namespace.id = secret::uuid();
        }
        catalog.add_namespace(&namespace).map(|()| true)
    }

    fn key(&mut self, listed: &ApiKey, place: impl FnOnce(Key) -> Key) -> Result<bool> {
        self.listed_keys
            .insert(self.registry.catalog.seal.hash_key(&listed.id));
        let unusable = |why: &str| invalid(why, "make a new key for its holder");
        let expires = match listed.expiration.trim_end_matches('Z') {
            "" => None,
            text => {
                let end = text
                    .parse::<DateTime>()
                    .and_then(|end| Offset::UTC.to_timestamp(end));
                Some(
                    end.map_err(|_| unusable("its expiration is not a time"))?
                        .as_second(),
                )
            }
        };
        listed.policies.iter().try_for_each(Policy::check)?;
        let named = Key::named(&listed.name);
        let key = place(Key {
            id: format!("{}{IMPORTED}", named.id),
            scope: listed.scope.clone(),
            created_by: listed.created_by.clone(),
            policies: listed.policies.clone(),
            expires,
            ..named
        });
        // An id that is only an id must not become a secret here.
        if key.check_current().is_ok() && !self.terralist.accepts(&listed.id)? {
            return Err(unusable("Terralist does not list its secret"));
        }
        self.registry.catalog.add_key(&key, &listed.id)
    }

    fn artifact(&mut self, artifact: &Artifact) -> Result<()> {
        let system = (artifact.kind == "module").then_some(&*artifact.provider);
        let address = Address::new(&artifact.namespace, &artifact.name, system);
        for version in &artifact.versions {
            let outcome = address
                .clone()
                .at(version)
                .and_then(|release| self.release(&release));
            self.note(format!("{} {address} {version}", address.kind()), outcome)?;
        }
        Ok(())
    }

    fn release(&self, release: &Release) -> Result<bool> {
        let (registry, address) = (self.registry, &release.address);
        match registry.catalog.version(address, &release.version) {
            Err(failure) if failure.code == Code::NotFound => {}
            Ok(_) if self.compares => {}
            found => return found.map(|_| false),
        }
        // Where the key may not list namespaces, each starts private.
        if registry
            .catalog
            .find_namespace(&address.namespace)?
            .is_none()
        {
            let name = address.namespace.clone();
            self.namespace(Namespace {
                name,
                ..Namespace::default()
            })?;
        }
        let accepted = match address.system {
            Some(_) => self.module(release),
            None => self.provider(release),
        }?;
        if let Some(exposure) = &accepted.exposure {
            say(&format!("warning {release}: {exposure}"));
        }
        Ok(accepted.recorded == Recorded::New)
    }

    fn module(&self, release: &Release) -> Result<Accepted> {
        let registry = self.registry;
        let job = registry.fetcher.start_job(release, &BTreeMap::new())?;
        let fetched = Fetched {
            // Its users' `//subdir`s count on the layout that it has now.
            may_be_wrapped: false,
            ..job.module(&self.terralist.module_source(release)?)?
        };
        ingest::module(registry, release, &fetched, Origin::Import)
    }

    fn provider(&self, release: &Release) -> Result<Accepted> {
        let catalog = &self.registry.catalog;
        let namespace = catalog.namespace(&release.address.namespace)?;
        let mut upload = ProviderUpload::default();
        for package in self.terralist.packages(release)? {
            for key in package.signing_keys.gpg_public_keys {
                // If the release needs a key that cannot be used, its signature says so.
                let _ = catalog.add_signing_key(&namespace.id, key);
            }
            upload.protocols = package.protocols;
            upload.shasums = Shasums {
                url: package.shasums_url,
                signature_url: package.shasums_signature_url,
            };
            upload.platforms.push(package.platform);
        }
        ingest::fetch_provider(self.registry, release, &upload, Origin::Import)
    }

    fn or_nothing<T>(&mut self, what: &str, list: Result<Vec<T>>) -> Result<Vec<T>> {
        list.or_else(|failure| self.note(what, Err(failure)).map(|()| Vec::new()))
    }

    /// Counts an outcome, which is whether something was copied. Only the registry's own failure
    /// ends the run, since all that follows would fail alike.
    fn note(&mut self, what: impl Display, outcome: Result<bool>) -> Result<()> {
        let what = printable(&what.to_string()).into_owned();
        match outcome {
            Ok(false) => self.present += 1,
            Ok(true) => {
                self.copied += 1;
                say(&format!("copied  {what}"));
            }
            Err(failure) if failure.code.status() == 503 => return Err(failure.during(what)),
            Err(failure) => {
                self.failed += 1;
                let (code, fix) = (failure.code.id(), failure.fix());
                say(&format!(
                    "failed  {what}: {failure} [{code}]\n        help: {fix}"
                ));
            }
        }
        Ok(())
    }
}

/// A closed standard output does not stop the copy.
fn say(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}
