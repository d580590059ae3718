use serde_json::json;
use tflatch_identity::Cause;
use tflatch_identity::whoami::Known;

use crate::mock::{Mock, Reply, Request, reply};
use crate::{probe, token, with};

const ADDRESS: (&str, &str) = ("VAULT_ADDR", "https://vault.test/");

fn vault(request: &Request) -> Reply {
    let token = request.header("x-vault-token");
    match request.url.strip_prefix("vault.test/v1/").unwrap() {
        path if path.ends_with("/login") => reply(
            200,
            json!({"auth": {"client_token": format!("{path} {}", request.body), "lease_duration": 300}}),
        ),
        _ if token == "dead" => reply(403, json!({"errors": ["permission denied"]})),
        "auth/token/lookup-self" => reply(
            200,
            json!({"data": {"display_name": "ci", "policies": ["default"], "expire_time": "2024-01-02T03:08:00Z"}}),
        ),
        "sys/capabilities-self" => reply(200, json!({"capabilities": ["deny"]})),
        "gcp/roleset/ci/token" => reply(
            200,
            json!({"data": {"token": token, "expires_at_seconds": 4_070_908_800_u64}}),
        ),
        "kubernetes/creds/ci" => reply(
            200,
            json!({"lease_duration": 600, "data": {"service_account_token": request.body}}),
        ),
        "secret/denied" => reply(403, json!({"errors": ["permission denied"]})),
        _ => reply(404, json!({"errors": []})),
    }
}

#[test]
fn every_login_leads_to_the_engine() {
    let mock = Mock::new(vault);
    let machine = mock
        .machine(&[ADDRESS])
        .with_file("/var/run/secrets/kubernetes.io/serviceaccount/token", "pod")
        .with_file("/home/.vault-token", "stored\n");
    for (flags, variables, expected) in [
        ("", &[][..], "stored"),
        ("", &[("VAULT_TOKEN", "given")], "given"),
        (
            "--login approle --role-id r",
            &[("VAULT_SECRET_ID", "s")],
            r#"auth/approle/login {"role_id":"r","secret_id":"s"}"#,
        ),
        (
            "--login jwt --login-mount ci --role r",
            &[("TERRAFORM_VAULT_AUTH_JWT", "j")],
            r#"auth/ci/login {"jwt":"j","role":"r"}"#,
        ),
        (
            "--login kubernetes --role r",
            &[("VAULT_TOKEN", "given")],
            r#"auth/kubernetes/login {"jwt":"pod","role":"r"}"#,
        ),
    ] {
        let status = token(
            &format!("vault --path gcp/roleset/ci/token {flags}"),
            &with(machine.clone(), variables),
        )
        .unwrap();
        assert_eq!(
            status,
            json!({"token": expected, "expirationTimestamp": "2098-12-31T23:59:00Z"})
        );
    }
}

#[test]
fn a_leased_token_ends_with_the_vault_token() {
    let mock = Mock::new(vault);
    let machine = mock
        .machine(&[ADDRESS, ("VAULT_TOKEN", "t"), ("VAULT_ROLE_ID", "r")])
        .at_time("2024-01-02T03:00:00Z".parse().unwrap());
    for (login, end) in [
        ("token", "2024-01-02T03:07:00Z"),
        ("approle", "2024-01-02T03:04:00Z"),
    ] {
        let status = token(&format!("vault --path kubernetes/creds/ci --kubernetes-namespace apps --namespace team --login {login}"), &machine).unwrap();
        assert_eq!(
            status,
            json!({"token": r#"{"kubernetes_namespace":"apps"}"#, "expirationTimestamp": end})
        );
    }
    assert!(
        mock.requests()
            .iter()
            .all(|request| request.header("x-vault-namespace") == "team")
    );
}

#[test]
fn a_dead_token_is_told_from_a_missing_policy() {
    let mock = Mock::new(vault);
    for (vault_token, path, cause) in [
        ("dead", "secret/denied", Cause::Rejected),
        ("live", "secret/denied", Cause::MissingRole),
        ("live", "gone", Cause::NotFound),
    ] {
        let error = token(
            &format!("vault --path {path}"),
            &mock.machine(&[ADDRESS, ("VAULT_TOKEN", vault_token)]),
        )
        .unwrap_err();
        assert_eq!(error.cause(), cause);
    }
}

#[test]
fn a_probe_spends_no_secret_id_and_leaves_no_token() {
    let mock = Mock::new(vault);
    let approle = "provider \"vault\" {\nauth_login {\npath = \"auth/approle/login\"\nparameters = { role_id = \"r\", secret_id = \"s\" }\n}\n}";
    assert_eq!(
        probe(approle, Known::Nothing, &mock.machine(&[ADDRESS]))[0]["live"]["outcome"],
        "skipped"
    );
    assert!(mock.requests().is_empty());

    let jwt = "provider \"vault\" {\nauth_login_jwt {\nrole = \"r\"\njwt = \"j\"\n}\n}";
    let live = &probe(jwt, Known::Nothing, &mock.machine(&[ADDRESS]))[0]["live"];
    assert_eq!(
        (&live["identity"], &live["step"]),
        (&json!("ci (policies: default)"), &json!("authorization"))
    );
    assert!(
        mock.requests()
            .last()
            .unwrap()
            .url
            .ends_with("auth/token/revoke-self")
    );
}
