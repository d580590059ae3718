//! Registries, module sources and remote backends.

use super::Rank::{Code, Heading, Status};
use super::{Cause, sign};
use crate::upload::{self, if_denied, publish, repeat_it};

const REGISTRY: &str = r"module registry | provider registry | discovery document | download (module | chart)
    | (install | query available | resolve) provider | (retrieve | list of) available versions | error downloading
    | terraform registry | oci:// | oci registry | index\.yaml | chart | /v1/(api/)?(modules|providers)/ | /v2/.{1,200}/(manifests|tags|blobs)/";

const REFUSED: &str = r#"40(1 unauthori[sz]ed | 3 forbidden) | (code | status | error | returned | document | versions)"?[:=]? 40[13]
    | http/[0-9.]+"? 40[13] | unauthorized: | denied: | authentication required
    | no basic auth credentials | basic credential not found "#;

pub(crate) const SHOW_REPLY: &str = "curl --fail-with-body {url} ARGUMENTS";

pub(super) const CAUSES: &[Cause] = &[
    Cause {
        id: "git-module-auth",
        summary: "Git could not authenticate to fetch a module.",
        example: "Error: Failed to download module: /usr/bin/git exited with 128: git@github.com: Permission denied (publickey).",
        signs: &[
            sign(Code, r"permission denied \(publickey | host key verification failed | permission denied, please try again")
                .with(&["git | cloning into | remote repository | download"]),
            sign(Code, r"could not read (username | password) for | fatal: authentication failed | http basic: access denied
                | support for password authentication was removed | write access to repository not granted
                | unable to access '[^']*': the requested url returned error: 40[13]"),
            sign(Code, r"remote: invalid username or (password | token) | has enabled or enforced saml sso | permission to [^:]+\.git denied to"),
            sign(Heading, "repository not found | don't have permission to view it | tf401019")
                .with(&["exited with 128 | cloning into"])
                .doubt("Git hosts give the same answer for a private repository and for one that does not exist."),
            sign(Status, "could not read from remote repository")
                .with(&["exited with 128 | cloning into"])
                .unless(&["does not appear to be a git repository"])
                .doubt("Git ends with these words whenever SSH fails, for a lost connection too."),
        ],
        follows: &[],
        candidates: &[
            ("The source uses SSH and the runner has no key. Even a public repository needs one.", "ssh-add -l"),
            ("The host's key is not in `known_hosts`.", "ssh-keygen -F {host}"),
            ("The CI job's token is limited to its own repository.", "git ls-remote {repository}"),
        ],
        fix: "Fetch over HTTPS with a token that may read the repository, or add a deploy key and the host's verified key.",
    },
    Cause {
        id: "registry-upload-conflict",
        summary: "The registry answered an upload with 409. Terralist does so for any failure, and gives the reason only in the reply's body.",
        example: "> POST /v1/api/modules/network/aws/1.2.0/upload HTTP/2\n< HTTP/2 409",
        signs: &[sign(Code, r#"(code | status | error)"?[:=]"? 409 | http/[0-9.]+"? 409 | 409 conflict | \|409\| | /upload(-files)?"? 409"#)
            .with(&[r#"(modules?|providers?)/.{1,200}/upload | "errors":\["(version .{1,80} already exists | version should respect | download failure:)"#])
            // The curl line that failed has a URL and no upload in it.
            .unless(&[r"curl-([^u] | u[^p])*https?://([^u] | u[^p])*curl:\(22\)"])],
        follows: &[],
        candidates: &[
            (upload::TAKEN, SHOW_REPLY),
            (upload::LOOSE, SHOW_REPLY),
            (upload::NO_ROLE, SHOW_REPLY),
            (upload::S3_SCHEME, SHOW_REPLY),
        ],
        fix: concat!(
            "Repeat ", repeat_it!(), "; ARGUMENTS stands for the rest of that line. Add `2>&1 | tflatch explain` to have the reply read.",
            if_denied!(),
            " Or send the files, so that nothing is fetched and any reason is printed (Terralist 0.7 or later): ", publish!(), ".",
        ),
    },
    Cause {
        id: "registry-unauthorized",
        summary: "A module, provider or chart registry refused the request.",
        example: r#"Error: Failed to retrieve available versions for module "network" from registry.example.com: error looking up module versions: 401 Unauthorized."#,
        signs: &[
            super::registry::KEY_REFUSED,
            sign(Code, "requires authentication credentials | rejected the given authentication credentials"),
            sign(Heading, REFUSED).with(&[REGISTRY]),
            sign(Status, "failed to authorize: failed to fetch (anonymous | oauth) token: unexpected status")
                .with(&[REGISTRY])
                .unless(&[": (40[04] | 429 | 50[0-4])"])
                .doubt("The registry gave no token, and the log does not show its status."),
            sign(Heading, "error receiving http data")
                .with(&["tfr://"])
                .doubt("Terragrunt does not show the status. It says the same for a module that does not exist."),
        ],
        follows: &[],
        candidates: &[
            ("There is no token for exactly this host. Terragrunt reads `TG_TF_REGISTRY_TOKEN`.", "tflatch whoami"),
            ("A saved login has expired. Even a public chart registry refuses a stale one.", "helm registry logout {registry}"),
            ("A public registry blocks this address or region, or the download link was refused.", "curl -sSI https://{registry}/.well-known/terraform.json"),
        ],
        fix: "Run `{terraform} login {registry}` or set its `TF_TOKEN_` variable, and clear stale logins. For a blocked public registry, use a mirror.",
    },
    Cause {
        id: "backend-unauthorized",
        summary: "The remote backend had no token, or refused the one it was sent.",
        example: "Error: Required token could not be found",
        signs: &[
            sign(Code, r"required token could not be found | remote state endpoint (requires | invalid) auth
                | insufficient rights to (generate | apply | create)"),
            sign(Heading, "(http error | unexpected http response code):? 40[13]").with(&["(sav | persist | upload | refresh | load)(e|ing)? state | state lock"]),
            sign(Heading, "unauthorized").with(&[r#"organization | backend "(remote|http)" | remote backend | terraform (cloud | enterprise)
                | hcp terraform | app\.terraform\.io | (retriev(e|ing) | read(ing)? | existing) workspace | state lock | \ntfe"#])
                .unless(&[r"\n(kubernetes|helm|kubectl|aws|google|azure|github)", "lock info:"]),
        ],
        follows: &[],
        candidates: &[
            ("There is no token for the host, or a stale one wins. The http backend reads `TF_HTTP_USERNAME` and `TF_HTTP_PASSWORD`.", "tflatch whoami"),
            ("The token is an organisation's, which cannot run plans, or its owner's SAML session has lapsed.", "{terraform} login {registry}"),
        ],
        fix: "Run `{terraform} login {registry}`, or set a user's or a team's token.",
    },
];
