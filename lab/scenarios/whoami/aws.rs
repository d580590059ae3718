//! The aws provider, the S3 backend and the `aws` command.

use std::fmt::Write;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};
use tflatch_lab::{AccessKey, Aws, Exchange, Lab, Response, Runner};

use super::tally::{NOBODY, Routes, Tally, Variables, named, probed, share, terraform};

/// The blocks at the start of [`World::blocks`] whose outcome depends most on the environment.
const SENSITIVE: usize = 2;

/// Each aliased provider gets a region of its own, by which the server tells them apart.
fn region(position: usize) -> String {
    format!("us-lab-{position}")
}

pub(super) fn provider(lab: &Lab) -> Tally {
    let (world, mut tally) = (World::new(lab), Tally::default());
    let turns = world.environments.len();
    for (turn, (environment, runner)) in world.runners(lab).enumerate() {
        let blocks = share(&world.blocks, SENSITIVE, (turn, turns), lab.is_full());
        let mut text = String::new();
        for (at, (_, block)) in blocks.iter().enumerate() {
            let (block, region) = (block.replace(" = {", " {"), region(at));
            let _ = writeln!(
                text,
                "provider \"aws\" {{\nalias = \"p{at}\"\nregion = \"{region}\"\nskip_region_validation = true\n{block}\n}}"
            );
            let _ = writeln!(
                text,
                "data \"aws_partition\" \"p{at}\" {{ provider = aws.p{at} }}"
            );
        }
        lab.write("main.tf", text);
        if turn == 0 {
            runner.init().passes();
        }
        lab.requests("*.amazonaws.com");
        terraform(&runner, &["plan", "-refresh=false"]);
        let requests = lab.requests("*.amazonaws.com");
        let routes = Routes::of(&runner);
        for (at, (name, _)) in blocks.iter().enumerate() {
            let is_its_check = |exchange: &&Exchange| {
                exchange.request.host.contains(&format!(".{}.", region(at)))
                    && exchange.request.parameter("Action").as_deref() == Some("GetCallerIdentity")
            };
            let seen = signer(lab, requests.iter().find(is_its_check));
            compare(
                &mut tally,
                &format!("{name} with {environment}"),
                &seen,
                routes.get(&format!("provider.aws.p{at}")),
            );
        }
    }
    tally
}

pub(super) fn backend(lab: &Lab) -> Tally {
    let (world, mut tally) = (World::new(lab), Tally::default());
    lab.aws()
        .call(&lab.aws().user("owner"), "s3", "PUT", "/state", "");
    let turns = world.environments.len();
    for (turn, (environment, runner)) in world.runners(lab).enumerate() {
        let blocks = share(&world.blocks, SENSITIVE, (turn, turns), lab.is_full());
        // The backend takes one role, and no chain.
        for (name, block) in blocks
            .into_iter()
            .filter(|(_, block)| block.matches("assume_role =").count() < 2)
        {
            let place = format!(
                "bucket = \"state\"\nkey = \"main\"\nregion = \"{}\"\nuse_path_style = true",
                Aws::REGION
            );
            lab.write(
                "main.tf",
                format!("terraform {{\nbackend \"s3\" {{\n{place}\n{block}\n}}\n}}\n"),
            );
            let _ = std::fs::remove_dir_all(lab.path(".terraform"));
            let routes = Routes::of(&runner);
            lab.requests("*.amazonaws.com");
            terraform(&runner, &["init"]);
            let requests = lab.requests("*.amazonaws.com");
            let seen = signer(
                lab,
                requests
                    .iter()
                    .find(|exchange| exchange.request.host.starts_with("s3.")),
            );
            compare(
                &mut tally,
                &format!("{name} with {environment}"),
                &seen,
                routes.get("backend.s3"),
            );
        }
    }
    tally
}

