//! `tflatch token vault`.

use super::{flag, flags};
use crate::kubernetes::SERVICE_ACCOUNT;
use crate::{Block, Cause, Machine, Result, Selection, Session, Token, vault};

/// A Vault login and the path of a token.
#[derive(clap::Args)]
pub struct Vault {
    /// Where the token is issued: gcp/roleset/NAME/token, or kubernetes/creds/NAME
    #[arg(long)]
    path: String,
    /// For the Kubernetes engine, the namespace of the service account
    #[arg(long, value_name = "NAME")]
    kubernetes_namespace: Option<String>,
    /// For the Kubernetes engine, how long the token lives, such as 10m
    #[arg(long, value_name = "DURATION")]
    ttl: Option<String>,
    /// Vault's URL [default: VAULT_ADDR]
    #[arg(long, value_name = "URL")]
    address: Option<String>,
    /// A Vault namespace [default: VAULT_NAMESPACE]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// How to log in
    #[arg(long, value_enum, value_name = "METHOD", default_value_t = Login::Token)]
    login: Login,
    /// Where that method is mounted [default: its name]
    #[arg(long, value_name = "PATH")]
    login_mount: Option<String>,
    /// The role of a JWT or Kubernetes login
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// The AppRole's role id [default: VAULT_ROLE_ID]
    #[arg(long, value_name = "ID")]
    role_id: Option<String>,
    /// A file that holds the AppRole's secret id [default: the text of VAULT_SECRET_ID]
    #[arg(long, value_name = "FILE")]
    secret_id_file: Option<String>,
    /// A file that holds the JWT [default: the text of TERRAFORM_VAULT_AUTH_JWT, or the pod's token]
    #[arg(long, value_name = "FILE")]
    jwt_file: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Login {
    /// VAULT_TOKEN, or the token of `vault login`
    Token,
    /// A role id and a secret id
    Approle,
    /// A JWT, such as a CI job's
    Jwt,
    /// The pod's service account
    Kubernetes,
}

impl Vault {
    pub(crate) fn select(&self, machine: &Machine) -> Selection<vault::Credential> {
        let block = flags([("address", &self.address), ("namespace", &self.namespace)]);
        match self.login_block(machine) {
            Ok(login) => vault::select(
                &login
                    .into_iter()
                    .fold(block, |block, login| block.with_block("auth_login", login)),
                machine,
            ),
            Err(error) => Selection::failed(error),
        }
    }

    fn login_block(&self, machine: &Machine) -> Result<Option<Block>> {
        let missing = |what| {
            Cause::NoCredential
                .error(format!("this login needs {what}"))
                .with_help("set it in the exec block's args or env")
        };
        let (mut parameters, mut files) = (flags([("role", &self.role)]), Block::default());
        let of_pod = format!("{SERVICE_ACCOUNT}/token");
        let (jwt_file, jwt) = (
            self.jwt_file.as_ref(),
            machine.text("TERRAFORM_VAULT_AUTH_JWT"),
        );
        // The login's secret: its parameter, and its file or else its text.
        let (mount, name, file, text) = match self.login {
            Login::Token => return Ok(None),
            Login::Approle => {
                let id = self.role_id.as_deref().or(machine.text("VAULT_ROLE_ID"));
                let id = id.ok_or_else(|| missing("--role-id or VAULT_ROLE_ID"))?;
                parameters = Block::default().with("role_id", flag("role_id", id));
                let text = machine.text("VAULT_SECRET_ID");
                ("approle", "secret_id", self.secret_id_file.as_ref(), text)
            }
            Login::Jwt if jwt_file.is_none() && jwt.is_none() => {
                return Err(missing("--jwt-file or TERRAFORM_VAULT_AUTH_JWT"));
            }
            Login::Jwt => ("jwt", "jwt", jwt_file, jwt),
            Login::Kubernetes => ("kubernetes", "jwt", jwt_file.or(Some(&of_pod)), None),
        };
        if let Some(path) = file {
            files = files.with(name, flag(&format!("{name}_file"), path));
        } else if let Some(text) = text {
            parameters = parameters.with(name, flag(name, text));
        }
        let mount = self.login_mount.as_deref().unwrap_or(mount);
        let login = Block::default()
            .with_text("path", &format!("auth/{mount}/login"))
            .with_block("parameters", parameters)
            .with_block("parameter_files", files);
        Ok(Some(login))
    }

    pub(super) fn token(&self, session: &Session) -> Result<Token> {
        let (path, namespace) = (&self.path, &self.kubernetes_namespace);
        let is_kubernetes = namespace.is_some()
            || path.rsplit('/').nth(1) == Some("creds") && !path.ends_with("/token");
        let given = [("kubernetes_namespace", namespace), ("ttl", &self.ttl)].into_iter();
        let body = given.filter_map(|(name, value)| Some((name, value.as_deref()?)));
        let credential = self.select(&session.machine).into_credential()?;
        credential.engine_token(
            path,
            is_kubernetes.then(|| body.collect()).as_ref(),
            session,
        )
    }
}
