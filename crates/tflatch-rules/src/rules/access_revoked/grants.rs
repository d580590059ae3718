//! Grants to an identity that the plan takes away.

use tflatch_access::{AccessMap, Route};
use tflatch_catalog::services::{aws_eks, azure_key_vault};
use tflatch_config::plan::{Action, ResourceChange, Stored};
use tflatch_config::{HOLE, Plan, Value};
use tflatch_report::{Finding, Severity, list};

use super::identity::{IdentityKind, same_identity};
use crate::check::Check;
use crate::shared::describe;

/// A kind of resource that gives identities access to something.
struct Grant {
    kinds: &'static [&'static str],
    identity_kind: IdentityKind,
    /// The identities that an instance with these attributes grants to.
    holders: fn(&Value) -> Vec<String>,
    /// The attribute that says what it grants access to.
    scope: &'static str,
    /// Whether a route may rely on such a grant, given that attribute.
    serves: fn(&AccessMap, &Plan, &Route, &str) -> bool,
}

static GRANTS: &[Grant] = &[
    Grant {
        kinds: &["aws_eks_access_entry"],
        identity_kind: IdentityKind::Aws,
        holders: |grant| one(grant, "principal_arn"),
        scope: "cluster_name",
        serves: serves_cluster,
    },
    Grant {
        kinds: &["aws_eks_access_policy_association"],
        identity_kind: IdentityKind::Aws,
        holders: |grant| one(grant, "principal_arn"),
        scope: "cluster_name",
        serves: serves_cluster,
    },
    Grant {
        kinds: aws_eks::AUTH_MAP_RESOURCES,
        identity_kind: IdentityKind::Aws,
        holders: aws_auth,
        scope: "",
        serves: serves_cluster,
    },
    Grant {
        kinds: &["azurerm_key_vault_access_policy"],
        identity_kind: IdentityKind::Azure,
        holders: |grant| one(grant, "object_id"),
        scope: "key_vault_id",
        serves: serves_azure,
    },
    Grant {
        kinds: azure_key_vault::FIREWALL.resources,
        identity_kind: IdentityKind::Azure,
        holders: inline_policies,
        scope: "id",
        serves: serves_azure,
    },
    Grant {
        kinds: &["azurerm_role_assignment"],
        identity_kind: IdentityKind::Azure,
        holders: |grant| one(grant, "principal_id"),
        scope: "scope",
        serves: serves_azure,
    },
    Grant {
        kinds: &["vault_policy"],
        identity_kind: IdentityKind::Vault,
        holders: |grant| one(grant, "name"),
        scope: "",
        serves: |_, _, route, _| {
            route
                .provider()
                .is_some_and(|provider| &*provider.kind == "vault")
        },
    },
];

pub(super) fn check(check: &mut Check, plan: &Plan) {
    for grant in GRANTS {
        let changes: Vec<&ResourceChange> = plan
            .changes()
            .iter()
            .filter(|change| grant.kinds.contains(&change.kind.as_str()))
            .collect();
        let is_loss =
            |change: &&&ResourceChange| change.is_pending() && change.action() != Action::Create;
        if !changes.iter().any(|change| is_loss(&change)) {
            continue;
        }
        let remaining: Vec<Held> = changes
            .iter()
            .flat_map(|change| grant.held(&change.after()))
            .collect();
        for change in changes.iter().filter(is_loss) {
            let successors = grant.held(&change.after());
            let mut lost = grant.held(&change.before());
            // It may move to another address, or be made anew with a value that is not known yet.
            lost.retain(|old| {
                !remaining.iter().any(|new| new.replaces(old))
                    && !successors.iter().any(Held::is_unknown)
            });
            report(check, plan, grant, change, &lost);
        }
    }
}

/// One identity's access to one thing.
struct Held {
    scope: String,
    holder: String,
    is_read_only: bool,
}

impl Held {
    fn replaces(&self, old: &Self) -> bool {
        self.scope == old.scope
            && self.holder == old.holder
            && (old.is_read_only || !self.is_read_only)
    }

    fn is_unknown(&self) -> bool {
        self.scope.contains(HOLE) || self.holder.contains(HOLE)
    }
}

impl Grant {
    fn held(&self, values: &Value) -> Vec<Held> {
        let text = |name| one(values, name).pop().unwrap_or_default();
        let is_read_only = text("policy_arn").ends_with("ViewPolicy")
            || text("role_definition_name").ends_with("Reader");
        let held = |holder| Held {
            scope: text(self.scope),
            holder,
            is_read_only,
        };
        (self.holders)(values).into_iter().map(held).collect()
    }
}

