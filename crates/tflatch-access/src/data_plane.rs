//! The storage account or key vault that each resource calls, whoever manages it.

use tflatch_catalog::services::{azure_key_vault, azure_storage};
use tflatch_catalog::{DataPlaneUser, FirewallKind};
use tflatch_config::{Evaluator, HOLE, Instance, Resource, Value, View};

use crate::AccessMap;

/// A blob names a container, which names a data source, which names an account.
const MAX_STEPS: usize = 4;

/// A storage account or a key vault. Its name is unique in its cloud.
#[derive(Clone, Debug)]
pub struct DataPlane {
    /// Its kind of firewall.
    pub kind: &'static FirewallKind,
    /// Its name, in lower case.
    pub name: String,
    /// Its resource group, if that is known.
    pub group: Option<String>,
    /// Its subscription, if that is known.
    pub subscription: Option<String>,
    /// The resource or data source that stands for it, if any does.
    pub source: Option<Instance>,
}

/// One resource instance that calls such a data plane.
pub struct DataPlaneUse {
    /// The instance.
    pub user: Instance,
    /// The kind of firewall in front of what it calls.
    pub kind: &'static FirewallKind,
    /// The storage service that it calls.
    pub service: Option<&'static str>,
    /// Whether this root manages what it calls, so that the map has a route for it.
    pub is_managed: bool,
    /// What it calls, if that can be told.
    pub target: Option<DataPlane>,
}

/// Every use of such a data plane. `informed` knows the state or a plan, and is asked only what the
/// configuration leaves open, because a data source in the state may be out of date.
pub fn data_plane_uses<'a>(
    map: &AccessMap<'a>,
    informed: Option<&'a Evaluator<'a>>,
) -> Vec<DataPlaneUse> {
    let mut uses = Vec::new();
    for kind in DataPlane::kinds() {
        for resource in map.root.resources() {
            if let Some(row) = kind.user(resource.kind()) {
                uses.extend(uses_by(map, informed, resource, kind, row));
            }
        }
    }
    uses
}

fn uses_by<'a>(
    map: &AccessMap<'a>,
    informed: Option<&'a Evaluator<'a>>,
    resource: &Resource,
    kind: &'static FirewallKind,
    row: &DataPlaneUser,
) -> Vec<DataPlaneUse> {
    let read = |evaluator: &'a Evaluator<'a>| {
        // The map's links can follow only the values of the map's own evaluator.
        let is_maps = std::ptr::eq(evaluator, map.evaluator);
        let of_instance = |user: Instance| {
            let view = evaluator.view(&user);
            let mut paths = row.through.iter();
            let (path, setting) =
                paths.find_map(|path| Some((path, view.settings_at(path).pop()?)))?;
            let (holder, _) = path.rsplit_once('.').unwrap_or_default();
            let holder = view.blocks_at(holder).pop();
            let target = DataPlane::named_by(evaluator, kind, &setting.value, MAX_STEPS);
            Some(DataPlaneUse {
                user,
                kind,
                service: row.service,
                is_managed: is_maps && !map.links.targets(&setting.value, kind).is_empty(),
                target: target
                    .zip(holder)
                    .map(|(target, holder)| target.placed_by(&holder)),
            })
        };
        let instances = evaluator.instances(resource).into_iter();
        instances.filter_map(of_instance).collect::<Vec<_>>()
    };
    let mut uses = read(map.evaluator);
    let is_open = |found: &DataPlaneUse| found.target.is_none() && !found.is_managed;
    if let Some(informed) = informed.filter(|_| uses.iter().any(is_open)) {
        uses.retain(|found| !is_open(found));
        let mut more = read(informed);
        more.retain(|new| {
            uses.iter()
                .all(|old| old.user.address() != new.user.address())
        });
        uses.extend(more);
    }
    uses
}

impl DataPlane {
    /// The kinds of firewall in front of one.
    pub fn kinds() -> [&'static FirewallKind; 2] {
        [&azure_storage::FIREWALL, &azure_key_vault::FIREWALL]
    }

