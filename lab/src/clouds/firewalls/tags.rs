//! The tags on an EKS cluster's own security group. They are no part of its firewall.

use super::Firewall;
use super::aws::{ec2_error, ec2_refusal};
use crate::{Aws, Request, Response};

const MOST_TAGS: usize = 50;

pub(super) fn group_id(cluster: &Firewall) -> String {
    format!("sg-{}--cluster", cluster.name)
}

pub(super) fn answer(request: &Request, cluster: &Firewall, aws: &Aws) -> Response {
    let mut state = cluster.state();
    if aws.signer(request).is_none() || state.refuses_tags {
        return ec2_refusal(403);
    }
    let given = (1..).map_while(|n| {
        let part = |name| request.parameter(&format!("Tag.{n}.{name}"));
        Some((part("Key")?, part("Value")))
    });
    let action = request.parameter("Action").unwrap_or_default();
    let mut result = String::from("<return>true</return>");
    match action.as_str() {
        "CreateTags" => {
            let mut tags = state.tags.clone();
            tags.extend(given.map(|(key, value)| (key, value.unwrap_or_default())));
            let is_too_long =
                |(key, value): (&String, &String)| key.len() > 128 || value.len() > 256;
            if tags.iter().any(is_too_long) {
                return ec2_error(
                    400,
                    "InvalidParameterValue",
                    "Tag exceeds the maximum length",
                );
            } else if tags.len() > MOST_TAGS {
                return ec2_error(
                    400,
                    "TagLimitExceeded",
                    "The maximum number of Tags for a resource has been reached.",
                );
            }
            state.tags = tags;
        }
        "DeleteTags" => {
            for (key, value) in given {
                if value.is_none_or(|value| state.tags.get(&key) == Some(&value)) {
                    state.tags.remove(&key);
                }
            }
        }
        "DescribeTags" => {
            let id = group_id(cluster);
            let items = state.tags.iter().map(|(key, value)| {
                format!("<item><resourceId>{id}</resourceId><resourceType>security-group</resourceType><key>{key}</key><value>{value}</value></item>")
            });
            result = format!("<tagSet>{}</tagSet>", items.collect::<Vec<_>>().concat());
        }
        _ => {
            return ec2_error(
                400,
                "InvalidAction",
                "The action is not valid for this web service.",
            );
        }
    }
    let xml = format!(
        r#"<{action}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/"><requestId>1</requestId>{result}</{action}Response>"#
    );
    Response::of(200, "text/xml", xml)
}