/// `aws eks get-token` has an order of its own, which `whoami` gives for the plugin.
pub(super) fn cli(lab: &Lab) -> Tally {
    let (world, mut tally) = (World::new(lab), Tally::default());
    let cluster = lab.cluster();
    lab.aws().open_cluster("prod");
    lab.write("ca.pem", cluster.ca_pem());
    let runners: Vec<_> = world.runners(lab).collect();
    let cases = [
        (0, None),
        (1, Some("empty")),
        (0, Some("keys-and-sso")),
        (2, None),
        (1, None),
        (3, None),
        (4, None),
        (0, Some("keys-and-process")),
        (0, Some("process-and-config-keys")),
    ];
    for (at, profile) in &cases[..if lab.is_full() { cases.len() } else { 4 }] {
        let (environment, runner) = &runners[*at];
        let mut arguments = vec![
            "eks",
            "get-token",
            "--cluster-name",
            "prod",
            "--region",
            Aws::REGION,
        ];
        arguments.extend(profile.iter().flat_map(|profile| ["--profile", profile]));
        let exec = format!(
            "api_version = \"client.authentication.k8s.io/v1beta1\"\ncommand = \"aws\"\nargs = {arguments:?}"
        );
        lab.write("main.tf", format!("provider \"kubernetes\" {{\nhost = \"{}\"\ncluster_ca_certificate = file(\"ca.pem\")\nexec {{\n{exec}\n}}\n}}\n", cluster.url()));
        // The probe runs the real command, and the real API server says whose token that was.
        let routes = Routes::of(runner);
        let route = routes.get("provider.kubernetes");
        tally.compare(
            &format!("--profile {profile:?} with {environment}"),
            holder(probed(route)),
            predicted(&route["plugin"]),
            None,
        );
    }
    tally
}

fn signer(lab: &Lab, exchange: Option<&Exchange>) -> String {
    exchange
        .and_then(|exchange| lab.aws().signer(&exchange.request))
        .unwrap_or(NOBODY.to_owned())
}

fn compare(tally: &mut Tally, case: &str, seen: &str, route: &Value) {
    tally.compare(
        case,
        holder(seen),
        predicted(route),
        Some(holder(probed(route))),
    );
}

/// A profile may hold two sources, so its name is not enough where `whoami` says that SSO wins.
fn predicted(route: &Value) -> &str {
    let sso_role = route["identity"]
        .as_str()
        .and_then(|identity| identity.strip_prefix("SSO role ")?.split(' ').next());
    sso_role.unwrap_or_else(|| holder(named(route)))
}

/// The user or role in an ARN, or the profile or source in an origin.
fn holder(name: &str) -> &str {
    name.split('/')
        .nth(1)
        .or_else(|| name.rsplit(' ').next())
        .unwrap_or(name)
}

fn role(name: &str) -> String {
    format!("arn:aws:iam::{}:role/{name}", Aws::ACCOUNT)
}

fn in_file(key: &AccessKey) -> String {
    format!(
        "aws_access_key_id = {}\naws_secret_access_key = {}",
        key.id, key.secret
    )
}

fn as_json(key: &AccessKey) -> Value {
    json!({
        "Version": 1, "Code": "Success", "AccessKeyId": key.id, "SecretAccessKey": key.secret,
        "SessionToken": key.session_token, "Token": key.session_token, "Expiration": "2099-01-01T00:00:00Z",
    })
}

