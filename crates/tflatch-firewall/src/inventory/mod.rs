//! The firewalls of one root module: which a run has to pass, and what its configuration lists.

mod backend;
mod configured;
mod data_planes;
mod leased;
mod needed;
mod object;
mod proof;

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use tflatch_access::{AccessMap, Route};
use tflatch_catalog::services::{aws_rds, azure_databases};
use tflatch_catalog::{AllowList, LeaseKind};
use tflatch_config::{Evaluator, Import, Mode, Plan, Provider, Resource, Value, View};
use tflatch_project::State;

pub(crate) use configured::{Configured, has_a_list};
pub(crate) use leased::{holds_a_list, list_of, mentions, rules_in};
pub(crate) use object::Object;

use crate::credentials::cloud_client;
use crate::event::Events;
use crate::ip::range_between;
use crate::record::CredentialSource;
use crate::{Error, FirewallRef, FirewallTarget, Result, RootContext, Rule, Selector, parse_range};

/// A root module's access map, together with its state.
pub(crate) struct Inventory<'a> {
    root: &'a RootContext<'a>,
    pub(crate) map: &'a AccessMap<'a>,
    /// An evaluator of the same root that knows `state`.
    informed: Evaluator<'a>,
    /// The state, if it could be read.
    state: Option<&'a Plan>,
    /// Whether an object that `state` lacks is known not to exist.
    is_state_known: bool,
    /// The objects that the run imports.
    imports: Vec<Import>,
}

/// A firewall that a run may need.
pub(crate) struct Candidate {
    pub(crate) target: FirewallTarget,
    /// Whether the user or the configuration says that it is closed. If any other cannot be opened,
    /// the run goes on.
    pub(crate) is_required: bool,
}

impl Candidate {
    pub(crate) fn optional(target: FirewallTarget) -> Self {
        Self {
            target,
            is_required: false,
        }
    }
}

/// The IP addresses that a configuration lists for a firewall.
#[derive(Default)]
pub(crate) struct Declared {
    /// Those whose value is known.
    pub(crate) ranges: Vec<IpNet>,
    /// The known ranges that are no CIDR block, as `FIRST-LAST`.
    other_ranges: Vec<String>,
    /// Whether the root manages this firewall or any rule of it.
    pub(crate) is_managed: bool,
    /// The resources that list IP addresses which cannot be determined.
    pub(crate) unknown_in: Vec<String>,
}

impl Declared {
    /// Whether this IP address itself is listed. A range that contains it does not count.
    pub(crate) fn lists(&self, ip: Ipv4Addr) -> bool {
        self.ranges.contains(&IpAddr::V4(ip).into())
    }

    /// Whether any range contains this IP address.
    pub(crate) fn allows(&self, ip: Ipv4Addr) -> bool {
        self.ranges
            .iter()
            .any(|range| range.contains(&IpAddr::V4(ip)))
    }

    pub(crate) fn includes(&self, rule: &Rule) -> bool {
        rule.network()
            .is_some_and(|range| self.ranges.contains(&range))
            || self.other_ranges.contains(&rule.range)
    }
}

impl<'a> Inventory<'a> {
    /// Reads the state, unless a saved plan has its own.
    pub(crate) fn of(root: &'a RootContext<'a>) -> Self {
        Self::new(root, root.plan.is_none().then(|| root.state()))
    }

    /// Sends no request to the backend, whose firewall may still be closed.
    pub(crate) fn without_backend(root: &'a RootContext<'a>) -> Self {
        Self::new(root, root.state_at_hand())
    }

    fn new(root: &'a RootContext<'a>, found: Option<&'a State>) -> Self {
        let state = root
            .plan
            .or_else(|| Some(root.after_moves(found?.objects()?)));
        Self::with_state(
            root,
            state,
            state.is_some() || matches!(found, Some(State::Empty)),
        )
    }

