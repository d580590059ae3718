use serde_json::json;
use tflatch_identity::whoami::Known;
use tflatch_identity::{Block, Machine, Source, registry};

use crate::mock::{Mock, reply};
use crate::{each, machine, probe, whoami};

fn stored(machine: Machine) -> Machine {
    machine
        .with_file("/home/.terraformrc", "credentials_helper \"vault\" {}\ncredentials \"My-Host.test\" {\n  token = \"rc\"\n}\n")
        .with_file("/home/.terraform.d/credentials.tfrc.json", json!({"credentials": {"my-host.test": {"token": "login"}}}).to_string())
}

#[test]
fn a_variable_comes_before_the_files_and_the_helper() {
    let choice = registry::select(
        "my-host.test",
        &Block::default(),
        &stored(machine(&[("TF_TOKEN_my__host_test", "")])),
    )
    .choice;
    let order: Vec<_> = choice
        .winner
        .iter()
        .chain(&choice.shadowed)
        .map(|candidate| (candidate.source, candidate.origin.location.as_deref()))
        .collect();
    assert_eq!(
        order,
        [
            (Source::Environment, None),
            (
                Source::CliConfig,
                Some("/home/.terraform.d/credentials.tfrc.json")
            ),
            (Source::CliConfig, Some("/home/.terraformrc:2")),
            (Source::CredentialsHelper, Some("/home/.terraformrc:1")),
        ]
    );
}

#[test]
fn another_config_file_hides_the_login() {
    let choice = registry::select(
        "my-host.test",
        &Block::default(),
        &stored(machine(&[("TF_CLI_CONFIG_FILE", "/ci.tfrc")])),
    )
    .choice;
    assert_eq!((choice.winner, choice.ignored.len()), (None, 2));
}

#[test]
fn a_remote_run_is_not_this_machine() {
    let report = whoami(
        "terraform {\ncloud { hostname = \"my-host.test\" }\n}\nprovider \"aws\" {}",
        &stored(machine(&[])),
    );
    assert_eq!(each(&report["warnings"], "id"), ["remote-run"]);
    assert_eq!(report["routes"][0]["credential"]["source"], "cli-config");
}

#[test]
fn a_token_goes_to_its_own_host_alone() {
    let mock = Mock::new(|request| match request.url.as_str() {
        "my-host.test/.well-known/terraform.json" => reply(
            200,
            json!({"modules.v1": "/m/", "tfe.v2": "https://elsewhere.test/api/"}),
        ),
        "my-host.test/m/acme/vpc/aws/versions"
            if request.header("authorization") == "Bearer login" =>
        {
            reply(200, "{}")
        }
        _ => reply(401, ""),
    });
    let text = "terraform {\nbackend \"remote\" { hostname = \"my-host.test\" }\n}\n\
        module \"a\" { source = \"my-host.test/acme/vpc/aws//sub\" }\nmodule \"b\" { source = \"acme/vpc/aws\" }\nmodule \"c\" { source = \"git::https://git.test/a/b/c\" }";
    let routes = probe(text, Known::Nothing, &stored(mock.machine(&[])));
    assert_eq!(
        each(&routes, "client"),
        ["backend.remote", "registry.my-host.test"]
    );
    assert_eq!(
        [&routes[0]["live"]["outcome"], &routes[1]["live"]["outcome"]],
        ["skipped", "passed"]
    );
    assert!(
        mock.requests()
            .iter()
            .all(|request| request.url.starts_with("my-host.test/"))
    );
}
