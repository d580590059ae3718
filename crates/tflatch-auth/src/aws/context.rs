//! Each source of credentials, as arguments, variables and the shared files describe it.

use tflatch_http::{UrlExt, parse_url};

use super::ini::{Kind, Section, SharedFiles};
use super::{Base, Reader, Role};
use crate::{Argument, Block, Cause, Error, Machine, Material, Origin, Result, Setting};

/// Link-local addresses that may be sent the container's token over plain HTTP.
const CONTAINER_HOSTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "fd00:ec2::23"];

pub(super) struct Context<'a> {
    pub(super) block: &'a Block,
    pub(super) reader: Reader,
    pub(super) machine: &'a Machine,
    pub(super) files: SharedFiles,
}

pub(super) fn shared_files(
    block: &Block,
    reader: Reader,
    machine: &Machine,
) -> Result<SharedFiles> {
    let config_variables: &[_] = if reader == Reader::Backend {
        &["AWS_SHARED_CONFIG_FILE", "AWS_CONFIG_FILE"]
    } else {
        &["AWS_CONFIG_FILE"]
    };
    let credentials = [
        block.list("shared_credentials_files"),
        block.list("shared_credentials_file"),
    ]
    .concat();
    let mut files = SharedFiles::default();
    for (kind, written, variables, default) in [
        (
            Kind::Config,
            block.list("shared_config_files"),
            config_variables,
            "~/.aws/config",
        ),
        (
            Kind::Credentials,
            &credentials,
            &["AWS_SHARED_CREDENTIALS_FILE"],
            "~/.aws/credentials",
        ),
    ] {
        let fallback = machine
            .first_var(variables)
            .unwrap_or(Setting::known(Origin::named(default), default));
        for path in if written.is_empty() {
            std::slice::from_ref(&fallback)
        } else {
            written
        } {
            files.add(&machine.path(path.require()?), kind, reader, machine)?;
        }
    }
    Ok(files)
}

impl Context<'_> {
    pub(super) fn profile_name(&self) -> Option<Setting> {
        self.block.get("profile").or_else(|| {
            self.machine
                .first_var(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"])
        })
    }

    pub(super) fn profile(&self) -> Option<&Section> {
        let name = self
            .profile_name()
            .map_or("default".to_owned(), |name| name.shown());
        self.files.section("profile", &name)
    }

    /// A profile that is asked for must exist, even when something else would win.
    pub(super) fn named_profile_exists(&self) -> Result<()> {
        match self.profile_name() {
            Some(name) if name.text().is_some() && self.profile().is_none() => {
                Err(self.no_such_profile(name.require()?, &name.origin))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn environment_keys(&self) -> Option<(Origin, Base)> {
        let spellings = if self.reader == Reader::Cli { 1 } else { 2 };
        let id = self
            .machine
            .first_var(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"][..spellings])?;
        let secret = self
            .machine
            .first_var(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"][..spellings])?;
        Some((
            id.origin.clone(),
            Base::Keys {
                id,
                secret,
                token: self.machine.var("AWS_SESSION_TOKEN"),
                // The AWS CLI's name, and those of aws-vault, aws-sso-cli and other helpers.
                end: self.machine.first_var(&[
                    "AWS_CREDENTIAL_EXPIRATION",
                    "AWS_SESSION_EXPIRATION",
                    "AWS_SSO_SESSION_EXPIRATION",
                    "AWS_SESSION_TOKEN_EXPIRATION",
                ]),
            },
        ))
    }

    /// The block's arguments, with the variables that stand in for them.
    pub(super) fn web_identity(&self, block: &Block) -> Result<Base> {
        let either =
            |argument, variable| block.get(argument).or_else(|| self.machine.var(variable));
        let text = block.get("web_identity_token").map(Material::Text);
        let token = text.or_else(|| {
            either("web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE").map(Material::File)
        });
        let (Some(arn), Some(token)) = (either("role_arn", "AWS_ROLE_ARN"), token) else {
            return Err(Cause::Settings.error("web identity needs both a role (AWS_ROLE_ARN) and a token (AWS_WEB_IDENTITY_TOKEN_FILE)"));
        };
        let options = match either("session_name", "AWS_ROLE_SESSION_NAME") {
            Some(name) => block.clone().with("session_name", Argument::One(name)),
            None => block.clone(),
        };
        Ok(Base::WebIdentity {
            role: Role { arn, options },
            token,
        })
    }

    pub(super) fn container(&self) -> Option<(Origin, Result<Base>)> {
        const RELATIVE: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
        const FULL: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
        let (name, url) = match self.machine.text(RELATIVE) {
            Some(path) => (RELATIVE, format!("http://{}{path}", CONTAINER_HOSTS[0])),
            None => (FULL, self.machine.text(FULL)?.to_owned()),
        };
        let container = parse_url(&url).map_err(Error::from).and_then(|server| {
            if server.is_https()
                || server.is_loopback()
                || CONTAINER_HOSTS.contains(&server.hostname())
            {
                return Ok(Base::Container { url });
            }
            Err(Cause::Settings.error(format!(
                "{name} may use plain HTTP only for loopback and the ECS and EKS agents, not {}",
                server.server()
            )))
        });
        Some((Origin::named(name), container))
    }

    pub(super) fn instance_metadata(&self) -> Result<Base> {
        let disabled = match self
            .block
            .get("skip_metadata_api_check")
            .and_then(|skip| skip.flag())
        {
            Some(skip) => skip,
            None => self
                .machine
                .text("AWS_EC2_METADATA_DISABLED")
                .is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
        };
        if disabled {
            return Err(Cause::NoCredential.error("instance metadata is turned off"));
        }
        let endpoint = self.setting(
            "ec2_metadata_service_endpoint",
            &["AWS_EC2_METADATA_SERVICE_ENDPOINT"],
        );
        let mode = self.setting(
            "ec2_metadata_service_endpoint_mode",
            &["AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"],
        );
        let is_ipv6 = mode.is_some_and(|mode| mode.shown().eq_ignore_ascii_case("ipv6"));
        let default = if is_ipv6 {
            "http://[fd00:ec2::254]"
        } else {
            "http://169.254.169.254"
        };
        let url = endpoint.as_ref().map_or(Ok(default), Setting::require)?;
        Ok(Base::InstanceMetadata {
            url: url.trim_end_matches('/').to_owned(),
        })
    }

    /// An argument, else a variable, else the profile's key of the argument's name.
    pub(super) fn setting(&self, name: &str, variables: &[&str]) -> Option<Setting> {
        let in_profile = || self.profile()?.get(name).cloned();
        self.block
            .get(name)
            .or_else(|| self.machine.first_var(variables))
            .or_else(in_profile)
    }

    pub(super) fn block_roles(&self) -> impl Iterator<Item = Role> {
        // Older backends take the role's options at the top of the block.
        let top = (self.reader == Reader::Backend && self.block.block("assume_role").is_none())
            .then_some(self.block);
        let blocks = self.block.blocks("assume_role").iter().chain(top);
        blocks.filter_map(|block| {
            Some(Role {
                arn: block.get("role_arn")?,
                options: block.clone(),
            })
        })
    }
}
