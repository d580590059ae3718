//! A provider's argument was unknown during the plan, and the provider went on without it.

use tflatch_config::{Mode, Origin, Setting, Tool, Trigger, WaitsBecause, without_keys};
use tflatch_logs::Action;
use tflatch_report::list;

use super::{Case, placed, safe_fix};
use crate::address::local_part;
use crate::evidence::Change;
use crate::quote::code;
use crate::{Certainty, RootCause};

const FIX: &str =
    "`tflatch check` names the edit, which `--fix` may make only with `--unsafe-fixes`.";
const SEPARATE: &str = "Keep the cluster and what runs in it in separate root modules.";

/// Which argument was unknown, and what came of it.
#[derive(Clone, Copy)]
struct Loss {
    id: &'static str,
    effect: &'static str,
}

const CREDENTIAL: Loss = Loss {
    id: "deferred-credential",
    effect: "ran with no token",
};
const ENDPOINT: Loss = Loss {
    id: "deferred-endpoint",
    effect: "ran with no cluster address",
};

pub(super) fn credential(case: &Case) -> Option<RootCause> {
    let route = case.cluster_route().filter(|route| route.exec.is_none())?;
    best(case, CREDENTIAL, &route.credentials)
}

pub(super) fn endpoint(case: &Case) -> Option<RootCause> {
    best(case, ENDPOINT, case.cluster_route()?.endpoint.as_slice())
}

/// For a symptom that has commoner causes, a deferral counts only where it is shown.
pub(super) fn proven(case: &Case) -> Option<RootCause> {
    endpoint(case)
        .into_iter()
        .chain(credential(case))
        .find(|root| root.certainty == Certainty::Shown)
}

fn best(case: &Case, loss: Loss, settings: &[Setting]) -> Option<RootCause> {
    let changes = case.changes();
    let origins = settings.iter().flat_map(|setting| {
        setting
            .value
            .origins()
            .into_iter()
            .map(move |origin| (setting, origin))
    });
    let found = origins.filter_map(|(setting, origin)| {
        Some(explain(case, loss, setting, &origin, &changes)?.at(&setting.place))
    });
    found.min_by_key(|root| root.certainty)
}

fn explain(
    case: &Case,
    loss: Loss,
    setting: &Setting,
    origin: &Origin,
    changes: &[(String, Change)],
) -> Option<RootCause> {
    let map = case.map?;
    let source = &map.root[origin.instance()?.resource()];
    let lead = format!(
        "{} {}. Its provider reads {}",
        case.subject(),
        loss.effect,
        placed(source, &setting.place)
    );
    let own = change_of(changes, &source.to_string());
    if source.mode == Mode::Managed {
        let (address, change) =
            own.filter(|(_, change)| matches!(change.action, Action::Create | Action::Replace))?;
        let message = format!(
            "{lead}, which {} and so is unknown during the plan.",
            describe(change)
        );
        return Some(
            RootCause::shown("cluster-in-same-root", message, SEPARATE)
                .unblock(unblock(case, address, change)),
        );
    }
    let triggers = map.evaluator.triggers(origin, case.tool);
    let pending = triggers.iter().find_map(|trigger| {
        Some((
            trigger,
            change_of(changes, &trigger.wait.on.address(map.root))?,
        ))
    });
    let safe_fix = safe_fix::command(case);
    let fix = safe_fix.as_ref().map_or(FIX.into(), |command| {
        format!("Review and commit what {command} edits, here and in any root module below.")
    });
    let edit_or = |apply: String| match &safe_fix {
        Some(command) => format!(
            "{command}, then {}. That needs no apply. Or, with no edit: {apply}",
            case.command("plan")
        ),
        None => apply,
    };
    let program = if case.tool == Tool::OpenTofu {
        "OpenTofu"
    } else {
        "Terraform"
    };
    if let Some((trigger, (address, change))) = pending {
        let message = format!(
            "{lead}, which {program} put off because {} {}. {}",
            code(address),
            describe(change),
            link(case, trigger)?
        );
        let step = unblock(case, address, change);
        // No edit makes known what belongs to an object that is yet to be made.
        let step = if change.action == Action::Update {
            edit_or(step)
        } else {
            step
        };
        return Some(RootCause::shown(loss.id, message, fix).unblock(step));
    }
    if own.is_some_and(|(_, change)| change.action == Action::Defer) {
        let message = format!(
            "{lead}, which {program} put off until the apply, because something that it needs has a pending change."
        );
        let step = format!("{}.", case.apply_only(&source.to_string()));
        return Some(RootCause::shown(loss.id, message, fix).unblock(step));
    }
    let trigger = triggers.first().filter(|_| !case.knows_changes())?;
    let awaited = trigger.wait.on.address(map.root);
    let message = format!(
        "{lead}, which {program} puts off whenever {} has a pending change. {} The log does not show the plan; `--plan` would settle it.",
        code(&awaited),
        link(case, trigger)?,
    );
    Some(
        RootCause::likely(loss.id, message, fix)
            .unblock(edit_or(format!("{}.", case.apply_only(&awaited)))),
    )
}

