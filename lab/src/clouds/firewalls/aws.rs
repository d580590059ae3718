//! An EKS cluster's public endpoint, and a security group's rules.

use std::fmt::Write;
use std::time::UNIX_EPOCH;

use serde_json::{Value, json};

use super::state::each;
use super::{Firewall, FirewallKind, FirewallRule, FirewallState};
use crate::{Aws, Request, Response};

pub(super) fn answer(
    request: &Request,
    firewall: &Firewall,
    state: &mut FirewallState,
    aws: &Aws,
) -> Response {
    match (firewall.kind, aws.signer(request)) {
        (FirewallKind::Eks, None) => eks_refusal(403),
        (FirewallKind::Eks, Some(_)) => eks(request, firewall, state, aws),
        (_, None) => ec2_refusal(403),
        (_, Some(_)) => ec2(request, firewall, state),
    }
}

fn eks(request: &Request, firewall: &Firewall, state: &mut FirewallState, aws: &Aws) -> Response {
    match (request.method.as_str(), &request.segments()[..]) {
        ("GET", ["clusters", _, "updates"]) => updates(request, firewall, state),
        ("GET", ["clusters", _, "updates", id]) => update(state, id),
        ("GET", ["clusters", name]) => {
            let arn = format!(
                "arn:aws:eks:{}:{}:cluster/{name}",
                Aws::REGION,
                Aws::ACCOUNT
            );
            let plain = json!({ "cluster": { "name": name, "arn": arn, "endpoint": format!("https://0A1B.gr7.{}.eks.amazonaws.com", Aws::REGION) } });
            let mut body = if state.is_in_moto {
                aws.answer(request).value()
            } else {
                plain
            };
            body["cluster"]["status"] = if state.is_busy() && !state.hides_updates {
                "UPDATING"
            } else {
                "ACTIVE"
            }
            .into();
            let network = &mut body["cluster"]["resourcesVpcConfig"];
            network["publicAccessCidrs"] = if state.rules.is_empty() {
                json!(["0.0.0.0/0"])
            } else {
                state.ranges().into()
            };
            network["clusterSecurityGroupId"] = super::tags::group_id(firewall).into();
            network["endpointPublicAccess"] = (!state.is_private).into();
            network["endpointPrivateAccess"] = state.is_private.into();
            Response::json(200, &body)
        }
        ("POST", ["clusters", _, "update-config"]) => {
            let network = &request.json()["resourcesVpcConfig"];
            let rules: Vec<_> = each(&network["publicAccessCidrs"])
                .map(|range| FirewallRule::new(range, &Value::Null))
                .collect();
            if state.is_busy() {
                return eks_refusal(409);
            } else if !rules
                .iter()
                .all(|rule| rule.is_public() && rule.range.contains('/'))
            {
                return eks_error(
                    400,
                    "InvalidParameterException",
                    "The following CIDRs are not allowed in publicAccessCidrs",
                );
            } else if rules == state.rules {
                return eks_error(
                    400,
                    "InvalidParameterException",
                    "Cluster is already at the desired configuration",
                );
            }
            state.expect_kept(network, &["endpointPublicAccess", "endpointPrivateAccess"]);
            state.expect_not_emptied(&rules);
            let id = state.start(&firewall.name, rules);
            update(state, &id)
        }
        _ => aws.answer(request),
    }
}

/// Newest first, three to a page.
fn updates(request: &Request, firewall: &Firewall, state: &FirewallState) -> Response {
    let token = request.parameter("nextToken");
    let first: usize = token
        .and_then(|token| token.strip_prefix("at/")?.parse().ok())
        .unwrap_or(0);
    let history = state.history.iter().rev().skip(first).take(3);
    let ids = history.map(|(version, ..)| format!("{}--{version}", firewall.name));
    let mut page = json!({ "updateIds": ids.collect::<Value>() });
    if state.history.len() > first + 3 {
        page["nextToken"] = format!("at/{}", first + 3).into();
    }
    Response::json(200, &page)
}

fn update(state: &FirewallState, id: &str) -> Response {
    let is_it = |(version, ..): &&(usize, _, _)| id.ends_with(&format!("--{version}"));
    let Some((_, began, ranges)) = state.history.iter().find(is_it) else {
        return eks_error(404, "ResourceNotFoundException", "No update found");
    };
    let (status, errors) = state.state_of(
        id,
        [
            ("InProgress", json!([])),
            ("Failed", json!([{ "errorMessage": "Reconcile failed." }])),
            ("Successful", json!([])),
        ],
    );
    let update = json!({
        "id": id, "status": status, "type": "EndpointAccessUpdate", "errors": errors,
        "createdAt": began.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64(),
        "params": [
            { "type": "EndpointPublicAccess", "value": (!state.is_private).to_string() },
            { "type": "PublicAccessCidrs", "value": json!(ranges).to_string() },
        ],
    });
    Response::json(200, &json!({ "update": update }))
}

pub(super) fn eks_refusal(status: u16) -> Response {
    match status {
        401 => eks_error(
            403,
            "ExpiredTokenException",
            "The security token included in the request is expired",
        ),
        403 => eks_error(
            403,
            "AccessDeniedException",
            "User is not authorized to perform this action",
        ),
        409 => eks_error(
            409,
            "ResourceInUseException",
            "Cannot update because cluster currently has an update in progress",
        ),
        429 => eks_error(429, "ThrottlingException", "Rate exceeded"),
        503 => eks_error(503, "ServiceUnavailableException", "Try again later"),
        _ => eks_error(status, "ServerException", "Internal failure"),
    }
}

