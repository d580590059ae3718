//! What a management API's refusal means: try again, the resource is gone, or a person has to act.

use std::time::Duration;

use tflatch_auth::{Cause, Response};

use super::text;
use crate::Error;

/// Refusals with a status of 400 or so that only mean "not now", or "read again".
const TEMPORARY: [&str; 6] = [
    "ABORTED",
    "FAILED_PRECONDITION",
    "InvalidPermission.Duplicate",
    "InvalidPermission.NotFound",
    "InvalidSecurityGroupRuleId.NotFound",
    "ResourceInUseException",
];

const MISSING: [&str; 2] = ["InvalidGroup.NotFound", "InvalidGroupId.NotFound"];

/// Refusals that neither time nor a role overcomes, whatever their status, and the next step.
#[rustfmt::skip]
const LASTING: [(&str, &str); 4] = [
    ("ScopeLocked", "a management lock forbids the change; find it with `az lock list`, and have its owner lift it"),
    ("RequestDisallowedByPolicy", "an Azure Policy forbids the change; ask its owner for an exemption"),
    ("ReadOnlyDisabledSubscription", "enable the subscription"),
    ("MissingSubscriptionRegistration", "register the resource provider in the subscription"),
];

/// The error that a reply stands for, unless it is a success.
pub(super) fn error_in(reply: &Response) -> Option<Error> {
    let (refusal, status) = (reply.error()?, reply.status.as_u16());
    let has_any = |codes: &[&str]| codes.iter().any(|code| reply.has_code(code));
    let not_the_credential = |help| reply.refusal(Cause::Settings).with_help(help).into();
    // EKS refuses a write that changes nothing, which a lost reply leads to.
    let is_done = reply.body.contains("already at the desired configuration");
    let is_temporary =
        matches!(status, 408 | 409) || refusal.cause() == Cause::Unavailable || has_any(&TEMPORARY);
    // Neither a proxy's 404 nor another login's view of a subscription is a deleted resource.
    let is_resource = reply.json_or_null().is_object() && !reply.has_code("Subscription");

    Some(
        if let Some((_, help)) = LASTING.iter().find(|(code, _)| reply.has_code(code)) {
            not_the_credential(*help)
        } else if is_temporary || is_done {
            Error::Busy {
                why: refusal.to_string(),
                retry_after: retry_after(reply),
                was_refused: status < 500 && status != 408,
            }
        } else if (status == 404 && is_resource) || has_any(&MISSING) {
            Error::Gone(refusal.to_string())
        } else if let Some(help) = linked_permission(reply) {
            refusal.with_help(help).into()
        } else if status == 400 && reply.known_cause().is_none() {
            not_the_credential(
                "the API does not accept this request; check the IP address, and the resource's state and limits",
            )
        } else {
            refusal.into()
        },
    )
}

pub(super) fn retry_after(reply: &Response) -> Option<Duration> {
    let seconds = reply.header("retry-after")?.parse::<u32>().ok()?;
    Some(Duration::from_secs(seconds.into()))
}

/// Azure names the missing permission last, after the point at which a message is cut off.
fn linked_permission(reply: &Response) -> Option<String> {
    let error = &reply.json_or_null()["error"];
    let (_, rest) =
        text(&error["message"]).split_once("does not have permission to perform action")?;
    let (actions, scopes) = rest.split_once("linked scope(s)")?;
    let (action, scope) = (actions.split('\'').nth(1)?, scopes.split('\'').nth(1)?);
    Some(format!(
        "Azure also checks each resource that this one refers to, so grant this identity {action} on {scope}"
    ))
}
