//! From a profile to its source and its roles.

use ring::digest::{SHA256, digest};

use super::context::Context;
use super::ini::Section;
use super::{Base, Reader, Role, sso};
use crate::program::Program;
use crate::{Argument, Block, Cause, Error, Material, Result, Setting};

/// What a profile amounts to. With no base, the chain goes on to the container and the instance.
#[derive(Clone, Debug, Default)]
pub(super) struct Resolved {
    pub(super) base: Option<Base>,
    pub(super) roles: Vec<Role>,
}

const EXCLUSIVE: [&str; 4] = [
    "source_profile",
    "credential_source",
    "credential_process",
    "web_identity_token_file",
];
const NEED_A_ROLE: [&str; 3] = [
    "source_profile",
    "credential_source",
    "web_identity_token_file",
];

/// The sources that a profile can hold by itself.
#[derive(Clone, Copy)]
enum ProfileSource {
    Keys,
    Named,
    WebIdentity,
    Sso,
    Login,
    Process,
}

impl ProfileSource {
    fn order(reader: Reader, profile: &Section) -> [Self; 6] {
        use ProfileSource::{Keys, Login, Named, Process, Sso, WebIdentity};
        match reader {
            Reader::Cli if profile.has_keys_in_credentials => {
                [Named, WebIdentity, Sso, Keys, Login, Process]
            }
            Reader::Cli => [Named, WebIdentity, Sso, Login, Process, Keys],
            Reader::Provider(_) | Reader::Backend => {
                [Keys, Named, WebIdentity, Sso, Login, Process]
            }
        }
    }

    /// The key that selects this source, if the profile has one.
    fn key(self, profile: &Section) -> Option<&Setting> {
        let keys: &[&str] = match self {
            Self::Keys => &["aws_access_key_id"],
            Self::Named => &["credential_source"],
            Self::WebIdentity => &["web_identity_token_file"],
            Self::Sso => &[
                "sso_account_id",
                "sso_role_name",
                "sso_session",
                "sso_start_url",
                "sso_region",
            ],
            Self::Login => &["login_session"],
            Self::Process => &["credential_process"],
        };
        keys.iter().find_map(|key| profile.get(key))
    }
}

