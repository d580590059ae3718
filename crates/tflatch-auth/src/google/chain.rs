//! The order in which the provider and the backend look for credentials.

use super::file::KeyFile;
use super::{Base, Credential, DEFAULT_UNIVERSE, Impersonation};
use crate::chain::Chain;
use crate::{Block, Cause, Machine, Origin, Result, Selection, Setting, Source};

/// The program whose order applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    /// The `google` and `google-beta` providers.
    Provider,
    /// The `gcs` backend.
    Backend,
}

const PROVIDER_KEYS: [&str; 3] = [
    "GOOGLE_CREDENTIALS",
    "GOOGLE_CLOUD_KEYFILE_JSON",
    "GCLOUD_KEYFILE_JSON",
];
const BACKEND_KEYS: [&str; 2] = ["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"];
const NOTHING: &str = "no Google credential is set";

/// Selects the credential that `reader` would use for this block.
pub fn select(block: &Block, reader: Reader, machine: &Machine) -> Selection<Credential> {
    let mut chain = Chain::new();
    let federated = block.block("external_credentials");
    if let Some(federated) = federated {
        let origin = federated.origin("external_credentials");
        chain.offer(
            Source::ProviderBlock,
            &origin,
            "arguments come first",
            || Ok(Base::Federated(federated.clone())),
        );
    }
    offer_tokens_and_keys(&mut chain, block, reader, machine);
    offer_defaults(&mut chain, machine);
    note_ignored(&mut chain, reader, machine);

    let variables = [
        "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT",
        "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT",
    ];
    let variables = &variables[usize::from(reader == Reader::Provider)..];
    let account = block
        .get("impersonate_service_account")
        .or_else(|| machine.first_var(variables));
    let delegates = block.list("impersonate_service_account_delegates").to_vec();
    chain.finish(NOTHING).and_then(|base| {
        if let (Reader::Provider, Some(token), Some(key)) =
            (reader, block.get("access_token"), block.get("credentials"))
            && token.text().and(key.text()).is_some()
        {
            return Err(
                Cause::Settings.error(format!("{} conflicts with {}", token.origin, key.origin))
            );
        }
        Ok(Credential {
            impersonate: account
                .filter(|_| federated.is_none())
                .map(|account| Impersonation { account, delegates }),
            scopes: block.list("scopes").to_vec(),
            ..Credential::of(base, block.get("universe_domain").as_ref())
        })
    })
}

/// Selects Application Default Credentials, as programs other than Terraform do.
pub(crate) fn select_default(machine: &Machine) -> Selection<Credential> {
    let mut chain = Chain::new();
    offer_defaults(&mut chain, machine);
    chain.finish(NOTHING).map(|base| Credential::of(base, None))
}

impl Credential {
    fn of(base: Base, universe: Option<&Setting>) -> Self {
        let of_key = match &base {
            Base::File(KeyFile::ServiceAccount(account)) => account.universe.as_deref(),
            _ => None,
        };
        let universe = universe
            .and_then(Setting::text)
            .or(of_key)
            .unwrap_or(DEFAULT_UNIVERSE)
            .to_owned();
        Self {
            base,
            impersonate: None,
            scopes: Vec::new(),
            universe,
        }
    }
}

fn offer_tokens_and_keys(
    chain: &mut Chain<Base>,
    block: &Block,
    reader: Reader,
    machine: &Machine,
) {
    type Build = fn(&Setting, &Machine) -> Result<Base>;
    let token: Build = |token, _| Ok(Base::AccessToken(token.clone()));
    let key: Build = |key, machine| match key.text() {
        Some(_) => KeyFile::from_path_or_text(key, machine).map(Base::File),
        None => Ok(Base::Pending(key.clone())),
    };
    let argument = |name, build| {
        (
            Source::ProviderBlock,
            block.get(name),
            build,
            "arguments come first",
        )
    };
    let variable = |name, build, why| (Source::Environment, machine.var(name), build, why);
    let token_variable = "GOOGLE_OAUTH_ACCESS_TOKEN";
    let (head, keys): (_, &[&str]) = match reader {
        Reader::Provider => (
            [
                argument("access_token", token),
                argument("credentials", key),
                variable(
                    token_variable,
                    token,
                    "a token in the environment comes before a key",
                ),
            ],
            &PROVIDER_KEYS,
        ),
        Reader::Backend => (
            [
                argument("access_token", token),
                variable(
                    token_variable,
                    token,
                    "in the backend it comes even before the credentials argument",
                ),
                argument("credentials", key),
            ],
            &BACKEND_KEYS,
        ),
    };
    let keys = keys
        .iter()
        .map(|name| variable(name, key, "it comes before Application Default Credentials"));
    for (source, setting, build, why) in head.into_iter().chain(keys) {
        if let Some(setting) = setting {
            chain.choice.warn_if_undetermined(&setting);
            chain.offer(source, &setting.origin, why, || build(&setting, machine));
        }
    }
    let empty = ["access_token", "credentials"]
        .into_iter()
        .filter_map(|name| block.written(name))
        .filter(|written| !written.is_set());
    for written in empty {
        chain.choice.ignore(
            Source::ProviderBlock,
            &written.origin,
            "it is empty or unknown, so the chain silently moves on to another identity",
        );
    }
}

fn offer_defaults(chain: &mut Chain<Base>, machine: &Machine) {
    let why = "no argument or variable of the provider's own is set";
    if let Some(path) = machine.var("GOOGLE_APPLICATION_CREDENTIALS") {
        chain.offer(Source::ApplicationDefault, &path.origin, why, || {
            KeyFile::from_path(&path, machine).map(Base::File)
        });
    }
    let folder = match machine.text("APPDATA") {
        Some(folder) if cfg!(windows) => machine.path(folder),
        _ => machine.path("~/.config"),
    };
    let file = folder
        .join("gcloud")
        .join("application_default_credentials.json");
    if machine.exists(&file) {
        let origin =
            Origin::named("gcloud's application default login").at(file.display().to_string());
        chain.offer(Source::ApplicationDefault, &origin, why, || {
            KeyFile::parse(&machine.read(&file)?, &file.display()).map(Base::File)
        });
    }
    chain.fall_back(Source::InstanceMetadata, "the metadata server", || {
        Ok(Base::Metadata)
    });
}

fn note_ignored(chain: &mut Chain<Base>, reader: Reader, machine: &Machine) {
    let (names, why) = match reader {
        Reader::Provider => (&BACKEND_KEYS[..1], "only the backend reads it"),
        Reader::Backend => (&PROVIDER_KEYS[1..], "only the provider reads it"),
    };
    chain
        .choice
        .ignore_vars(machine, Source::Environment, names, why);
    let gcloud = [
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
        "CLOUDSDK_CONFIG",
    ];
    chain.choice.ignore_vars(
        machine,
        Source::Environment,
        &gcloud,
        "only gcloud reads it",
    );
}
