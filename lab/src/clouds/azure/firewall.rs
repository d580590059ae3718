//! The network rules that storage accounts and key vaults share.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    PublicAccessOff,
    AddressNotListed,
}

/// Why a resource's data plane turns `caller` away. The runner is in no virtual network.
pub(super) fn refusal(resource: &Value, caller: IpAddr) -> Option<Refusal> {
    let properties = &resource["properties"];
    if properties["publicNetworkAccess"] == "Disabled" {
        return Some(Refusal::PublicAccessOff);
    }
    let rules = &properties["networkAcls"];
    let listed = ip_rules(resource).iter().any(|range| {
        range.parse() == Ok(caller)
            || range
                .parse::<IpNet>()
                .is_ok_and(|range| range.contains(&caller))
    });
    (rules["defaultAction"] == "Deny" && !listed).then_some(Refusal::AddressNotListed)
}

/// The ranges on a resource's list, sorted.
pub(super) fn ip_rules(resource: &Value) -> Vec<String> {
    let rules = resource["properties"]["networkAcls"]["ipRules"].as_array();
    let ranges = rules
        .into_iter()
        .flatten()
        .filter_map(|rule| rule["value"].as_str());
    let mut ranges: Vec<_> = ranges.map(str::to_owned).collect();
    ranges.sort();
    ranges
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn verdict(access: &str, action: &str, range: &str) -> Option<Refusal> {
        let rules = json!({ "defaultAction": action, "ipRules": [{ "value": range }] });
        let resource =
            json!({ "properties": { "publicNetworkAccess": access, "networkAcls": rules } });
        refusal(&resource, crate::RUNNER_ADDRESS.into())
    }

    #[test]
    fn deny_admits_only_listed_callers() {
        assert_eq!(verdict("Enabled", "Allow", "192.0.2.1"), None);
        assert_eq!(
            verdict("Enabled", "Deny", "192.0.2.1"),
            Some(Refusal::AddressNotListed)
        );
        assert_eq!(verdict("Enabled", "Deny", "198.51.100.7"), None);
        assert_eq!(verdict("Enabled", "Deny", "198.51.100.0/24"), None);
    }

    #[test]
    fn public_access_outranks_the_list() {
        assert_eq!(
            verdict("Disabled", "Deny", "198.51.100.7"),
            Some(Refusal::PublicAccessOff)
        );
    }
}
