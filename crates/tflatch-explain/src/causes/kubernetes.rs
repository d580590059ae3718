//! The kubernetes, helm, kubectl and kustomization providers, in client-go's words.

use super::Rank::{Code, Heading, Status, Transport};
use super::{Cause, NO_CLOUD_CREDENTIAL, NO_CONNECTION, NO_RESOLVER, sign};

const CLUSTER_PROVIDER: &str = r"\n(kubernetes|helm|kubectl|kustomization|k8s|flux)";

/// Other servers have paths like a cluster's, and other providers talk to those.
const MAY_BE_CLUSTER: &str =
    r"\n(kubernetes|helm|kubectl|kustomization|k8s|flux|argocd|http|null|terraform|external|$)";

/// A path of the Kubernetes API, or the host of a managed cluster.
const CLUSTER: &str = r#"
      kubernetes cluster unreachable | connect(ion)? to the server
    | ://[^/"]+(/k8s/clusters/[^/]+)?/(api/v1/(namespaces|nodes|persistentvolumes|secrets|configmaps|pods|services)
                 | apis[/"?:] | api["?] | version["?:] | openapi/v[23])
    | \.eks\.amazonaws\.com | \.azmk8s\.io | \.gke\.goog | (: | port) 6443
"#;

const PLAN_FOR_DEFERRAL: &str =
    "{terraform} plan -refresh=false | grep 'will be read during apply'";

pub(super) const CAUSES: &[Cause] = &[
    Cause {
        id: "k8s-anonymous",
        summary: "The request reached the cluster with no credential.",
        example: r#"Error: secrets "db" is forbidden: User "system:anonymous" cannot get resource "secrets" in API group "" in the namespace "shop""#,
        signs: &[
            sign(Code, r"user .{0,8} system:anonymous"),
            sign(Status, r"failed to determine groupversionresource for manifest [^a-z]* unknown").doubt(
                "The provider prints only `unknown` for a 403 on API discovery, which every signed-in user may read.",
            ),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("Terraform put off reading the token, because the cluster or a `depends_on` target has a pending change.", PLAN_FOR_DEFERRAL),
            ("The provider block has a host and no credential, or its token or client certificate is empty.", "tflatch whoami"),
            ("A provider release returns an empty token, as google 4.65.0 did.", "git log -p -1 .terraform.lock.hcl"),
        ],
        fix: "Apply the cluster's change first with `-target`. Then authenticate with an `exec` block, which is never put off, or keep the cluster and its contents in separate states.",
    },
    Cause {
        id: "k8s-localhost-fallback",
        summary: "The provider had no cluster address, and tried localhost.",
        example: r#"Error: Get "http://localhost/api/v1/namespaces/shop": dial tcp 127.0.0.1:80: connect: connection refused"#,
        signs: &[
            sign(Transport, r"http://localhost(:80(80)?)?/(api|version|openapi)").with(&["dial tcp | refused", MAY_BE_CLUSTER]),
            // With a CA and no host, client-go makes it HTTPS, and some other server may answer.
            sign(Transport, r"https://localhost/(api|version|openapi)").with(&["dial tcp | refused | tls: | x509:", MAY_BE_CLUSTER]),
            sign(Transport, r"dial tcp (127\.0\.0\.1 | \[::1\] | localhost):80:").with(&[CLUSTER_PROVIDER]),
            sign(Transport, r"connection to the server localhost:8080 was refused"),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("`host` is unknown during the plan, because the cluster is changing or being replaced.", "{terraform} plan -refresh=false | grep -E 'read during apply|must be replaced'"),
            ("There is no provider block, or an aliased one is not passed to the module.", "tflatch map"),
            ("The provider is expected to read `KUBECONFIG` or `~/.kube/config`, which it has not done since 2.0.", "tflatch whoami"),
        ],
        fix: "Give the provider a host or a `config_path`. If the cluster is changing, find out why before you apply it first with `-target`.",
    },
    Cause {
        id: "k8s-no-config",
        summary: "The provider had no usable settings for any cluster.",
        example: "Error: Kubernetes cluster unreachable: invalid configuration: no configuration has been provided, try setting KUBERNETES_MASTER environment variable",
        signs: &[
            sign(Code, r"no configuration has been provided | try setting kubernetes_master | no client config
                | context was not found for specified context | cluster has no server defined
                | no server found for cluster | 'config_paths?' refers to an invalid path"),
            sign(Heading, "cannot load kubernetes client config | failed to construct rest client"),
            sign(Heading, r#"context "[^"]*" does not exist | (stat|open) [^:]* kube/?config[^:]*: no such file"#)
                .with(&["kube | helm"]),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("The cluster does not exist yet or is changing, so the provider's arguments are unknown during the plan.", "tflatch check"),
            ("This provider has no settings of its own: helm does not read the kubernetes block.", "tflatch map"),
            ("The kubeconfig's path or context is wrong.", "tflatch whoami"),
        ],
        fix: "Configure each provider separately, and create the cluster in an earlier apply. Setting `KUBERNETES_MASTER` does not help.",
    },
    Cause {
        id: "k8s-unauthorized",
        summary: "The cluster did not accept the credential it was sent.",
        example: "Error: Kubernetes cluster unreachable: the server has asked for the client to provide credentials",
        signs: &[
            sign(Code, "asked for the client to provide credentials | you must be logged in to the server | not accepted by the api server"),
            sign(Code, "remote error: tls: bad certificate").with(&[CLUSTER, MAY_BE_CLUSTER]),
            sign(Status, "unauthorized").with(&[CLUSTER_PROVIDER]),
            sign(Status, "(^|:) unauthorized")
                .with(&[r"kubernetes | kubectl | helm | config map | query with labels | rest client | api group resources", r"\n(null|terraform|$)"]),
            sign(Status, r"^unauthorized([^:_]|$) | : unauthorized \n")
                .with(&[r"\n$"])
                .unless(&["401 | unauthorized(operation|access|exception|client)"])
                .doubt("The error names no resource. Kubernetes words a 401 this way, but another provider might too."),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("A token read during the plan expired before it was used. An EKS token lasts 15 minutes and a GKE token an hour.", "tflatch check --verbose"),
            ("The cluster does not know this identity, often because `exec` lacks the role that the cloud provider assumes.", "tflatch whoami --live"),
            ("Another credential wins over the intended one: a leftover `token`, `KUBE_TOKEN`, or the pod's own token.", "tflatch whoami"),
            ("The token was revoked, or the cluster's credentials were rotated.", "tflatch whoami --live"),
        ],
        fix: "Authenticate with an `exec` block that uses the cloud provider's role, and give that role access to the cluster. Plan again rather than reuse an old plan.",
    },
    Cause {
        id: "k8s-pod-identity-used",
        summary: "The request was made as a Kubernetes service account, most often that of the pod Terraform runs in.",
        example: r#"Error: namespaces "shop" is forbidden: User "system:serviceaccount:ci:runner" cannot get resource "namespaces" in API group "" at the cluster scope"#,
        signs: &[
            sign(Code, r"user .{0,8} system:serviceaccount:").with(&["forbidden | cannot"]),
            sign(Code, r"open /var/run/secrets/kubernetes\.io/serviceaccount/token"),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("The provider's settings were empty or unknown, so it fell back to the cluster that runs the pod.", "tflatch whoami"),
            ("Provider 1.10 sends the pod's token whatever the block says.", "{terraform} version"),
            ("The account is the intended one, and lacks a role.", "kubectl auth can-i --list --as {who}"),
        ],
        fix: "Unset `KUBERNETES_SERVICE_HOST` for the run, and make the provider's host known during the plan. Grant a role only if this account is the one you meant to use.",
    },
    Cause {
        id: "k8s-rbac-denied",
        summary: "The cluster knows the caller, who has no role that allows the request.",
        example: r#"Error: deployments.apps is forbidden: User "deployer" cannot create resource "deployments" in API group "apps" in the namespace "shop""#,
        signs: &[
            sign(Code, r"forbidden: user .{0,300} cannot [a-z] | attempt to grant extra privileges | attempting to grant rbac permissions"),
            sign(Code, r#"user "[^"]*" cannot [a-z]+ (resource|path) ""#),
        ],
        follows: &[],
        candidates: &[
            ("No binding or access policy gives this identity the verb.", "kubectl auth can-i --list --as {who}"),
            ("The caller is not the intended one. `client` is GKE's legacy certificate, which has no rights, and CI may inject a kubeconfig.", "tflatch whoami"),
        ],
        fix: "Bind a role with the verb and resource that the error names. On GKE, drop the client certificate and use a token.",
    },
    Cause {
        id: "k8s-exec-api-version",
        summary: "The provider and its exec plugin disagree on the credential API's version.",
        example: r#"Error: exec plugin: invalid apiVersion "client.authentication.k8s.io/v1alpha1""#,
        signs: &[sign(Code, r#"exec plugin: invalid apiversion | exec plugin is configured to use api version
            | no kind "execcredential" is registered for version"#)],
        follows: &[],
        candidates: &[
            ("The block or the kubeconfig asks for `v1alpha1`, which clients dropped in Kubernetes 1.24, or has a typing mistake.", "grep -rn client.authentication . ~/.kube/config"),
            ("An old CLI answers in another version than it is asked for.", "aws --version"),
            ("The provider is too old for `v1`.", "{terraform} version"),
        ],
        fix: "Use `client.authentication.k8s.io/v1beta1`, which every version accepts. Upgrade the CLI and write the kubeconfig again.",
    },
    Cause {
        id: "k8s-exec-not-found",
        summary: "The command in the provider's `exec` block is not installed where Terraform runs.",
        example: r#"Error: Get "https://203.0.113.7/api/v1/namespaces/shop": getting credentials: exec: executable aws not found"#,
        signs: &[sign(Code, r#"exec: executable [^:"]{1,200} not found
            | getting credentials: exec: .{0,200} (file not found | no such file)
            | credential plugin that is not installed | auth-plugin, which is needed .{0,60} was not found"#)],
        follows: &[],
        candidates: &[
            ("The runner's image lacks the command. HCP Terraform's workers and Atlantis have no cloud CLI.", "command -v {command}"),
            ("The run's `PATH` is not your shell's.", "printenv PATH"),
        ],
        fix: "Install the command in the image that runs Terraform, or give its full path.",
    },
    Cause {
        id: "k8s-exec-failed",
        summary: "The command in the provider's `exec` block failed, and the provider hides what it printed.",
        example: r#"Error: Get "https://203.0.113.7/version": getting credentials: exec: executable aws failed with exit code 255"#,
        signs: &[
            sign(Code, r#"exec: executable [^"]{1,200} failed with exit code | getting credentials: exec: (exit status | fork/exec | signal)"#),
            sign(Heading, "getting credentials: (exec | decoding stdout)"),
        ],
        follows: NO_CLOUD_CREDENTIAL,
        candidates: &[
            ("The command has no credentials: it inherits none from the cloud provider's block.", "tflatch whoami"),
            ("Its profile, region or role is wrong.", "tflatch whoami --live"),
            ("It is too old for its arguments.", "{command} --version"),
        ],
        fix: "Run the command by hand with the block's `args` and `env` to see its error. Pass the profile, role and region there.",
    },
    Cause {
        id: "k8s-endpoint-unreachable",
        summary: "No connection could be made to the cluster's API server.",
        example: r#"Error: Get "https://203.0.113.7/api/v1/namespaces/shop": dial tcp 203.0.113.7:443: i/o timeout"#,
        signs: &[
            sign(Transport, NO_CONNECTION).with(&[CLUSTER, MAY_BE_CLUSTER]).unless(&[NO_RESOLVER]),
            sign(Transport, NO_CONNECTION).with(&[CLUSTER_PROVIDER]).unless(&[r"chart | index\.yaml | oci:// | repo", NO_RESOLVER]),
            sign(Transport, r"connection to the server .{1,200} was refused"),
            sign(Status, r"kubernetes cluster unreachable: .{0,400} (deadline exceeded | : eof | reset by peer)"),
            sign(Status, r"kubernetes cluster unreachable [^:]")
                .doubt("Old helm providers print these words alone for any failure, a refused credential too."),
        ],
        follows: &["proxy-refused"],
        candidates: &[
            ("The endpoint is private, and the runner is outside its network.", "getent hosts {host}"),
            ("The runner's address is not among the cluster's authorised ranges, or a security group drops it.", "tflatch whoami --live"),
            ("The cluster is stopped or gone.", "curl -k -m 10 https://{server}/livez"),
        ],
        fix: "Run inside the cluster's network or through `proxy_url`. To allow the runner's address, apply only the cluster with `-target`.",
    },
];