struct World {
    environments: Vec<(&'static str, Variables)>,
    /// In the backend's syntax.
    blocks: Vec<(&'static str, String)>,
}

impl World {
    fn new(lab: &Lab) -> Self {
        let web_token = lab.write("web-token", lab.secret("web-"));
        write_profiles(lab, &web_token);
        serve_sources(lab);
        Self {
            environments: environments(lab, &web_token),
            blocks: blocks(lab, &web_token),
        }
    }

    fn runners<'a>(&'a self, lab: &'a Lab) -> impl Iterator<Item = (&'static str, Runner<'a>)> {
        let bare = lab.runner().without("AWS_EC2_METADATA_DISABLED");
        self.environments
            .iter()
            .map(move |(name, variables)| (*name, bare.envs(variables.clone())))
    }
}

fn environments(lab: &Lab, web_token: &str) -> Vec<(&'static str, Variables)> {
    let keys = |id, secret| {
        let key = lab.aws().user(id);
        vec![(id, key.id), (secret, key.secret)]
    };
    let one = |name, value: &str| vec![(name, value.to_owned())];
    let irsa = || {
        vec![
            ("AWS_WEB_IDENTITY_TOKEN_FILE", web_token.to_owned()),
            ("AWS_ROLE_ARN", role("irsa")),
        ]
    };
    let container = || {
        one(
            "AWS_CONTAINER_CREDENTIALS_FULL_URI",
            "https://agent.lab.test/credentials",
        )
    };
    let with_default = format!(
        "[default]\n{}\n{}",
        in_file(&lab.aws().user("default")),
        lab.read(lab.home().join(".aws/credentials"))
    );
    let default_profile = one(
        "AWS_SHARED_CREDENTIALS_FILE",
        &lab.write("with-default", with_default),
    );
    let usual = || keys("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY");
    vec![
        (
            "everything",
            [usual(), one("AWS_PROFILE", "keys"), irsa(), container()].concat(),
        ),
        (
            "web identity and a default profile",
            [irsa(), default_profile.clone()].concat(),
        ),
        (
            "web identity and a role in AWS_PROFILE",
            [irsa(), one("AWS_PROFILE", "role")].concat(),
        ),
        (
            "AWS_DEFAULT_PROFILE and a container",
            [one("AWS_DEFAULT_PROFILE", "process"), container()].concat(),
        ),
        (
            "the old key names and a default profile",
            [keys("AWS_ACCESS_KEY", "AWS_SECRET_KEY"), default_profile].concat(),
        ),
        (
            "keys and a missing AWS_PROFILE",
            [usual(), one("AWS_PROFILE", "missing")].concat(),
        ),
    ]
}

fn blocks(lab: &Lab, web_token: &str) -> Vec<(&'static str, String)> {
    let key = lab.aws().user("access_key");
    let keys = format!(
        "access_key = \"{}\"\nsecret_key = \"{}\"",
        key.id, key.secret
    );
    let assume = |name| format!("assume_role = {{\nrole_arn = \"{}\"\n}}", role(name));
    let web = format!(
        "assume_role_with_web_identity = {{\nrole_arn = \"{}\"\nweb_identity_token_file = \"{web_token}\"\n}}",
        role("web-block")
    );
    let other_file = lab.write(
        "other-credentials",
        format!("[other]\n{}", in_file(&lab.aws().user("other"))),
    );
    let profile = |name: &'static str| (name, format!("profile = \"{name}\""));
    vec![
        ("no arguments", String::new()),
        profile("empty"),
        ("keys", keys.clone()),
        ("a web identity block", web.clone()),
        ("keys and a web identity block", format!("{keys}\n{web}")),
        ("keys and a profile", format!("{keys}\nprofile = \"keys\"")),
        ("a role", assume("first")),
        profile("keys"),
        (
            "two roles",
            format!("{}\n{}", assume("first"), assume("second")),
        ),
        (
            "another credentials file",
            format!("profile = \"other\"\nshared_credentials_files = [\"{other_file}\"]"),
        ),
        (
            "no metadata",
            "profile = \"empty\"\nskip_metadata_api_check = true".to_owned(),
        ),
        profile("role"),
        profile("role-from-environment"),
        profile("role-of-itself"),
        profile("role-with-no-source"),
        profile("role-with-mfa"),
        profile("web"),
        profile("sso"),
        profile("keys-and-sso"),
        profile("process"),
        profile("keys-and-process"),
        profile("split"),
    ]
}

fn write_profiles(lab: &Lab, web_token: &str) {
    let keys = |name| in_file(&lab.aws().user(name));
    let process = |name| {
        format!(
            "credential_process = cat {}",
            lab.write(
                format!("{name}.json"),
                as_json(&lab.aws().role_session(name)).to_string()
            )
        )
    };
    let sso = |name| {
        format!(
            "sso_session = portal\nsso_account_id = {}\nsso_role_name = {name}",
            Aws::ACCOUNT
        )
    };
    let assume = |name, rest: &str| format!("role_arn = {}\n{rest}", role(name));
    let profiles = [
        ("empty", "output = json".to_owned()),
        ("role", assume("by-profile", "source_profile = keys")),
        (
            "role-from-environment",
            assume("from-environment", "credential_source = Environment"),
        ),
        (
            "role-of-itself",
            assume(
                "of-itself",
                &format!("source_profile = role-of-itself\n{}", keys("unassumed")),
            ),
        ),
        ("role-with-no-source", assume("with-no-source", "")),
        (
            "role-with-mfa",
            assume(
                "with-mfa",
                "source_profile = keys\nmfa_serial = arn:aws:iam::123456789012:mfa/phone",
            ),
        ),
        (
            "web",
            assume(
                "web-profile",
                &format!("web_identity_token_file = {web_token}"),
            ),
        ),
        ("sso", sso("sso")),
        ("keys-and-sso", sso("sso-half")),
        ("process", process("process")),
        ("keys-and-process", process("process-half")),
        (
            "process-and-config-keys",
            format!(
                "{}\n{}",
                process("process-and-config-keys"),
                keys("config-keys")
            ),
        ),
        ("split", keys("config-half")),
    ];
    let mut config = format!(
        "[sso-session portal]\nsso_region = {}\nsso_start_url = https://portal.lab.test/start\n",
        Aws::REGION
    );
    let mut credentials = String::new();
    for (name, body) in profiles {
        let _ = writeln!(config, "[profile {name}]\n{body}");
    }
    for name in ["keys", "keys-and-sso", "keys-and-process", "split"] {
        let _ = writeln!(credentials, "[{name}] ; a comment\n{}", keys(name));
    }
    lab.write(lab.home().join(".aws/config"), config);
    lab.write(lab.home().join(".aws/credentials"), credentials);

    let hash = digest(&SHA1_FOR_LEGACY_USE_ONLY, b"portal");
    let file = hash
        .as_ref()
        .iter()
        .fold(String::new(), |hex, byte| hex + &format!("{byte:02x}"));
    let session = json!({"accessToken": lab.secret("sso-"), "expiresAt": "2099-01-01T00:00:00Z"});
    lab.write(
        lab.home().join(format!(".aws/sso/cache/{file}.json")),
        session.to_string(),
    );
}

/// The container's agent, the instance and the SSO portal.
fn serve_sources(lab: &Lab) {
    let container = as_json(&lab.aws().role_session("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    lab.serve("agent.lab.test", move |_| Response::json(200, &container));
    let instance = as_json(&lab.aws().role_session("metadata"));
    lab.serve("metadata.lab.test", move |request| {
        match request.segments()[..] {
            [.., "token"] => Response::of(200, "text/plain", "session")
                .with_header("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60"),
            [.., "node"] => Response::json(200, &instance),
            _ if request.path.contains("security-credentials") => {
                Response::of(200, "text/plain", "node")
            }
            _ => Response::empty(404),
        }
    });
    let aws = std::sync::Arc::clone(lab.aws());
    lab.serve(&format!("portal.sso.{}.amazonaws.com", Aws::REGION), move |request| {
        let key = aws.role_session(&request.parameter("role_name").unwrap_or_default());
        let keys = json!({"accessKeyId": key.id, "secretAccessKey": key.secret, "sessionToken": key.session_token, "expiration": 4_070_908_800_000_u64});
        Response::json(200, &json!({"roleCredentials": keys}))
    });
}
