//! IP addresses that the plan removes from an allow-list.

use tflatch_access::{Callers, Closed, Firewall};
use tflatch_config::Plan;
use tflatch_report::{Finding, Severity, list};

use crate::check::Check;
use crate::shared::planned::planned;

pub(super) fn check(check: &mut Check, plan: &Plan) {
    let (links, runner) = (&check.map.links, &check.context.runner);
    for (firewall, routes) in check.map.firewall_routes() {
        let Some(route) = routes
            .iter()
            .find(|route| !route.is_idle())
            .filter(|_| !runner.inside)
        else {
            continue;
        };
        let [before, after] = planned(check, plan, firewall);
        let removed = before
            .closed()
            .zip(after.closed())
            .map(|(before, after)| removed(before, after))
            .unwrap_or_default();
        let allows = |firewall: &Firewall| firewall.access(links, runner).is_allowed();
        // If the runner's IP address is not known, a list that looks it up is assumed to keep it.
        let is_safe = allows(&after)
            || if runner.is_known() {
                !allows(&before)
            } else {
                allows(firewall)
            };
        if removed.is_empty() || is_safe {
            continue;
        }
        let (severity, whose) = if runner.is_known() {
            (Severity::Error, "which blocks the runner")
        } else {
            (
                Severity::Note,
                "which locks Terraform out if the runner is in that range",
            )
        };

        let listed = firewall.closed().map(|closed| {
            closed
                .allowed
                .first()
                .map_or(&closed.place, |first| &first.place)
        });
        let message = format!(
            "this plan removes {} from the allow-list of {}, {whose}",
            list(&removed),
            firewall.resource
        );
        let finding = Finding::new(
            severity,
            message,
            listed.unwrap_or(&links.resource(&firewall.resource).place),
            "no longer lists it",
        )
        .label(
            &route.place,
            format!("{} connects through this firewall", route.client),
        )
        .note("the apply removes it first, and can then fail halfway")
        .help(if runner.is_known() {
            "add the IP address to the configuration"
        } else {
            "give the runner's IP address with --ip to be sure"
        });
        check.report(finding);
    }
}

/// The ranges that are allowed before and not after. Where the new list is not fully known, none.
fn removed(before: &Closed, after: &Closed) -> Vec<String> {
    let is_kept = |old: &Callers| {
        after.allowed.iter().any(|new| match (old, &new.callers) {
            (Callers::Addresses(old), Callers::Addresses(new)) => {
                new.contains(old.start()) && new.contains(old.end())
            }
            (_, new) => matches!(new, Callers::Undetermined(_)),
        })
    };
    let old = before.allowed.iter().map(|entry| &entry.callers);
    old.filter(|old| matches!(old, Callers::Addresses(_)) && !is_kept(old))
        .map(ToString::to_string)
        .collect()
}
