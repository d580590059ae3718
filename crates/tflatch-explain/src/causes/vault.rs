//! The vault provider, in the words of Vault's Go client.

use super::Rank::Code;
use super::{Cause, sign};

pub(super) const CAUSES: &[Cause] = &[
    Cause {
        id: "vault-no-token",
        summary: "The vault provider had no token to send.",
        example: "Error: no vault token set on Client",
        signs: &[sign(Code, "no vault token | missing client token")],
        follows: &[],
        candidates: &[
            (
                "The runner has no `VAULT_TOKEN`, token file or login block.",
                "tflatch whoami",
            ),
            (
                "The CLI gets its token from a helper that the provider does not run.",
                "grep token_helper ~/.vault",
            ),
        ],
        fix: "Run `vault login`, set `VAULT_TOKEN`, or add an `auth_login` block.",
    },
    Cause {
        id: "vault-permission-denied",
        summary: "Vault refused the token or the login.",
        example: "Error: Error making API request.\n\nURL: POST https://vault.example.com/v1/auth/token/create\nCode: 403. Errors:\n\n* permission denied",
        signs: &[
            sign(Code, r"code: 403\.? errors"),
            sign(Code, r"http/[0-9.]+ 403").with(&["vault api response"]),
            sign(Code, "permission denied").with(&["error making api request"]),
            sign(
                Code,
                r"/v1/auth/.{1,100}/login .{0,100} code: 40[01]\.? errors",
            ),
        ],
        follows: &[],
        candidates: &[
            (
                "The token's policy lacks the path. The provider needs `auth/token/create`, and KV version 2 puts `data/` in its paths.",
                "vault token capabilities {path}",
            ),
            (
                "The token has expired or was revoked.",
                "vault token lookup",
            ),
            ("The namespace is wrong.", "tflatch whoami"),
        ],
        fix: "Allow that path in the policy, set `skip_child_token = true`, or log in again.",
    },
];