/// Without the configuration, a plan that puts off a cluster's data source is still telling.
pub(super) fn unconfirmed(case: &Case) -> Option<RootCause> {
    const CLUSTERS: &[&str] = &[
        "aws_eks_cluster",
        "google_container_cluster",
        "azurerm_kubernetes_cluster",
    ];
    let (loss, sources): (_, &[&str]) = match case.cause {
        _ if case.route().is_some() => return None,
        "k8s-anonymous" => (
            CREDENTIAL,
            &["aws_eks_cluster_auth", "google_client_config"],
        ),
        _ => (ENDPOINT, CLUSTERS),
    };
    let changes = case.changes();
    let is_one_of = |address: &str, kinds: &[&str]| {
        local_part(address)
            .split('.')
            .any(|part| kinds.contains(&part))
    };
    let (read, _) = changes
        .iter()
        .find(|(address, change)| change.action == Action::Defer && is_one_of(address, sources))?;
    let cluster = changes
        .iter()
        .find(|(address, change)| change.action != Action::Defer && is_one_of(address, CLUSTERS));
    let reason =
        cluster.map(|(address, change)| format!(", and {} {}", code(address), describe(change)));
    let message = format!(
        "{} {}. The plan puts off {} until the apply{}. With `--dir`, tflatch can check that the provider reads it.",
        case.subject(),
        loss.effect,
        code(read),
        reason.unwrap_or_default(),
    );
    let root = RootCause::likely(loss.id, message, FIX);
    let step = |(address, change): &(String, Change)| match change.action {
        Action::Update => format!(
            "If `tflatch check --diff` shows an edit in the root module, make it with `--fix` and plan again, which needs no apply. If not: {}",
            unblock(case, address, change)
        ),
        _ => unblock(case, address, change),
    };
    Some(RootCause {
        unblock: cluster.map(step),
        ..root
    })
}

/// The change to a resource, or the first to anything in a module.
fn change_of<'a>(changes: &'a [(String, Change)], address: &str) -> Option<&'a (String, Change)> {
    changes.iter().find(
        |(other, change)| match without_keys(other).strip_prefix(address) {
            Some(rest) => {
                rest.is_empty() || rest.starts_with('.') && change.action != Action::Defer
            }
            None => false,
        },
    )
}

fn describe(change: &Change) -> String {
    // Providers mirror `tags` and `labels` into attributes that nobody writes.
    let written = change.attributes.iter().filter(|name| {
        !["tags_all", "effective_labels", "terraform_labels"].contains(&name.as_str())
    });
    match (change.action, list(written.map(code))) {
        (Action::Create, _) => "is yet to be created".into(),
        (Action::Replace, _) => "is being replaced".into(),
        (Action::Delete, _) => "is being destroyed".into(),
        (_, names) if names.is_empty() => "has a pending change".into(),
        (_, names) => format!("has a pending change to {names}"),
    }
}

/// The line that makes the read wait.
fn link(case: &Case, trigger: &Trigger) -> Option<String> {
    let root = case.map?.root;
    let read = &root[trigger.read];
    let how = match trigger.wait.because {
        WaitsBecause::Reference => "a direct reference",
        WaitsBecause::DependsOn => "its `depends_on`",
        WaitsBecause::ModuleDependsOn => "its module's `depends_on`",
        WaitsBecause::Condition => "its condition",
    };
    let who = if trigger.through.is_empty() {
        "It".into()
    } else {
        format!("It needs {}, which", code(read))
    };
    Some(format!(
        "{who} waits for that through {how} ({}).",
        code(&trigger.wait.span)
    ))
}

fn unblock(case: &Case, address: &str, change: &Change) -> String {
    match change.action {
        Action::Replace | Action::Delete => format!(
            "First find out why {} would be destroyed, and undo that if it is a mistake. If it is meant, run {}.",
            code(address),
            case.apply_only(address),
        ),
        _ => format!("{}.", case.apply_only(address)),
    }
}
