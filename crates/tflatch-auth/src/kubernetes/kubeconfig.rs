//! Kubeconfig files, merged as client-go merges them.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_saphyr::{DuplicateKeyPolicy, Spanned};

use super::arguments::Arguments;
use super::{Cluster, Connection, Exec, Reader, User};
use crate::machine::{malformed, shown};
use crate::{Block, Cause, Machine, Material, Origin, Result, Setting};

type Text = Option<Spanned<SecretString>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Document {
    current_context: Option<String>,
    clusters: Option<Vec<Named<ClusterEntry>>>,
    users: Option<Vec<Named<UserEntry>>>,
    contexts: Option<Vec<Named<ContextEntry>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(alias = "cluster", alias = "user", alias = "context")]
    entry: Option<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ClusterEntry {
    server: Text,
    certificate_authority: Text,
    certificate_authority_data: Text,
    insecure_skip_tls_verify: Option<bool>,
    tls_server_name: Text,
    proxy_url: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct UserEntry {
    client_certificate: Text,
    client_certificate_data: Text,
    client_key: Text,
    client_key_data: Text,
    token: Text,
    #[serde(rename = "tokenFile")]
    token_file: Text,
    username: Text,
    password: Text,
    exec: Option<ExecEntry>,
    auth_provider: Option<NameAndValue>,
    r#as: Text,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecEntry {
    api_version: Text,
    command: Text,
    args: Option<Vec<SecretString>>,
    env: Option<Vec<NameAndValue>>,
}

#[derive(Deserialize)]
struct NameAndValue {
    name: String,
    value: Option<SecretString>,
}

#[derive(Deserialize)]
struct ContextEntry {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

/// Loaded files, of which the first to define a name supplies that whole entry.
pub(super) struct Kubeconfig(Vec<(PathBuf, Document)>);

impl Kubeconfig {
    /// A single file must exist. In a list, only the `kubernetes_manifest` client requires every file.
    pub(super) fn load(paths: &[Setting], arguments: Arguments) -> Result<Self> {
        let machine = arguments.machine;
        let mut files = Vec::new();
        for setting in paths {
            let path = machine.path(setting.require()?);
            if machine.exists(&path) {
                files.push((path.clone(), parse(&machine.read(&path)?, &path)?));
            } else if paths.len() == 1 || matches!(arguments.reader, Reader::Manifest(_)) {
                return Err(Cause::Settings.error(format!(
                    "{} names {}, which does not exist",
                    setting.origin,
                    shown(&path)
                )));
            }
        }
        Ok(Self(files))
    }

    /// The cluster and user of the selected context.
    pub(super) fn connection(&self, arguments: Arguments) -> Result<Connection> {
        let chosen = |name| {
            arguments
                .get(name)
                .map(|setting| setting.require().map(str::to_owned))
                .transpose()
        };
        let context = self.find(
            "context",
            chosen("config_context")?.or_else(|| self.current_context()),
            |file| &file.contexts,
        )?;
        let context = context.map(|(_, context)| context);
        let cluster = chosen("config_context_cluster")?.or_else(|| context?.cluster.clone());
        let user = chosen("config_context_auth_info")?.or_else(|| context?.user.clone());
        // A context may name a user that no file defines, and then has none.
        let user = match self.find("user", user, |file| &file.users) {
            Err(_) if arguments.get("config_context_auth_info").is_none() => None,
            found => found?,
        };
        let cluster = self.find("cluster", cluster, |file| &file.clusters)?;
        Ok(Connection {
            cluster: cluster
                .map(|(origin, entry)| origin.cluster(entry))
                .transpose()?
                .unwrap_or_default(),
            user: user
                .map(|(origin, entry)| origin.user(entry))
                .transpose()?
                .unwrap_or_default(),
        })
    }

    fn current_context(&self) -> Option<String> {
        self.0
            .iter()
            .find_map(|(_, file)| file.current_context.clone().filter(|name| !name.is_empty()))
    }

    fn find<T>(
        &self,
        kind: &str,
        name: Option<String>,
        list: fn(&Document) -> &Option<Vec<Named<T>>>,
    ) -> Result<Option<(EntryOrigin<'_>, &T)>> {
        let Some(name) = name.filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let found = self.0.iter().find_map(|(file, document)| {
            let named = list(document)
                .iter()
                .flatten()
                .find(|named| named.name == name)?;
            Some(named.entry.as_ref().map(|entry| {
                (
                    EntryOrigin {
                        file,
                        name: format!("kubeconfig {kind} {name}"),
                    },
                    entry,
                )
            }))
        });
        found.ok_or_else(|| {
            Cause::Settings.error(format!("the kubeconfig has no {kind} named {name}"))
        })
    }
}

/// The name, namespace and connection of a context as kubectl reads it: no `KUBE_` variable changes it.
pub(super) fn context_in(
    paths: &[PathBuf],
    name: Option<&str>,
    machine: &Machine,
) -> Result<(String, Option<String>, Connection)> {
    let load = |path: &PathBuf| Ok((path.clone(), parse(&machine.read(path)?, path)?));
    let kubeconfig = Kubeconfig(paths.iter().map(load).collect::<Result<_>>()?);
    let name = name
        .map(str::to_owned)
        .or_else(|| kubeconfig.current_context())
        .ok_or_else(|| Cause::Settings.error("the kubeconfig has no current context"))?;
    let context = kubeconfig.find("context", Some(name.clone()), |file| &file.contexts)?;
    let namespace = context.and_then(|(_, context)| context.namespace.clone());
    let mut connection = kubeconfig.connection(Arguments {
        block: &Block::default().with_text("config_context", &name),
        reader: Reader::Backend,
        machine: &Machine::default(),
    })?;
    connection.user = connection.user.without_unused_plugin();
    Ok((name, namespace.filter(|name| !name.is_empty()), connection))
}

/// The current context of a kubeconfig that a cloud handed over.
pub fn connection_in(text: &str, name: &str) -> Result<Connection> {
    let kubeconfig = Kubeconfig(vec![(name.into(), parse(text, name.as_ref())?)]);
    kubeconfig.connection(Arguments {
        block: &Block::default(),
        reader: Reader::Backend,
        machine: &Machine::default(),
    })
}

/// The parser's own message quotes the file, so only its line is passed on.
fn parse(text: &str, path: &Path) -> Result<Document> {
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins, with_snippet: false };
    let document: Result<Option<Document>, _> = serde_saphyr::from_str_with_options(text, options);
    document.map(Option::unwrap_or_default).map_err(|error| {
        let line = error
            .location()
            .and_then(|at| usize::try_from(at.line()).ok());
        malformed(
            path.display(),
            line.unwrap_or(1),
            "this is not valid YAML in the form of a kubeconfig",
        )
    })
}

/// An entry of a file, which turns its fields into settings.
struct EntryOrigin<'a> {
    file: &'a Path,
    name: String,
}