fn eks_error(status: u16, code: &str, message: &str) -> Response {
    Response::json(status, &json!({ "message": message })).with_header("X-Amzn-ErrorType", code)
}

fn ec2(request: &Request, firewall: &Firewall, state: &mut FirewallState) -> Response {
    let given = |name| request.parameter(name).unwrap_or_default();
    let position = |name| {
        state
            .rules
            .iter()
            .position(|rule| rule_id(rule) == given(name))
    };
    let mut rules = state.rules.clone();
    let action = given("Action");
    match action.as_str() {
        "DescribeSecurityGroupRules" => {
            return describe(firewall, &rules, given("NextToken").parse().unwrap_or(0));
        }
        "AuthorizeSecurityGroupIngress" => {
            let rule = FirewallRule {
                range: given("IpPermissions.1.IpRanges.1.CidrIp"),
                label: given("IpPermissions.1.IpRanges.1.Description"),
                expiry: None,
            };
            let is_allowed =
                |c: char| c.is_ascii_alphanumeric() || " ._-:/()#,@[]+=&;{}!$*".contains(c);
            if rules.iter().any(|other| other.range == rule.range) {
                return ec2_error(
                    400,
                    "InvalidPermission.Duplicate",
                    "the specified rule already exists",
                );
            } else if !rule.range.contains('/')
                || rule.label.len() > 255
                || !rule.label.chars().all(is_allowed)
            {
                return ec2_error(
                    400,
                    "InvalidParameterValue",
                    "Invalid CIDR block or rule description",
                );
            } else if [
                given("IpPermissions.1.FromPort"),
                given("IpPermissions.1.ToPort"),
            ] != ["5432"; 2]
            {
                state.harm.push("a write opened another port".into());
            }
            rules.push(rule);
        }
        "RevokeSecurityGroupIngress" => match position("SecurityGroupRuleId.1") {
            Some(index) => drop(rules.remove(index)),
            None => {
                return ec2_error(
                    400,
                    "InvalidSecurityGroupRuleId.NotFound",
                    "The security group rule ID does not exist",
                );
            }
        },
        "UpdateSecurityGroupRuleDescriptionsIngress" => {
            match position("SecurityGroupRuleDescription.1.SecurityGroupRuleId") {
                Some(index) => {
                    rules[index].label = given("SecurityGroupRuleDescription.1.Description");
                }
                None => {
                    return ec2_error(
                        400,
                        "InvalidSecurityGroupRuleId.NotFound",
                        "The security group rule ID does not exist",
                    );
                }
            }
        }
        _ => {
            return ec2_error(
                400,
                "InvalidAction",
                "The action is not valid for this web service.",
            );
        }
    }
    state.replace(rules);
    Response::of(
        200,
        "text/xml",
        format!("<{action}Response><return>true</return></{action}Response>"),
    )
}

/// Two rules to a page, each page with an outbound rule and one for another port that admit all.
fn describe(firewall: &Firewall, rules: &[FirewallRule], first: usize) -> Response {
    let item = |id: &str, range: &str, label: &str, port: u16, is_egress: bool| {
        format!(
            "<item><securityGroupRuleId>{id}</securityGroupRuleId><groupId>sg-{}</groupId><groupOwnerId>{}</groupOwnerId>\
             <isEgress>{is_egress}</isEgress><ipProtocol>tcp</ipProtocol><fromPort>{port}</fromPort><toPort>{port}</toPort>\
             <cidrIpv4>{range}</cidrIpv4><description>{label}</description></item>",
            firewall.name,
            Aws::ACCOUNT
        )
    };
    let mut xml = String::from(
        r#"<DescribeSecurityGroupRulesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"><securityGroupRuleSet>"#,
    );
    xml.extend([
        item("sgr-out", "0.0.0.0/0", "", 5432, true),
        item("sgr-web", "0.0.0.0/0", "", 443, false),
    ]);
    xml.extend(
        rules
            .iter()
            .skip(first)
            .take(2)
            .map(|rule| item(&rule_id(rule), &rule.range, &rule.label, 5432, false)),
    );
    xml.push_str("</securityGroupRuleSet>");
    if rules.len() > first + 2 {
        let _ = write!(xml, "<nextToken>{}</nextToken>", first + 2);
    }
    Response::of(
        200,
        "text/xml",
        xml + "</DescribeSecurityGroupRulesResponse>",
    )
}

fn rule_id(rule: &FirewallRule) -> String {
    format!("sgr-{}", rule.range.replace(['.', '/'], "a"))
}

pub(super) fn ec2_refusal(status: u16) -> Response {
    match status {
        401 => ec2_error(400, "RequestExpired", "Request has expired."),
        403 => ec2_error(
            403,
            "UnauthorizedOperation",
            "You are not authorized to perform this operation.",
        ),
        409 | 429 => ec2_error(503, "RequestLimitExceeded", "Request limit exceeded."),
        _ => ec2_error(status, "InternalError", "An internal error has occurred."),
    }
}

pub(super) fn ec2_error(status: u16, code: &str, message: &str) -> Response {
    Response::of(
        status,
        "text/xml",
        format!(
            "<Response><Errors><Error><Code>{code}</Code><Message>{message}</Message></Error></Errors></Response>"
        ),
    )
}