    /// Takes the attributes of resources from `state`, whatever plan the call has.
    pub(crate) fn with_state(
        root: &'a RootContext<'a>,
        state: Option<&'a Plan>,
        is_state_known: bool,
    ) -> Self {
        let informed = state
            .into_iter()
            .fold(Evaluator::new(root.configuration), Evaluator::with_plan);
        Self {
            root,
            map: root.map(),
            imports: informed
                .imports()
                .into_iter()
                .chain(root.call.import.clone())
                .collect(),
            informed,
            state,
            is_state_known,
        }
    }

    /// The firewalls that were named, with `auto` as all that the root manages or a run passes.
    pub(crate) fn select(
        &self,
        selectors: &[Selector],
        events: Events,
    ) -> Result<Vec<FirewallTarget>> {
        let found = selectors.iter().flat_map(|selector| match selector {
            Selector::Auto => self.all(events),
            Selector::One(firewall) => vec![self.target_of(firewall.clone())],
        });
        let mut targets = Vec::<FirewallTarget>::new();
        for target in found {
            if !targets.iter().any(|other| other.is(&target)) {
                targets.push(target);
            }
        }
        if targets.is_empty() {
            return Err(Error::Failed(format!(
                "found no firewall that {} has applied or uses; give --dir the root module, or name firewalls as KIND:ID",
                self.root.call.folder.display()
            )));
        }
        Ok(targets)
    }

    /// A firewall that the user named, with the provider that manages it or else its cloud's default.
    pub(crate) fn target_of(&self, firewall: FirewallRef) -> FirewallTarget {
        let kind = firewall.kind();
        let objects = self.objects(kind.resource);
        let is_it = |object: &&Object| object.belongs_to(&firewall, "name") == Some(true);
        let credential = if let Some(object) = objects.iter().find(is_it) {
            self.credential_of(object)
        } else if let Some(backend) = self.backend_in(&firewall) {
            self.credential(backend.client.to_string(), Some(backend))
        } else {
            self.default_credential(kind.provider)
        };
        FirewallTarget {
            firewall,
            credential,
        }
    }

    /// What the configuration lists for a firewall.
    pub(crate) fn declared(&self, target: &FirewallTarget) -> Declared {
        let mut declared = Declared::default();
        for (list, object, is_sure) in self.list_owners(target) {
            let Some(view) = object.view.as_ref().filter(|_| is_sure) else {
                declared.unknown_in.push(object.address);
                continue;
            };
            declared.is_managed = true;
            for entry in entries(list, view, &target.firewall) {
                match entry.text() {
                    Some(text) => match parse_range(text) {
                        Some(range) => declared.ranges.push(range),
                        None => declared.other_ranges.push(text.to_owned()),
                    },
                    None => declared.unknown_in.push(object.address.clone()),
                }
            }
        }
        declared.unknown_in.dedup();
        declared
    }

    /// The managed objects that hold a list for a firewall or may hold one, and whether it is sure.
    pub(crate) fn list_owners(
        &self,
        target: &FirewallTarget,
    ) -> Vec<(&'static AllowList, Object<'_>, bool)> {
        let owners = target.firewall.kind().lists.iter().flat_map(|list| {
            let managed = self
                .objects(list.resource)
                .into_iter()
                .filter(|object| object.resource.mode == Mode::Managed);
            managed.filter_map(move |object| {
                let regions = target.credential.region.as_ref().zip(object.region());
                let belongs = object.belongs_to(&target.firewall, list.keys[0]);
                // What is not applied yet can only belong to a firewall that it is known to name.
                let is_new = self.is_state_known && object.stored.is_none();
                let is_elsewhere = regions.is_some_and(|(ours, theirs)| *ours != theirs);
                (belongs.unwrap_or(!is_new) && !is_elsewhere).then_some((
                    list,
                    object,
                    belongs.is_some(),
                ))
            })
        });
        owners.collect()
    }