fn report(check: &mut Check, plan: &Plan, grant: &Grant, change: &ResourceChange, lost: &[Held]) {
    let map = check.map;
    let Some(Held { scope, .. }) = lost.first() else {
        return;
    };
    let outlives_plan = |route: &&Route| {
        route.users.iter().any(|user| {
            plan.change(&user.to_string())
                .is_none_or(|change| change.action() != Action::Delete)
        })
    };
    let mut routes = map.routes.iter().filter(outlives_plan);
    let Some(route) = routes.find(|route| (grant.serves)(map, plan, route, scope)) else {
        return;
    };

    let ours = grant.identity_kind.identities(map, plan, route);
    let is_ours =
        |holder: &&String| ours.is_empty() || ours.iter().any(|ours| same_identity(ours, holder));
    let holders = list(lost.iter().map(|held| &held.holder).filter(is_ours));
    let (severity, relation) = match (grant.identity_kind, ours.is_empty()) {
        _ if holders.is_empty() => return,
        (IdentityKind::Vault, false) => (
            Severity::Error,
            format!("removes the policy {holders}, which this run's token has"),
        ),
        (IdentityKind::Vault, true) => (
            Severity::Note,
            format!("locks Terraform out if its token relies on the policy {holders}"),
        ),
        (_, false) => (
            Severity::Error,
            format!("revokes the access of {holders}, which this run authenticates as"),
        ),
        (_, true) => (
            Severity::Note,
            format!("locks Terraform out if it authenticates as {holders}"),
        ),
    };
    let needs = format!("{} relies on it", route.client);
    let finding = |place, label: &str| {
        Finding::new(
            severity,
            format!("{} {relation}", describe(change)),
            place,
            label,
        )
    };
    let finding = match map.root.resource_at(&change.address) {
        Some(resource) => finding(&resource.place, "removes the grant").label(&route.place, needs),
        None => finding(&route.place, &needs),
    };
    check
        .report(finding.help(
            "give the runner its new access in one apply, and remove the old in a later one",
        ));
}

fn one(values: &Value, attribute: &str) -> Vec<String> {
    Vec::from_iter(
        values
            .get(attribute)
            .filter(|holder| !holder.is_blank())
            .map(|holder| holder.pattern().into_owned()),
    )
}

fn inline_policies(vault: &Value) -> Vec<String> {
    let policies = vault
        .get("access_policy")
        .into_iter()
        .flat_map(|all| all.each());
    policies
        .flat_map(|policy| one(&policy, "object_id"))
        .collect()
}

/// The ARNs in the `aws-auth` config map. Its values are YAML, in which each is one word.
fn aws_auth(config_map: &Value) -> Vec<String> {
    let json = config_map.to_json();
    if json["metadata"][0]["name"] != aws_eks::AUTH_MAP {
        return Vec::new();
    }
    let text = json["data"].to_string().replace("\\n", " ");
    let words =
        text.split(|character: char| character.is_whitespace() || "\"'\\,{}".contains(character));
    words
        .filter(|word| word.starts_with("arn:") || word.starts_with(HOLE))
        .map(String::from)
        .collect()
}

fn serves_cluster(map: &AccessMap, _: &Plan, route: &Route, name: &str) -> bool {
    let source = route
        .cluster_source(map.evaluator)
        .and_then(|(_, origin, _)| map.evaluator.view(origin.instance()?).text("name"));
    route.kind.is_cluster() && (name.is_empty() || source.is_none_or(|source| source == name))
}

/// A grant on a resource, or on anything above it, serves the routes to that resource.
fn serves_azure(map: &AccessMap, plan: &Plan, route: &Route, scope: &str) -> bool {
    let protected = route
        .firewalls
        .iter()
        .map(|&id| map[id].resource.address().to_owned());
    let is_known = !IdentityKind::Azure.identities(map, plan, route).is_empty();
    let managed = route
        .users
        .iter()
        .map(ToString::to_string)
        .filter(|_| is_known);
    let id = |address: String| {
        let values = plan
            .stored(&address)
            .map(Stored::values)
            .or_else(|| Some(plan.change(&address)?.before()))?;
        Some(values.get("id")?.text()?.to_ascii_lowercase() + "/")
    };
    protected
        .chain(managed)
        .filter_map(id)
        .any(|id| id.starts_with(&(scope.to_ascii_lowercase() + "/")))
}