impl EntryOrigin<'_> {
    fn origin(&self) -> Origin {
        Origin::named(&self.name).at(self.file.display().to_string())
    }

    fn text(&self, field: &Text) -> Option<Setting> {
        let field = field.as_ref()?;
        let origin = self.origin().at(format!(
            "{}:{}",
            self.file.display(),
            field.referenced.line()
        ));
        Some(Setting::known(origin, field.value.expose_secret())).filter(Setting::is_set)
    }

    /// A path, which is relative to the file that holds it.
    fn path(&self, field: &Text) -> Option<Setting> {
        let written = self.text(field)?;
        let path = self.file.parent()?.join(written.text()?);
        Some(Setting::known(
            written.origin,
            std::path::absolute(&path).unwrap_or(path).to_string_lossy(),
        ))
    }

    fn material(&self, data: &Text, file: &Text) -> Result<Option<Material>> {
        let Some(encoded) = self.text(data) else {
            return Ok(self.path(file).map(Material::File));
        };
        let joined: String = encoded.require()?.split_whitespace().collect();
        let pem = STANDARD
            .decode(joined)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        let location = encoded.origin.location.clone().unwrap_or_default();
        let pem = pem.ok_or_else(|| {
            Cause::File.error(format!("{location}: this value is not PEM text in base64"))
        })?;
        Ok(Some(Material::Text(Setting::known(encoded.origin, pem))))
    }

    fn cluster(&self, entry: &ClusterEntry) -> Result<Cluster> {
        let insecure = Origin {
            name: "insecure-skip-tls-verify".to_owned(),
            ..self.origin()
        };
        Ok(Cluster {
            server: self.text(&entry.server),
            ca: self.material(
                &entry.certificate_authority_data,
                &entry.certificate_authority,
            )?,
            insecure: (entry.insecure_skip_tls_verify == Some(true))
                .then(|| Setting::known(insecure, "true")),
            server_name: self.text(&entry.tls_server_name),
            proxy: self.text(&entry.proxy_url),
        })
    }

    fn user(&self, entry: &UserEntry) -> Result<User> {
        Ok(User {
            certificate: self
                .material(&entry.client_certificate_data, &entry.client_certificate)?,
            key: self.material(&entry.client_key_data, &entry.client_key)?,
            token_file: self.path(&entry.token_file),
            token: self.text(&entry.token),
            username: self.text(&entry.username),
            password: self.text(&entry.password),
            exec: entry.exec.as_ref().map(|exec| self.exec(exec)),
            auth_provider: entry
                .auth_provider
                .as_ref()
                .map(|provider| Setting::known(self.origin(), &provider.name)),
            impersonate: self.text(&entry.r#as),
        })
    }

    fn exec(&self, entry: &ExecEntry) -> Exec {
        let setting = |text: &SecretString| Setting::known(self.origin(), text.expose_secret());
        let command = self.text(&entry.command);
        let is_path = command
            .as_ref()
            .and_then(Setting::text)
            .is_some_and(|command| command.contains('/'));
        Exec {
            origin: command
                .as_ref()
                .map_or_else(|| self.origin(), |command| command.origin.clone()),
            api_version: self.text(&entry.api_version),
            command: if is_path {
                self.path(&entry.command)
            } else {
                command
            },
            arguments: entry.args.iter().flatten().map(setting).collect(),
            variables: entry
                .env
                .iter()
                .flatten()
                .filter_map(|pair| Some((pair.name.clone(), setting(pair.value.as_ref()?))))
                .collect(),
        }
    }
}
