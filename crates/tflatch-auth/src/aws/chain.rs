//! The order in which the provider, the backend and the CLI look for credentials.

use tflatch_catalog::Version;

use super::context::{Context, shared_files};
use super::profile::Resolved;
use super::{Base, Credential, Endpoints, Reader, Role};
use crate::chain::Chain;
use crate::{Block, Cause, Machine, Origin, Result, Selection, Setting, Source};

/// Selects the credential that `reader` would use for this block.
pub fn select(block: &Block, reader: Reader, machine: &Machine) -> Selection<Credential> {
    match shared_files(block, reader, machine) {
        Ok(files) => Context {
            block,
            reader,
            machine,
            files,
        }
        .select(),
        Err(error) => Selection::failed(error),
    }
}

/// A source, with the roles that its profile adds.
type Found = (Base, Vec<Role>);

impl Context<'_> {
    fn select(&self) -> Selection<Credential> {
        if let Err(error) = self.named_profile_exists() {
            return Selection::failed(error);
        }
        let mut chain = Chain::new();
        for bad_line in &self.files.bad_lines {
            chain
                .choice
                .warn("malformed-file", bad_line.error.to_string());
        }
        self.offer_arguments(&mut chain);
        let profile = self.offer_profile_and_environment(&mut chain);
        let roles = || profile.clone().map(|profile| profile.roles);
        if let Some((origin, container)) = self.container() {
            let why = "nothing earlier in the chain is set";
            chain.offer(Source::Container, &origin, why, || {
                Ok((container?, roles()?))
            });
        }
        match (self.instance_metadata(), roles()) {
            (Ok(instance), Ok(roles)) => {
                chain.fall_back(Source::InstanceMetadata, "instance metadata", || {
                    Ok((instance, roles))
                });
            }
            (_, Err(error)) if !chain.is_decided() => {
                return Selection {
                    credential: Err(error),
                    choice: chain.choice,
                };
            }
            _ => {}
        }
        self.note_ignored(&mut chain);
        let nothing = "no AWS credential: no keys, profile, web identity or container is set, and instance metadata is turned off";
        chain.finish(nothing).and_then(|(base, mut roles)| {
            roles.extend(self.block_roles());
            Ok(Credential {
                base,
                roles,
                endpoints: Endpoints::of(self),
            })
        })
    }

    fn offer_arguments(&self, chain: &mut Chain<Found>) {
        let [id, secret, token] =
            ["access_key", "secret_key", "token"].map(|name| self.block.get(name));
        if let Some(first) = id.as_ref().or(secret.as_ref()).or(token.as_ref()).cloned() {
            chain.choice.warn_if_undetermined(&first);
            chain.offer(
                Source::ProviderBlock,
                &first.origin,
                "keys in the block come first",
                || match (id, secret) {
                    (Some(id), Some(secret)) => {
                        let end = None;
                        Ok((
                            Base::Keys {
                                id,
                                secret,
                                token,
                                end,
                            },
                            Vec::new(),
                        ))
                    }
                    _ => Err(Cause::Settings.error(format!(
                        "{} needs both access_key and secret_key beside it",
                        first.origin
                    ))),
                },
            );
        }
        if let Some(block) = self.block.block("assume_role_with_web_identity") {
            let origin = block.origin("assume_role_with_web_identity");
            let why = "this block comes before profiles and variables";
            chain.offer(Source::WebIdentity, &origin, why, || {
                Ok((self.web_identity(block)?, Vec::new()))
            });
        }
    }

    /// Returns what the profile amounts to, for the roles that it may put on a later source.
    fn offer_profile_and_environment(&self, chain: &mut Chain<Found>) -> Result<Resolved> {
        let named = self.profile_name();
        let profile = match &named {
            Some(name) => name.require().and_then(|name| self.resolve(name)),
            None => self.resolve("default"),
        };
        let is_argument = self.block.get("profile").is_some() && !self.environment_beats_argument();
        let assumes_role = profile
            .as_ref()
            .is_ok_and(|profile| !profile.roles.is_empty());
        let offer_profile = |chain: &mut Chain<Found>, why: &str| {
            self.offer_profile(chain, named.as_ref(), &profile, why);
        };
        if is_argument {
            offer_profile(
                chain,
                "the profile argument comes before the environment's keys",
            );
            self.ignore_environment(chain);
        } else if self.reader == Reader::Cli && assumes_role {
            self.offer_keys(chain);
            offer_profile(
                chain,
                "the CLI puts a profile that assumes a role before web identity",
            );
            self.offer_web_identity(chain);
        } else {
            self.offer_keys(chain);
            self.offer_web_identity(chain);
            offer_profile(chain, "the environment holds no keys and no web identity");
        }
        // A broken line may be what kept the profile empty; going on would pick another identity.
        match self
            .files
            .bad_line_in(&named.map_or("default".to_owned(), |name| name.shown()))
        {
            Some(bad_line) => Err(bad_line.clone()),
            None => profile,
        }
    }

    fn offer_profile(
        &self,
        chain: &mut Chain<Found>,
        named: Option<&Setting>,
        profile: &Result<Resolved>,
        why: &str,
    ) {
        let found = match profile.clone() {
            Ok(Resolved { base: None, .. }) => return,
            Ok(Resolved {
                base: Some(base),
                roles,
            }) => Ok((base, roles)),
            Err(error) => Err(error),
        };
        let (name, why) = match named {
            Some(name) => (
                name.shown(),
                format!("{} names it, and {why}", name.origin.name),
            ),
            None => ("default".to_owned(), why.to_owned()),
        };
        let origin = Origin {
            name: format!("profile {name}"),
            location: self.profile().map(|found| found.location.clone()),
        };
        let wins = !chain.is_decided();
        chain.offer(Source::Profile, &origin, &why, || found);
        if let (true, [first, others @ ..]) = (wins, &self.sources_in_profile()[..]) {
            for other in others {
                chain
                    .choice
                    .shadow(Source::Profile, &other.origin, &first.origin);
            }
        }
    }

    fn offer_keys(&self, chain: &mut Chain<Found>) {
        if let Some((origin, keys)) = self.environment_keys() {
            let why = "keys in the environment come before web identity and AWS_PROFILE";
            chain.offer(Source::Environment, &origin, why, || Ok((keys, Vec::new())));
        }
    }

    fn offer_web_identity(&self, chain: &mut Chain<Found>) {
        if let Some(file) = self.machine.var("AWS_WEB_IDENTITY_TOKEN_FILE") {
            let why = "web identity comes before AWS_PROFILE and the default profile";
            chain.offer(Source::WebIdentity, &file.origin, why, || {
                Ok((self.web_identity(&Block::default())?, Vec::new()))
            });
        }
    }

    /// With a profile argument these are never used, even if the profile holds no credentials.
    fn ignore_environment(&self, chain: &mut Chain<Found>) {
        if chain.is_decided() {
            self.offer_keys(chain);
            self.offer_web_identity(chain);
            return;
        }
        let why = "the profile argument turns it off, although that profile holds no credentials";
        chain.choice.ignore_vars(
            self.machine,
            Source::Environment,
            &["AWS_ACCESS_KEY_ID"],
            why,
        );
        chain.choice.ignore_vars(
            self.machine,
            Source::WebIdentity,
            &["AWS_WEB_IDENTITY_TOKEN_FILE"],
            why,
        );
    }

    fn note_ignored(&self, chain: &mut Chain<Found>) {
        let (choice, machine) = (&mut chain.choice, self.machine);
        if self.environment_keys().is_none() {
            let names = [
                "AWS_ACCESS_KEY_ID",
                "AWS_SECRET_ACCESS_KEY",
                "AWS_SESSION_TOKEN",
            ];
            choice.ignore_vars(
                machine,
                Source::Environment,
                &names,
                "it counts only with both a key id and a secret key",
            );
        }
        if machine.var("AWS_WEB_IDENTITY_TOKEN_FILE").is_none()
            && choice.source() != Source::WebIdentity
        {
            choice.ignore_vars(
                machine,
                Source::WebIdentity,
                &["AWS_ROLE_ARN"],
                "it counts only with AWS_WEB_IDENTITY_TOKEN_FILE",
            );
        }
        if self.block.get("profile").is_some() {
            choice.ignore_vars(
                machine,
                Source::Profile,
                &["AWS_PROFILE"],
                "the profile argument replaces it",
            );
        }
    }

    fn environment_beats_argument(&self) -> bool {
        match self.reader {
            Reader::Provider(release) => {
                release < Version::new(4, 0, 0) && self.environment_keys().is_some()
            }
            Reader::Backend => self
                .block
                .get("use_legacy_workflow")
                .is_some_and(|legacy| legacy.is_true()),
            Reader::Cli => false,
        }
    }
}