impl Context<'_> {
    pub(super) fn resolve(&self, name: &str) -> Result<Resolved> {
        let mut roles = Vec::new();
        let mut visited = Vec::new();
        let mut name = name;
        let base = loop {
            let Some(profile) = self.files.section("profile", name) else {
                return if visited.is_empty() {
                    Ok(Resolved::default())
                } else {
                    Err(self.no_such_profile(name, "source_profile"))
                };
            };
            // A profile may be its own source; on the second visit only its credentials count.
            if visited.contains(&name) {
                break self.own_source(profile)?;
            }
            validate(name, profile)?;
            if profile.get("web_identity_token_file").is_none()
                || profile.get("aws_access_key_id").is_some()
            {
                roles.extend(role(name, profile)?);
            }
            let ends_with_keys = !visited.is_empty() && profile.get("aws_access_key_id").is_some();
            visited.push(name);
            match profile.text("source_profile") {
                Some(source) if !ends_with_keys => name = source,
                _ => break self.own_source(profile)?,
            }
        };
        if base.is_none()
            && self
                .files
                .section("profile", visited[0])
                .is_some_and(|first| first.get("source_profile").is_some())
        {
            return Err(Cause::Settings.error(format!(
                "the source_profile of profile {} leads to no credentials",
                visited[0]
            )));
        }
        roles.reverse();
        Ok(Resolved { base, roles })
    }

    pub(super) fn no_such_profile(&self, name: &str, named_by: impl std::fmt::Display) -> Error {
        let missing = format!("profile {name}, named by {named_by}, does not exist");
        match (self.files.misnamed(name), self.files.bad_line_in(name)) {
            (Some(location), _) => Cause::File
                .error(format!("{location}: {missing}, because this header has the wrong form"))
                .with_help(format!("write `[profile {name}]` in the config file and `[{name}]` in the credentials file")),
            (None, Some(bad_line)) => bad_line.clone().context(format!("cannot read profile {name}, named by {named_by}")),
            (None, None) => Cause::Settings.error(missing).with_help("correct the name, or add the profile to ~/.aws/config"),
        }
    }

    fn sources<'s>(
        &self,
        profile: &'s Section,
    ) -> impl Iterator<Item = (ProfileSource, &'s Setting)> + use<'s> {
        ProfileSource::order(self.reader, profile)
            .into_iter()
            .filter_map(|kind| Some((kind, kind.key(profile)?)))
    }

    /// The keys of the selected profile that each pick a source, the winner first.
    pub(super) fn sources_in_profile(&self) -> Vec<&Setting> {
        let own = self
            .profile()
            .filter(|profile| profile.get("source_profile").is_none());
        own.into_iter()
            .flat_map(|profile| self.sources(profile))
            .map(|(_, key)| key)
            .collect()
    }

    fn own_source(&self, profile: &Section) -> Result<Option<Base>> {
        let first = self.sources(profile).next();
        first
            .map(|(kind, value)| self.source(kind, value, profile))
            .transpose()
    }

    fn source(&self, kind: ProfileSource, value: &Setting, profile: &Section) -> Result<Base> {
        let text = value.require()?;
        Ok(match kind {
            ProfileSource::Keys => Base::Keys {
                id: value.clone(),
                secret: profile.required("aws_secret_access_key")?.clone(),
                token: profile.get("aws_session_token").cloned(),
                // As saml2aws, gimme-aws-creds and other helpers write it.
                end: [
                    "x_security_token_expires",
                    "aws_session_expiration",
                    "aws_expiration",
                ]
                .iter()
                .find_map(|key| profile.get(key).cloned()),
            },
            ProfileSource::Named => self.named_source(value)?,
            ProfileSource::WebIdentity => Base::WebIdentity {
                role: Role {
                    arn: profile.required("role_arn")?.clone(),
                    options: options(profile),
                },
                token: Material::File(value.clone()),
            },
            ProfileSource::Sso => Base::Sso(sso::Account::of(profile, &self.files, self.machine)?),
            ProfileSource::Login => {
                let folder = self
                    .machine
                    .text("AWS_LOGIN_CACHE_DIRECTORY")
                    .unwrap_or("~/.aws/login/cache");
                let file = format!("{}.json", hex::encode(digest(&SHA256, text.as_bytes())));
                Base::Login {
                    session: text.to_owned(),
                    cache: self.machine.path(folder).join(file),
                }
            }
            ProfileSource::Process => Base::Process(Program::shell(text)),
        })
    }

    fn named_source(&self, source: &Setting) -> Result<Base> {
        let found = match source.require()? {
            "Environment" => self.environment_keys().map(|(_, keys)| Ok(keys)),
            "EcsContainer" => self.container().map(|(_, container)| container),
            "Ec2InstanceMetadata" => Some(self.instance_metadata()),
            _ => {
                return Err(Cause::File.error(format!(
                    "{} must be Environment, EcsContainer or Ec2InstanceMetadata",
                    source.origin
                )));
            }
        };
        found.unwrap_or_else(|| {
            Err(Cause::Settings.error(format!(
                "{} names a source that is not set here",
                source.origin
            )))
        })
    }
}

fn validate(name: &str, profile: &Section) -> Result<()> {
    let present = |keys: &[&'static str]| {
        keys.iter()
            .copied()
            .filter(|key| profile.get(key).is_some())
            .collect::<Vec<_>>()
    };
    if let [first, second, ..] = present(&EXCLUSIVE)[..] {
        let location = &profile.location;
        return Err(Cause::File.error(format!(
            "{location}: profile {name} sets both {first} and {second}"
        )));
    }
    if !present(&NEED_A_ROLE).is_empty() {
        profile.required("role_arn")?;
    }
    if profile.get("aws_secret_access_key").is_some() {
        profile.required("aws_access_key_id")?;
    }
    Ok(())
}

fn role(name: &str, profile: &Section) -> Result<Option<Role>> {
    let Some(arn) = profile.get("role_arn") else {
        return Ok(None);
    };
    if let Some(serial) = profile.get("mfa_serial") {
        return Err(Cause::SignIn
            .error(format!("profile {name} sets {}, and nothing in a Terraform run can ask for the code", serial.origin))
            .with_help(format!("export a session first: aws configure export-credentials --profile {name} --format env")));
    }
    Ok(Some(Role {
        arn: arn.clone(),
        options: options(profile),
    }))
}

fn options(profile: &Section) -> Block {
    let names = [
        ("role_session_name", "session_name"),
        ("external_id", "external_id"),
        ("duration_seconds", "duration_seconds"),
    ];
    let present = names
        .into_iter()
        .filter_map(|(key, option)| Some((option, profile.get(key)?.clone())));
    present.fold(Block::default(), |block, (option, value)| {
        block.with(option, Argument::One(value))
    })
}