    /// The instances of a type, data sources among them.
    fn objects(&self, kind: &str) -> Vec<Object<'_>> {
        let resources = self
            .map
            .root
            .resources()
            .iter()
            .filter(|resource| resource.kind() == kind);
        resources
            .flat_map(|resource| self.objects_of(resource))
            .collect()
    }

    pub(crate) fn objects_of(&self, resource: &'a Resource) -> Vec<Object<'_>> {
        Object::all_of(&self.informed, resource, self.state, &self.imports)
    }

    fn target(&self, kind: &'static LeaseKind, object: &Object) -> Option<FirewallTarget> {
        let credential = self.credential_of(object);
        let scope = || {
            cloud_client(self.map, credential.route?, self.root.plan)
                .ok()?
                .scope()
        };
        let firewall = object.firewall(kind, scope)?;
        Some(FirewallTarget {
            firewall,
            credential,
        })
    }

    fn credential_of(&self, object: &Object) -> CredentialSource {
        let provider = &self.map.root[object.resource.provider];
        CredentialSource {
            region: object.region().filter(|_| &*provider.kind == "aws"),
            ..self.credential_of_provider(provider)
        }
    }

    /// The credential of the default configuration of a kind of provider.
    fn default_credential(&self, kind: &str) -> CredentialSource {
        let providers = self.map.root.providers().iter();
        let best = providers
            .filter(|provider| &*provider.kind == kind)
            .min_by_key(|provider| (provider.block.is_none(), provider.alias.is_some()));
        match best {
            Some(provider) => self.credential_of_provider(provider),
            None => self.credential(format!("provider.{kind}"), None),
        }
    }

    fn credential_of_provider(&self, provider: &Provider) -> CredentialSource {
        self.credential(provider.to_string(), self.map.provider_route(provider.id))
    }

    fn credential(&self, client: String, route: Option<&Route>) -> CredentialSource {
        CredentialSource {
            root: self.root.absolute_folder(),
            client,
            route: route.map(|route| route.id),
            ..CredentialSource::default()
        }
    }
}

/// What one resource lists for a firewall, entry by entry.
fn entries(list: &AllowList, view: &View, firewall: &FirewallRef) -> Vec<Value> {
    let (blocks, name) = list.path.rsplit_once('.').unwrap_or(("", list.path));
    if let Some((first, last)) = view.get(name).zip(view.get(azure_databases::RANGE_END)) {
        let mut ends = vec![first.value, last.value];
        if let Some((first, last)) = ends[0].text().zip(ends[1].text()) {
            return vec![range_between(first, last).into()];
        }
        ends.retain(|end| end.text().is_none());
        return ends;
    }
    let port = firewall.port();
    let mut names = vec![name];
    names.extend(aws_rds::IPV6_ARGUMENTS.iter().filter(|_| port.is_some()));
    let rules = view.blocks_at(blocks).into_iter();
    let rules = rules.filter(|rule| port.is_none_or(|port| may_open(rule, port)));
    let settings = rules.flat_map(|rule| names.iter().filter_map(move |name| rule.get(name)));
    settings
        .flat_map(|setting| {
            setting
                .value
                .elements()
                .unwrap_or_else(|| vec![setting.value])
        })
        .filter(|entry| !entry.is_null() && entry.text() != Some(""))
        .collect()
}

/// Whether a security group's rule is, or may be, one for inbound TCP on this port.
fn may_open(rule: &View, port: u16) -> bool {
    let text = |name| Some(rule.get(name)?.value.scalar()?.to_lowercase());
    let number = |name| text(name)?.parse::<u16>().ok();
    let has_port = number("from_port").is_none_or(|from| from <= port)
        && number("to_port").is_none_or(|to| port <= to);
    let covers = match text("protocol").or_else(|| text("ip_protocol")).as_deref() {
        Some("-1" | "all") => true,
        Some("tcp" | "6") | None => has_port,
        Some(_) => false,
    };
    covers && text("type").is_none_or(|direction| direction == "ingress")
}
