//! The google provider and the GCS backend.

use std::fmt::Write;

use serde_json::{Value, json};
use tflatch_lab::{Exchange, Google, Lab, Response};

use super::tally::{NOBODY, Routes, Tally, Variables, named, probed, share, terraform};

pub(super) fn provider_and_backend(lab: &Lab) -> Tally {
    let (environments, blocks, mut tally) = (environments(lab), blocks(lab), Tally::default());
    for (turn, (environment, variables)) in environments.iter().enumerate() {
        let blocks = share(&blocks, 1, (turn, environments.len()), lab.is_full());
        let mut text = String::new();
        for (at, (_, block)) in blocks.iter().enumerate() {
            let _ = writeln!(
                text,
                "provider \"google\" {{\nalias = \"p{at}\"\nproject = \"{}\"\n{block}\n}}",
                Google::PROJECT
            );
            let _ = writeln!(
                text,
                "data \"google_service_account\" \"p{at}\" {{\nprovider = google.p{at}\naccount_id = \"asked-by-{at}\"\n}}"
            );
        }
        lab.write("provider/main.tf", text);
        let runner = lab.runner().envs(variables.clone());
        if turn == 0 {
            runner.dir("provider").init().passes();
        }
        let routes = Routes::of(&runner.dir("provider"));
        lab.requests("*.googleapis.com");
        terraform(&runner.dir("provider"), &["plan"]);
        let requests = lab.requests("*.googleapis.com");
        for (at, (name, block)) in blocks.iter().enumerate() {
            let request = requests
                .iter()
                .find(|exchange| exchange.request.path.contains(&format!("asked-by-{at}")));
            compare(
                &mut tally,
                lab,
                &format!("provider, {name} with {environment}"),
                request,
                routes.get(&format!("provider.google.p{at}")),
            );

            lab.write(
                "backend/main.tf",
                format!("terraform {{\nbackend \"gcs\" {{\nbucket = \"state\"\n{block}\n}}\n}}\n"),
            );
            let routes = Routes::of(&runner.dir("backend"));
            lab.requests("storage.googleapis.com");
            terraform(&runner.dir("backend"), &["init"]);
            compare(
                &mut tally,
                lab,
                &format!("backend, {name} with {environment}"),
                lab.requests("storage.googleapis.com").first(),
                routes.get("backend.gcs"),
            );
        }
    }
    tally
}

fn compare(tally: &mut Tally, lab: &Lab, case: &str, request: Option<&Exchange>, route: &Value) {
    let seen = request
        .and_then(|exchange| lab.google().caller(&exchange.request))
        .unwrap_or(NOBODY.to_owned());
    tally.compare(
        case,
        holder(&seen),
        holder(named(route)),
        Some(holder(probed(route))),
    );
}

/// The name in an e-mail address, or the last word of an origin.
fn holder(name: &str) -> &str {
    name.split('@')
        .next()
        .and_then(|name| name.rsplit(' ').next())
        .unwrap_or(name)
}

fn environments(lab: &Lab) -> Vec<(&'static str, Variables)> {
    let google = lab.google();
    let token = google.access_token(&Google::email("server"));
    lab.serve("metadata.lab.test", move |request| {
        let token = json!({"access_token": token, "token_type": "Bearer", "expires_in": 3600});
        let reply = if request.path.ends_with("/token") {
            Response::json(200, &token)
        } else {
            Response::empty(404)
        };
        reply.with_header("Metadata-Flavor", "Google")
    });
    lab.write(
        "signed-in/.config/gcloud/application_default_credentials.json",
        google.authorized_user("login@example.test"),
    );

    let token = || {
        (
            "GOOGLE_OAUTH_ACCESS_TOKEN",
            google.access_token(&Google::email("GOOGLE_OAUTH_ACCESS_TOKEN")),
        )
    };
    let inline = |name| (name, google.service_account_key(name));
    let file = |name| {
        (
            name,
            lab.write(format!("{name}.json"), google.service_account_key(name)),
        )
    };
    let signed_in = || ("HOME", lab.path("signed-in").display().to_string());
    let impersonation = |name| (name, Google::email(name));
    vec![
        (
            "a token and a key",
            vec![token(), inline("GOOGLE_CREDENTIALS")],
        ),
        (
            "keys of each kind",
            vec![
                file("GOOGLE_BACKEND_CREDENTIALS"),
                inline("GOOGLE_CREDENTIALS"),
                file("GOOGLE_APPLICATION_CREDENTIALS"),
            ],
        ),
        (
            "an old key name and default credentials",
            vec![
                file("GOOGLE_CLOUD_KEYFILE_JSON"),
                file("GOOGLE_APPLICATION_CREDENTIALS"),
                signed_in(),
            ],
        ),
        (
            "gcloud's login and the backend's impersonation",
            vec![
                signed_in(),
                impersonation("GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT"),
            ],
        ),
        (
            "gcloud's own token",
            vec![(
                "CLOUDSDK_AUTH_ACCESS_TOKEN",
                google.access_token("unread@example.test"),
            )],
        ),
    ]
}

fn blocks(lab: &Lab) -> Vec<(&'static str, String)> {
    let google = lab.google();
    let key = format!(
        "credentials = \"{}\"",
        lab.write(
            "credentials.json",
            google.service_account_key("credentials")
        )
    );
    vec![
        ("no arguments", String::new()),
        (
            "access_token",
            format!(
                "access_token = \"{}\"",
                google.access_token(&Google::email("access_token"))
            ),
        ),
        (
            "impersonation",
            format!(
                "{key}\nimpersonate_service_account = \"{}\"",
                Google::email("impersonated")
            ),
        ),
        (
            "a key as text",
            format!(
                "credentials = {:?}",
                google.service_account_key("credentials")
            ),
        ),
        (
            "impersonation alone",
            format!(
                "impersonate_service_account = \"{}\"",
                Google::email("impersonated")
            ),
        ),
        ("a key", key),
    ]
}
