//! A real Vault in development mode, new for each scenario.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use serde_json::{Value, json};

use super::{Server, command};
use crate::net::front::Front;
use crate::net::wire;
use crate::{Google, Request, Response, secrets};

const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8200);
const HOST: &str = "vault.lab.test";

/// Where Vault's replies hold the credentials that it makes.
const SECRET_FIELDS: [&str; 6] = [
    "/auth/client_token",
    "/data/secret_id",
    "/data/token",
    "/data/service_account_token",
    "/data/secret_key",
    "/data/security_token",
];

/// Vault behind TLS at `vault.lab.test`, where its requests are recorded like a stand-in's.
pub struct Vault {
    root_token: String,
    _server: Server,
}

impl Vault {
    pub(crate) fn start(front: &Front) -> Self {
        let root_token = secrets::mint("root-", 24);
        let mut vault = command("vault");
        vault.args(["server", "-dev", "-dev-no-store-token"]);
        vault.env("VAULT_DEV_LISTEN_ADDRESS", ADDRESS.to_string());
        vault.env("VAULT_DEV_ROOT_TOKEN_ID", &root_token);
        // Mounting `secret/` is the last step of a development server's start.
        let mounted = as_root(&root_token, "GET", "secret/config");
        let ready = || wire::send(ADDRESS, &mounted).is_ok_and(|reply| reply.is_success());
        let server = Server::start("vault", &mut vault, ready);
        front.route(HOST, forward);
        Self {
            root_token,
            _server: server,
        }
    }

    /// The value for `VAULT_ADDR`.
    pub fn url(&self) -> String {
        format!("https://{HOST}")
    }

    /// `VAULT_ADDR`, and `VAULT_TOKEN` as root.
    pub fn env(&self) -> [(&'static str, String); 2] {
        [
            ("VAULT_ADDR", self.url()),
            ("VAULT_TOKEN", self.root_token.clone()),
        ]
    }

    /// Reads a path below `/v1/` as root.
    pub fn read(&self, path: &str) -> Value {
        succeed(&as_root(&self.root_token, "GET", path))
    }

    /// Writes to a path below `/v1/` as root.
    pub fn write(&self, path: &str, body: &Value) -> Value {
        succeed(&as_root(&self.root_token, "POST", path).with_json(body))
    }

    /// A token that has these policies, and `name` in its display name.
    pub fn token(&self, name: &str, policies: &[&str]) -> String {
        let reply = self.write(
            "auth/token/create",
            &json!({ "display_name": name, "policies": policies }),
        );
        reply["auth"]["client_token"]
            .as_str()
            .expect("the reply holds a token")
            .to_owned()
    }

    /// Mounts the real Google engine, so that reading `gcp/impersonated-account/ACCOUNT/token`
    /// gives a token for that service account.
    pub fn issue_google_tokens(&self, google: &Google, account: &str) {
        self.write("sys/mounts/gcp", &json!({ "type": "gcp" }));
        self.write(
            "gcp/config",
            &json!({ "credentials": google.service_account_key("vault") }),
        );
        let account_settings = json!({
            "service_account_email": Google::email(account),
            "token_scopes": ["https://www.googleapis.com/auth/cloud-platform"],
        });
        self.write(
            &format!("gcp/impersonated-account/{account}"),
            &account_settings,
        );
    }
}

fn as_root(token: &str, method: &str, path: &str) -> Request {
    Request::new(method, HOST, &format!("/v1/{path}")).with_header("X-Vault-Token", token)
}

fn succeed(request: &Request) -> Value {
    let reply = forward(request);
    assert!(
        reply.is_success(),
        "Vault refused {}: {}",
        request.path,
        reply.text()
    );
    reply.value()
}

fn forward(request: &Request) -> Response {
    let reply = wire::send(ADDRESS, request).unwrap_or_else(|_| Response::empty(502));
    let body = reply.value();
    for secret in SECRET_FIELDS
        .iter()
        .filter_map(|field| body.pointer(field)?.as_str())
    {
        secrets::keep(secret);
    }
    reply
}
