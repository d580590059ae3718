//! One port of an EC2 security group, the one firewall that is edited rule by rule.

use roxmltree::{Document, Node};
use serde_json::json;
use tflatch_auth::management::ProbeResult;

use super::FirewallApi;
use super::remote::Remote;
use crate::snapshot::{Edit, Exposure, Rule, Snapshot};
use crate::{Error, Result};

pub(super) struct SecurityGroup(pub(super) Remote);

impl SecurityGroup {
    fn change(&self, action: &str, fields: &[(&str, &str)]) -> Result<()> {
        self.0
            .ask_ec2(
                action,
                &[&[("GroupId", self.0.firewall.name())], fields].concat(),
            )
            .map(drop)
    }

    /// An inbound rule for a range of IP addresses, if it covers the firewall's port.
    fn rule(&self, item: Node) -> Option<Rule> {
        let port = i32::from(self.0.firewall.port()?);
        let number = |name| field(item, name)?.parse::<i32>().ok();
        let covers = match field(item, "ipProtocol")? {
            "-1" => true,
            "tcp" | "6" => (number("fromPort")?..=number("toPort")?).contains(&port),
            _ => false,
        };
        let range = field(item, "cidrIpv4").or_else(|| field(item, "cidrIpv6"))?;
        let (name, id) = (
            field(item, "description"),
            field(item, "securityGroupRuleId")?,
        );
        (covers && field(item, "isEgress") != Some("true")).then(|| Rule {
            is_wider: [number("fromPort"), number("toPort")] != [Some(port); 2],
            ..Rule::new(&range.into(), &name.into(), &id.into())
        })
    }
}

fn field<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children()
        .find(|child| child.has_tag_name(name))?
        .text()
}

impl FirewallApi for SecurityGroup {
    fn read(&self) -> Result<Snapshot> {
        let mut rules = Vec::new();
        let mut page = None::<String>;
        loop {
            let mut fields = vec![
                ("Filter.1.Name", "group-id"),
                ("Filter.1.Value.1", self.0.firewall.name()),
            ];
            fields.extend(page.as_deref().map(|token| ("NextToken", token)));
            let xml = self.0.ask_ec2("DescribeSecurityGroupRules", &fields)?;
            let unreadable = || Error::busy("the reply is no list of rules");
            let document = Document::parse(&xml).map_err(|_| unreadable())?;
            let set = document
                .descendants()
                .find(|node| node.has_tag_name("securityGroupRuleSet"));
            rules.extend(
                set.ok_or_else(unreadable)?
                    .children()
                    .filter_map(|item| self.rule(item)),
            );
            page = field(document.root_element(), "nextToken").map(str::to_owned);
            if page.is_none() {
                let owner = document
                    .descendants()
                    .find_map(|node| field(node, "groupOwnerId"));
                return Ok(Snapshot {
                    exposure: Exposure::AllowList,
                    rules,
                    busy: None,
                    resource: json!({ "groupOwnerId": owner }),
                });
            }
        }
    }

    fn write(&self, _: &Snapshot, edit: &Edit) -> Result<Option<String>> {
        let mut removed = edit.remove.iter().collect::<Vec<_>>();
        if let Some((ip, label)) = &edit.add {
            let (label, port) = (
                label.to_string(),
                self.0.firewall.port().unwrap_or_default().to_string(),
            );
            match removed.iter().position(|rule| rule.is_for(*ip)) {
                // In place, so that access is never interrupted.
                Some(index) => self.change(
                    "UpdateSecurityGroupRuleDescriptionsIngress",
                    &[
                        (
                            "SecurityGroupRuleDescription.1.SecurityGroupRuleId",
                            super::text(&removed.remove(index).entry),
                        ),
                        ("SecurityGroupRuleDescription.1.Description", &label),
                    ],
                ),
                None => self.change(
                    "AuthorizeSecurityGroupIngress",
                    &[
                        ("IpPermissions.1.IpProtocol", "tcp"),
                        ("IpPermissions.1.FromPort", &port),
                        ("IpPermissions.1.ToPort", &port),
                        ("IpPermissions.1.IpRanges.1.CidrIp", &format!("{ip}/32")),
                        ("IpPermissions.1.IpRanges.1.Description", &label),
                    ],
                ),
            }?;
        }
        removed.into_iter().try_for_each(|rule| {
            self.change(
                "RevokeSecurityGroupIngress",
                &[("SecurityGroupRuleId.1", super::text(&rule.entry))],
            )
        })?;
        Ok(None)
    }

    fn probe(&self, _: &Snapshot) -> ProbeResult {
        ProbeResult::Inconclusive("a security group does not say which host is behind it".into())
    }
}
