//! Security groups and bucket policies, whose rules are spread over several resources.

use std::ops::ControlFlow::{Break, Continue};

use tflatch_config::{HOLE, Instance, Mode, View};

use super::read::{Decision, Reader, close, closed_at, closed_by, undetermined};
use super::{Allowance, LetsIn};
use crate::{Links, Policy, Statement};

impl<'a> Reader<'a, '_> {
    pub(super) fn security_groups(&self, argument: &str) -> Decision {
        let Some(groups) = self.view.filled(argument) else {
            return Continue(());
        };
        let mut allowances = Vec::new();
        for group in groups.value.each() {
            let origins = group.origins();
            let managed = origins.first().and_then(|origin| origin.instance());
            match managed.filter(|group| self.links.resource(group).mode == Mode::Managed) {
                Some(group) => allowances.extend(
                    self.ingress_rules(group)
                        .iter()
                        .flat_map(|rule| self.ingress(rule)),
                ),
                None => return Break(undetermined(&groups.place, &group)),
            }
        }
        close(closed_by(self.guarded, &groups, allowances), &self.view)
    }

    fn ingress_rules(&self, group: &Instance) -> Vec<View<'a>> {
        let separate = [
            "aws_security_group_rule",
            "aws_vpc_security_group_ingress_rule",
        ]
        .map(|kind| self.links.managed(kind));
        let is_ingress_of_group = |rule: &&Instance| {
            let written = self.links.evaluator.view(rule);
            let owner = written.get("security_group_id");
            owner.is_some_and(|owner| Links::mentions(&owner.value, group))
                && written.text("type").as_deref() != Some("egress")
        };
        let separate = separate
            .iter()
            .flatten()
            .filter(is_ingress_of_group)
            .filter_map(self.values);
        let inline = (self.values)(group).map(|group| group.blocks("ingress"));
        inline.into_iter().flatten().chain(separate).collect()
    }

    /// Whether a rule is known to be for other ports than the database's.
    fn misses_port(&self, rule: &View) -> bool {
        const ENGINES: [(&str, usize); 4] = [
            ("postgres", 5432),
            ("mysql", 3306),
            ("mariadb", 3306),
            ("sqlserver", 1433),
        ];
        let number = |view: &View, name| view.get(name)?.value.whole();
        let engine = self.view.text("engine").unwrap_or_default();
        let port = match self.view.get("port") {
            Some(port) => port.value.whole(),
            None => ENGINES
                .iter()
                .find(|(name, _)| engine.contains(name))
                .map(|(_, port)| *port),
        };
        let is_tcp = ["protocol", "ip_protocol"]
            .iter()
            .any(|name| rule.text(name).as_deref() == Some("tcp"));
        let ports = number(rule, "from_port").zip(number(rule, "to_port"));
        is_tcp
            && port
                .zip(ports)
                .is_some_and(|(port, (from, to))| !(from..=to).contains(&port))
    }

    fn ingress(&self, rule: &View) -> Vec<Allowance> {
        if self.misses_port(rule) {
            return Vec::new();
        }
        let addresses = ["cidr_blocks", "cidr_ipv4"]
            .iter()
            .flat_map(|name| self.addresses(rule, name));
        let peers = [
            "security_groups",
            "source_security_group_id",
            "referenced_security_group_id",
            "prefix_list_ids",
            "prefix_list_id",
        ];
        let peers = peers.iter().filter_map(|name| rule.filled(name));
        addresses
            .chain(peers.flat_map(|list| Allowance::subnets(self.links, &list)))
            .collect()
    }

    pub(super) fn bucket_policy(&self, action: &str) -> Decision {
        let mut holders = self.attached("aws_s3_bucket_policy");
        holders.push((self.guarded.clone(), self.view.clone()));
        holders.iter().try_for_each(|(holder, view)| {
            let policy = view
                .get("policy")
                .and_then(|argument| Policy::read(self.links.evaluator, &argument));
            let statements = policy.map(|policy| policy.statements).unwrap_or_default();
            match statements
                .iter()
                .find(|statement| denies_by_network(statement, action))
            {
                Some(statement) => close(
                    closed_at(holder, statement.place.clone(), self.exceptions(statement)),
                    view,
                ),
                None => Continue(()),
            }
        })
    }

    fn exceptions(&self, statement: &Statement) -> Vec<Allowance> {
        let place = &statement.place;
        let mut allowances = Vec::new();
        for (_, key, values) in &statement.conditions {
            if !key.to_ascii_lowercase().ends_with("sourceip") {
                allowances.push(Allowance::plain(place.clone(), LetsIn::Network));
            } else if values.iter().any(|value| value.contains(HOLE)) {
                let unknown = statement.sources.iter().filter(|source| !source.is_known());
                allowances.extend(
                    unknown.flat_map(|source| Allowance::addresses(self.links, place, source)),
                );
            } else {
                allowances.extend(values.iter().flat_map(|value| {
                    Allowance::addresses(self.links, place, &value.as_str().into())
                }));
            }
        }
        allowances
    }
}

/// Conditions are joined by "and", so any that is not about the network may exempt the runner.
fn denies_by_network(statement: &Statement, action: &str) -> bool {
    let is_about_network = |(test, key, _): &(String, String, Vec<String>)| {
        test.contains("Not")
            && ["sourceip", "sourcevpc", "sourcevpce"]
                .iter()
                .any(|name| key.to_ascii_lowercase().ends_with(name))
    };
    let spares_only_services = |(_, key, _): &(String, String, Vec<String>)| {
        key.to_ascii_lowercase().ends_with("awsservice")
    };
    let on_objects = action.ends_with("Object");
    let covers = |resource: &String| {
        resource == "*"
            || (resource.ends_with("/*") == on_objects
                && resource.matches('/').count() <= usize::from(on_objects))
    };

    statement.denies
        && statement.covers(action)
        && statement
            .principals
            .iter()
            .any(|principal| principal == "*")
        && statement.resources.iter().any(covers)
        && statement.conditions.iter().any(is_about_network)
        && statement
            .conditions
            .iter()
            .all(|condition| is_about_network(condition) || spares_only_services(condition))
}
