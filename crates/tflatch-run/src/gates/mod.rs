//! The gates of one root module: which a run has to pass, and what its configuration says of each.

mod backend;
mod carry;
mod lists;
mod mark;
mod needed;
mod object;
mod overrides;
mod splice;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;

use ipnet::IpNet;
use tflatch_access::AccessMap;
use tflatch_config::{Evaluator, Mode, Plan, Resource, Value, View};
use tflatch_lease::{Cloud, Gate, Kind, SignIn, Site, parse_range};

pub use carry::{Carried, Carry};
pub use mark::Mark;
pub use needed::Wanted;
pub use overrides::{Override, WithoutOverrides};

use lists::{LISTS, List, resource_type};
use object::Object;

/// A root's access map, beside its state.
pub struct Gates<'a> {
    /// The map.
    pub map: &'a AccessMap<'a>,
    /// An evaluator of the same root that knows `state`.
    pub informed: &'a Evaluator<'a>,
    /// The state, if it could be read. A root that was never applied has an empty one.
    pub state: Option<&'a Plan>,
    /// Whether an object that `state` lacks is known not to exist.
    pub is_state_known: bool,
    /// How to sign in.
    pub cloud: &'a dyn Cloud,
}

/// The addresses that a configuration lists for a gate.
#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// Those whose value is known.
    pub ranges: Vec<IpNet>,
    /// Whether the root manages this gate or any rule of it.
    pub is_managed: bool,
    /// The resources that list addresses which cannot be worked out.
    pub unknown_in: Vec<String>,
}

impl Declared {
    /// Whether this very address is among them, as against a range that covers it.
    pub fn lists(&self, address: Ipv4Addr) -> bool {
        self.ranges.contains(&IpAddr::V4(address).into())
    }
}

impl<'a> Gates<'a> {
    /// A gate that the user named, with the provider that manages it or else its cloud's default.
    pub fn site_of(&self, gate: Gate) -> Site {
        let kind = gate.kind();
        let objects = self.objects(resource_type(kind));
        let own = objects
            .iter()
            .find(|object| object.belongs_to(&gate, "name") == Some(true));
        let sign_in = match own {
            Some(object) => self.sign_in_of(object),
            None if self.backend_account().as_deref() == Some(gate.name()) => {
                self.sign_in("backend.azurerm".into())
            }
            None => {
                let providers = self
                    .map
                    .root
                    .providers()
                    .iter()
                    .filter(|provider| &*provider.kind == kind.provider());
                let best = providers
                    .min_by_key(|provider| (provider.block.is_none(), provider.alias.is_some()));
                self.sign_in(best.map_or_else(
                    || format!("provider.{}", kind.provider()),
                    ToString::to_string,
                ))
            }
        };
        Site { gate, sign_in }
    }

    /// What the configuration lists for a gate.
    pub fn declared(&self, site: &Site) -> Declared {
        let mut declared = Declared::default();
        for (list, object, is_sure) in self.holders(site) {
            let Some(view) = object.view.as_ref().filter(|_| is_sure) else {
                declared.unknown_in.push(object.address);
                continue;
            };
            declared.is_managed = true;
            let (blocks, name) = list.path.rsplit_once('.').unwrap_or(("", list.path));
            let rules = view
                .blocks_at(blocks)
                .into_iter()
                .filter(|rule| site.gate.port().is_none_or(|port| may_open(rule, port)));
            let values = rules.filter_map(|rule| Some(rule.get(name)?.value));
            let entries = values.flat_map(|value| value.elements().unwrap_or_else(|| vec![value]));
            for entry in entries.filter(|entry: &Value| !entry.is_null()) {
                match entry.text() {
                    Some(text) => declared.ranges.extend(parse_range(text)),
                    None => declared.unknown_in.push(object.address.clone()),
                }
            }
        }
        declared.unknown_in.dedup();
        declared
    }

    /// The managed objects that hold a list for a gate, and those that may, with which it is.
    fn holders(&self, site: &Site) -> Vec<(&'static List, Object<'a>, bool)> {
        let lists = LISTS.iter().filter(|list| list.gate == site.gate.kind());
        let holders = lists.flat_map(|list| {
            let managed = self
                .objects(list.resource)
                .into_iter()
                .filter(|object| object.resource.mode == Mode::Managed);
            managed.filter_map(move |object| {
                let regions = site.sign_in.region.as_ref().zip(object.region());
                let belongs = object.belongs_to(&site.gate, list.keys[0]);
                // What is not applied yet can only belong to a gate that it is known to name.
                let is_new = self.is_state_known && object.stored.is_none();
                let is_elsewhere = regions.is_some_and(|(ours, theirs)| *ours != theirs);
                (belongs.unwrap_or(!is_new) && !is_elsewhere).then_some((
                    list,
                    object,
                    belongs.is_some(),
                ))
            })
        });
        holders.collect()
    }

    /// The instances of a type, data sources among them.
    fn objects(&self, kind: &str) -> Vec<Object<'a>> {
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

    fn objects_of(&self, resource: &'a Resource) -> Vec<Object<'a>> {
        Object::all_of(self.informed, resource, self.state)
    }

    fn site(&self, kind: Kind, object: &Object) -> Option<Site> {
        let sign_in = self.sign_in_of(object);
        let gate = object.gate(kind, || self.cloud.sign_in(&sign_in).ok()?.scope())?;
        Some(Site { gate, sign_in })
    }

    fn sign_in_of(&self, object: &Object) -> SignIn {
        let provider = &self.map.root[object.resource.provider];
        let region = object.region().filter(|_| &*provider.kind == "aws");
        SignIn {
            region,
            ..self.sign_in(provider.to_string())
        }
    }

    fn sign_in(&self, client: String) -> SignIn {
        SignIn {
            root: self.folder(),
            client,
            ..SignIn::default()
        }
    }

    fn folder(&self) -> Option<PathBuf> {
        let root = self.map.root;
        std::path::absolute(PathBuf::from(".").join(&root.path))
            .ok()
            .filter(|_| root.module().exists())
    }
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