    /// The one that a data plane URL leads to.
    pub fn at_url(url: &str) -> Option<Self> {
        let host = url.strip_prefix("https://")?.split('/').next()?;
        let (name, domain) = host.split_once('.')?;
        // Not by the catalogue's domains: a private cloud has its own, and a port may follow.
        let kind = if domain.starts_with("vault.") {
            &azure_key_vault::FIREWALL
        } else if domain.contains(".core.") || domain.contains(".storage.azure.") {
            &azure_storage::FIREWALL
        } else {
            return None;
        };
        Self::with_name(kind, name)
    }

    /// The one that a Resource Manager id names, or names something inside of. Parts of the id
    /// other than the name may be unknown.
    pub fn in_id(kind: &'static FirewallKind, id: &str) -> Option<Self> {
        let words: Vec<_> = id.split('/').collect();
        let after = |key: &str| {
            let pair = words
                .windows(2)
                .find(|pair| pair[0].eq_ignore_ascii_case(key))?;
            Some(pair[1].to_owned()).filter(|word| !word.contains(HOLE))
        };
        Some(Self {
            group: after("resourceGroups"),
            subscription: after("subscriptions"),
            ..Self::with_name(kind, &after(kind.lease?.id_form.rsplit('/').nth(1)?)?)?
        })
    }

    /// The one that a URL, an id or a name means.
    pub fn in_text(kind: &'static FirewallKind, text: &str) -> Option<Self> {
        (Self::at_url(text).filter(|found| found.kind == kind))
            .or_else(|| Self::in_id(kind, text))
            .or_else(|| Self::with_name(kind, text))
    }

    /// The one that a resource or data source of the protected type stands for.
    pub fn of<'a>(
        evaluator: &'a Evaluator<'a>,
        kind: &'static FirewallKind,
        instance: &Instance,
    ) -> Option<Self> {
        let view = evaluator.view(instance);
        Some(Self {
            source: Some(instance.clone()),
            ..Self::with_name(kind, &view.text(kind.name)?)?.placed_by(&view)
        })
    }

    fn with_name(kind: &'static FirewallKind, name: &str) -> Option<Self> {
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-';
        (!name.is_empty() && name.chars().all(is_allowed)).then(|| Self {
            kind,
            name: name.to_ascii_lowercase(),
            group: None,
            subscription: None,
            source: None,
        })
    }

    fn placed_by(self, view: &View) -> Self {
        let text = |name| view.text(name).filter(|text| !text.is_empty());
        Self {
            group: self.group.or_else(|| text("resource_group_name")),
            subscription: self.subscription.or_else(|| text("subscription_id")),
            ..self
        }
    }

    /// The one that a name, an id, a URL or a reference means.
    fn named_by<'a>(
        evaluator: &'a Evaluator<'a>,
        kind: &'static FirewallKind,
        value: &Value,
        steps: usize,
    ) -> Option<Self> {
        let through = |instance: &Instance| {
            let resource = &evaluator.root()[instance.resource()];
            if kind.resources.contains(&resource.kind()) {
                return Self::of(evaluator, kind, instance);
            }
            let view = evaluator.view(instance);
            let names = kind.named_by.iter().filter(|_| steps > 0);
            let mut arguments = names.filter_map(|name| view.get(name));
            arguments.find_map(|inner| Self::named_by(evaluator, kind, &inner.value, steps - 1))
        };
        let written = Self::in_text(kind, &evaluator.resolve_argument(value).pattern());
        let origins = value.origins();
        // A name such as `"${azurerm_storage_account.a.name}logs"` is another account's.
        let is_whole = value.pattern().starts_with(HOLE)
            && value
                .pattern()
                .chars()
                .nth(1)
                .is_none_or(|next| next == '/');
        let certain = origins
            .iter()
            .filter(|origin| is_whole && !origin.conditional);
        let referred = certain
            .filter_map(|origin| origin.instance())
            .find_map(through);
        match (referred, written) {
            (Some(referred), Some(written)) if referred.name != written.name => Some(written),
            (referred, written) => referred.or(written),
        }
    }
}
