//! The vault provider, against a real Vault.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tflatch_lab::Lab;

use super::tally::{NOBODY, Routes, Tally, Variables, named, terraform};

pub(super) fn provider(lab: &Lab) -> Tally {
    let mut tally = Tally::default();
    for (position, (name, block, variables)) in cases(lab).into_iter().enumerate() {
        lab.write(
            "main.tf",
            format!(
                "provider \"vault\" {{\n{block}\n}}\ndata \"vault_auth_backends\" \"all\" {{}}\n"
            ),
        );
        let runner = lab
            .runner()
            .env("VAULT_ADDR", lab.vault().url())
            .envs(variables);
        if position == 0 {
            runner.init().passes();
        }
        lab.requests("vault.lab.test");
        terraform(&runner, &["plan"]);
        let requests = lab.requests("vault.lab.test");
        let look_up = requests
            .iter()
            .find(|exchange| exchange.request.path.ends_with("lookup-self"));
        let seen = look_up.map(|exchange| {
            exchange.response.value()["data"]["display_name"]
                .as_str()
                .unwrap_or_default()
                .to_owned()
        });

        let routes = Routes::of(&runner);
        let route = routes.get("provider.vault");
        let probed = route["live"]["identity"]
            .as_str()
            .and_then(|identity| identity.split(' ').next());
        tally.compare(
            name,
            seen.as_deref().unwrap_or(NOBODY),
            &display_name(named(route)),
            probed,
        );
    }
    tally
}

/// What Vault calls the token that is planted at this origin.
fn display_name(origin: &str) -> String {
    match origin {
        NOBODY => NOBODY.to_owned(),
        "auth_login" => "approle".to_owned(),
        "auth_login_userpass" => "userpass-person".to_owned(),
        "the token of `vault login`" => "token-stored".to_owned(),
        _ => format!("token-{}", origin.replace('_', "-")),
    }
}

fn cases(lab: &Lab) -> Vec<(&'static str, String, Variables)> {
    let vault = lab.vault();
    vault.write(
        "sys/policies/acl/all",
        &json!({"policy": r#"path "*" { capabilities = ["read", "update", "sudo"] }"#}),
    );
    let token = |name| vault.token(name, &["all"]);
    let password = lab.secret("");
    for method in ["approle", "userpass"] {
        vault.write(&format!("sys/auth/{method}"), &json!({"type": method}));
    }
    vault.write(
        "auth/userpass/users/person",
        &json!({"password": password, "token_policies": "all"}),
    );
    vault.write("auth/approle/role/ci", &json!({"token_policies": "all"}));
    let role_id = &vault.read("auth/approle/role/ci/role-id")["data"]["role_id"];
    let secret_id = &vault.write("auth/approle/role/ci/secret-id", &json!({}))["data"]["secret_id"];

    let argument = format!("token = \"{}\"\n", token("token"));
    let approle = format!(
        "auth_login {{\npath = \"auth/approle/login\"\nparameters = {{ role_id = {role_id}, secret_id = {secret_id} }}\n}}\n"
    );
    let userpass = "auth_login_userpass {\nusername = \"person\"\n}\n".to_owned();
    let token_file = format!(
        "auth_login_token_file {{\nfilename = \"{}\"\n}}\n",
        lab.write("agent-token", token("auth_login_token_file"))
    );
    let helper = lab.write(
        "helper",
        format!("#!/bin/sh\nprintf %s {}\n", token("token_helper")),
    );
    for (file, mode) in [
        (lab.path("agent-token"), 0o600),
        (helper.clone().into(), 0o755),
    ] {
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(mode))
            .expect("the file was written");
    }
    lab.write("signed-in/.vault-token", token("stored") + "\n");

    let variable = || ("VAULT_TOKEN", token("VAULT_TOKEN"));
    let signed_in = || ("HOME", lab.path("signed-in").display().to_string());
    let with_helper = || {
        (
            "VAULT_CONFIG_PATH",
            lab.write("vault.hcl", format!("token_helper = \"{helper}\"\n")),
        )
    };
    vec![
        ("nothing", String::new(), vec![]),
        ("the stored token", String::new(), vec![signed_in()]),
        (
            "VAULT_TOKEN and the stored token",
            String::new(),
            vec![variable(), signed_in()],
        ),
        (
            "the argument and VAULT_TOKEN",
            argument.clone(),
            vec![variable()],
        ),
        (
            "an empty argument and VAULT_TOKEN",
            "token = \"\"".to_owned(),
            vec![variable()],
        ),
        (
            "a helper and the stored token",
            String::new(),
            vec![with_helper(), signed_in()],
        ),
        (
            "a helper and VAULT_TOKEN",
            String::new(),
            vec![with_helper(), variable()],
        ),
        ("AppRole and the argument", approle + &argument, vec![]),
        (
            "userpass and VAULT_TOKEN",
            userpass,
            vec![("TERRAFORM_VAULT_PASSWORD", password), variable()],
        ),
        (
            "an agent's token file and VAULT_TOKEN",
            token_file,
            vec![variable()],
        ),
    ]
}
