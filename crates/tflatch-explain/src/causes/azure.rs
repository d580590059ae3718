//! The azurerm, azuread and azapi providers and the azurerm backend.

use super::Rank::{Code, Heading, Status};
use super::{Cause, METADATA_SERVER, sign};

const KEY_VAULT: &str = r"key vault | \.vault\.azure\.";

const ROLES: &str = "az role assignment list --all --assignee {who} --output table";

pub(super) const CAUSES: &[Cause] = &[
    Cause {
        id: "azure-oidc-rejected",
        summary: "Entra ID would not exchange the pipeline's OIDC token.",
        example: "Error: AADSTS700213: No matching federated identity record found for presented assertion subject 'repo:acme/infra:pull_request'.",
        signs: &[sign(
            Code,
            r"aadsts (70021[0-9]? | 700024 | 70025 | 70022[2-9] | 70023[0-9] | 7002138 | 7002381) ([^0-9]|$)
            | no matching federated identity record | client assertion is not within its valid time range",
        )],
        follows: &[],
        candidates: &[
            (
                "No federated credential has this subject. Branch, environment, pull request and letter case all count.",
                "az ad app federated-credential list --id \"$ARM_CLIENT_ID\"",
            ),
            (
                "A fixed `ARM_OIDC_TOKEN` expired during the run, or inside a saved plan.",
                "tflatch whoami",
            ),
        ],
        fix: "Add a federated credential for exactly that subject. Give the provider the request URL and token, so that it can ask for fresh assertions.",
    },
    Cause {
        id: "azure-credential-rejected",
        summary: "Azure did not accept the credential.",
        example: "Error: AADSTS7000215: Invalid client secret provided.",
        signs: &[
            sign(
                Code,
                r"aadsts [0-9]{5} | (invalid | expired)authenticationtoken | server failed to authenticate the request
                | akv10032 | invalidauthenticationinfo",
            ),
            sign(
                Heading,
                r"adal: refresh request failed\. status code = '40[01]' | clientcredentialstoken: received http status 40[01]",
            )
            .unless(&[METADATA_SERVER]),
            sign(Status, "failed to refresh the token for request to")
                .unless(&[METADATA_SERVER])
                .doubt("The provider got no token from Entra ID, and does not show its answer. It says the same when it cannot reach Entra ID."),
        ],
        follows: &["vault-"],
        candidates: &[
            (
                "The client secret has expired, or its id was used in place of its value.",
                "az ad app credential list --id \"$ARM_CLIENT_ID\"",
            ),
            (
                "The CLI's login was revoked, or needs a second factor.",
                "az account get-access-token --output none",
            ),
            (
                "The tenant or client id is wrong, or a leftover secret wins over OIDC.",
                "tflatch whoami",
            ),
        ],
        fix: "Issue a new secret, correct the ids, or run `az login` again. The AADSTS code says which.",
    },
    Cause {
        id: "azure-storage-key-auth-disabled",
        summary: "The storage account refuses shared keys, and the client used one.",
        example: "Error: unexpected status 403 with KeyBasedAuthenticationNotPermitted: Key based authentication is not permitted on this storage account.",
        signs: &[sign(Code, "key based authentication (is)? not permitted")],
        follows: &[],
        candidates: &[
            (
                "`shared_access_key_enabled` is false, perhaps by a module's default, and the provider still uses keys.",
                "tflatch check",
            ),
            (
                "An Azure policy turned keys off.",
                "az storage account show --name {storage} --query allowSharedKeyAccess",
            ),
        ],
        fix: "Set `storage_use_azuread = true` in the provider, or `use_azuread_auth = true` in the backend, and give the caller a data role.",
    },
    Cause {
        id: "azure-storage-rbac",
        summary: "The caller has no data role on the storage account.",
        example: "Error: unexpected status 403 with AuthorizationPermissionMismatch: This request is not authorized to perform this operation using this permission.",
        signs: &[sign(
            Code,
            "authorizationpermissionmismatch | this operation using this permission",
        )],
        follows: &[],
        candidates: &[
            (
                "The caller signs in with Entra ID and has no data role. Owner and Contributor include none.",
                ROLES,
            ),
            (
                "The role was assigned moments ago.",
                "az storage container list --account-name {storage} --auth-mode login",
            ),
        ],
        fix: "Assign the Data Contributor role for that service (blob, queue, table or file), and allow some minutes.",
    },
    Cause {
        id: "azure-storage-firewall",
        summary: "The storage account's firewall refused the caller's address.",
        example: "Error: unexpected status 403 with AuthorizationFailure: This request is not authorized to perform this operation.",
        signs: &[
            sign(
                Code,
                "this request is not authorized to perform this operation | request may be blocked by network rules",
            ),
            sign(Heading, "authorizationfailure")
                .with(&[r"azure | storage | \.core\.windows\.net | code=. authorizationfailure"])
                .unless(&["encoded authorization"]),
        ],
        follows: &[],
        candidates: &[
            (
                "The account's network rules deny the runner, often since the last apply. IP rules do not cover a runner in the account's own region.",
                "az storage account show --name {storage} --query networkRuleSet",
            ),
            (
                "Public access is off, and the runner does not resolve the private endpoint.",
                "nslookup {storage}.{service}.core.windows.net",
            ),
        ],
        fix: "Let the runner in for one run with `tflatch run --open auto`, or for good with `az storage account network-rule add`, or run inside the network. More roles do not help.",
    },
    Cause {
        id: "azure-keyvault-firewall",
        summary: "The key vault's firewall refused the caller's address.",
        example: r#"Error: Status=403 Code="Forbidden" Message="Client address is not authorized and caller is not a trusted service. Client address: 203.0.113.7" InnerError={"code":"ForbiddenByFirewall"}"#,
        signs: &[sign(
            Code,
            r"forbiddenby(firewall | connection) | client address .{0,50} is not authorized
            | public network access is disabled and request is not from | not an approved private link",
        )],
        follows: &[],
        candidates: &[
            (
                "The vault's network rules lack the runner's address, which may change from run to run.",
                "az keyvault network-rule list --name {vault}",
            ),
            (
                "Public access is off.",
                "az keyvault show --name {vault} --query properties.publicNetworkAccess",
            ),
        ],
        fix: "Let the runner in for one run with `tflatch run --open auto`, or for good with `az keyvault network-rule add --name {vault} --ip-address {from}`, or use a private endpoint. The refresh fails before a corrected rule can be applied.",
    },
    Cause {
        id: "azure-keyvault-denied",
        summary: "The caller has no role or access policy on the key vault.",
        example: r#"Error: Status=403 Code="Forbidden" Message="Caller is not authorized to perform action on resource." InnerError={"code":"ForbiddenByRbac"}"#,
        signs: &[
            sign(
                Code,
                r"forbiddenby(rbac | policy) | caller is not authorized to perform action on resource
                | does not have (secrets | keys | certificates | storage) [a-z]+ permission",
            ),
            sign(Status, r#"access denied | code="forbidden""#).with(&[KEY_VAULT, "403"]),
            sign(Status, r#"innererror=\{"code":"accessdenied""#),
        ],
        follows: &[],
        candidates: &[
            (
                "The caller has no data role or access policy, or one made in this apply is not yet in effect.",
                ROLES,
            ),
            (
                "The grant is for another object id, or for the permission model that the vault does not use.",
                "az keyvault show --name {vault} --query 'properties.[enableRbacAuthorization,accessPolicies]'",
            ),
        ],
        fix: "Grant the role or policy, make the secrets depend on it, and allow some minutes.",
    },
    Cause {
        id: "azure-rbac-denied",
        summary: "Azure knows the caller, who has no role with that action at that scope.",
        example: r#"Error: Code="AuthorizationFailed" Message="The client 'ci' does not have authorization to perform action 'Microsoft.Authorization/roleAssignments/write' over scope '/subscriptions/prod'""#,
        signs: &[
            sign(
                Code,
                r"does not have authorization to perform action | linkedauthorizationfailed
                | authorization_requestdenied | insufficient privileges to complete the
                | does not have the necessary permissions to register resource providers",
            ),
            sign(
                Heading,
                r#"(code[=:]"? | error: | with) authorizationfailed"#,
            )
            .with(&["azure | microsoft | subscription | status(code)?=403"]),
        ],
        follows: &[],
        candidates: &[
            (
                "No role of the caller has the action. Contributor cannot assign roles, and Reader cannot list keys.",
                ROLES,
            ),
            (
                "The subscription or the identity is not the intended one.",
                "tflatch whoami --live",
            ),
            (
                "A Microsoft Graph permission is missing, or lacks consent.",
                "az ad app permission list --id \"$ARM_CLIENT_ID\"",
            ),
        ],
        fix: "Assign a role with that action at that scope, or consent to the Graph permission.",
    },
    Cause {
        id: "azure-no-credentials",
        summary: "No source had any Azure credentials.",
        example: "Error: unable to build authorizer for Resource Manager API: could not configure AzureCli Authorizer: Please run 'az login' to setup account.",
        signs: &[sign(
            Heading,
            r#"(run | using | with) ['"`]? az login | could not configure (azurecli | msi) authorizer
            | azure cli authorization profile was not found | no (supported authentication methods | authorizer could be configured)
            | authenticating using the azure cli is only supported as a user | launching azure cli
            | no valid \(unexpired\) azure cli auth tokens | azure cli not found
            | (defaultazure | chainedtoken)credential: failed to acquire a token
            | managedidentityauthorizer: failed to request token
            | (waiting for | running | json result from | client id from | authorization token from) (the)? azure cli
            | must be configured when authenticating (as | with) | no access token was found for the tenant"#,
        )],
        follows: &["azure-credential-rejected", "azure-oidc-rejected", "vault-"],
        candidates: &[
            (
                "The `ARM_` variables are incomplete, so the provider fell back to the Azure CLI.",
                "tflatch whoami",
            ),
            ("The runner has no CLI, or no login.", "az account show"),
            (
                "An old Terraform cannot read a newer CLI's token cache.",
                "{terraform} version",
            ),
        ],
        fix: "In CI, set `ARM_CLIENT_ID`, `ARM_TENANT_ID` and either a secret or `ARM_USE_OIDC`. On your own machine, run `az login`.",
    },
];
