//! The expression that picks one instance out of all that a resource block serves. A module's
//! folder may serve other calls and other roots, whose firewalls must not get the rule.

use std::sync::Arc;

use tflatch_catalog::AllowList;
use tflatch_config::Resource;

use super::splice::quoted;
use crate::FirewallTarget;
use crate::inventory::{Inventory, Object};

/// An expression that is true for this instance alone, or why there is none.
pub(super) fn instance_condition(
    inventory: &Inventory,
    target: Option<&FirewallTarget>,
    list: &AllowList,
    object: &Object,
) -> Result<String, &'static str> {
    let (root, resource) = (inventory.map.root, object.resource);
    let mut keys = list.keys.to_vec();
    keys.extend((list.keys == ["storage_account_id"]).then_some("storage_account_name"));
    let value_of = |key| {
        // The name that is written comes first, so that a renamed successor gets the rule too.
        let written = object.written(key).filter(|_| inventory.is_the_real_call());
        written.or_else(|| identity(target?, object, key))
    };
    let tests: Vec<_> = keys
        .iter()
        .filter_map(|&key| Some((key, test_of(object, key, &value_of(key)?)?)))
        .collect();
    let is_named = tests
        .iter()
        .any(|(key, _)| *key == "name" || key.starts_with("storage_account"));
    let shares_block = |other: &&Resource| Arc::ptr_eq(&other.block, &resource.block);
    let instances: Vec<_> = root
        .resources()
        .iter()
        .filter(shares_block)
        .flat_map(|other| inventory.objects_of(other))
        .collect();
    let is_alike = |other: &&Object| {
        other.view.is_some()
            && tests
                .iter()
                .all(|(key, _)| other.written(key) == object.written(key))
    };
    let is_known = tests.iter().all(|(key, _)| object.written(key).is_some());
    if instances.iter().filter(is_alike).count() > 1 && (is_known || !is_named) {
        if let Some(test) = target
            .is_none()
            .then(|| has_a_new_name(object, &instances))
            .flatten()
        {
            // Any argument that is known keeps another root module's new instances out.
            let group = "resource_group_name";
            let known = object
                .written(group)
                .and_then(|value| test_of(object, group, &value));
            let known = tests.into_iter().map(|(_, test)| test).chain(known);
            return Ok(known.chain([test]).collect::<Vec<_>>().join(" && "));
        }
        return Err("nothing in its block distinguishes it from the block's other instances");
    }
    let tests: Vec<_> = tests.into_iter().map(|(_, test)| test).collect();
    Ok(if tests.is_empty() {
        "true".into()
    } else {
        tests.join(" && ")
    })
}

/// For a new instance whose name is known only after apply: an expression that is true where the
/// name is none of those that are known now.
fn has_a_new_name(object: &Object, instances: &[Object]) -> Option<String> {
    let written = object.resource.block.body.expr("name")?.span.text();
    let names = instances.iter().filter_map(|other| other.text("name"));
    let names: Vec<_> = names.map(|name| quoted(&name.to_lowercase())).collect();
    let test = format!(
        "!contains([{}], try(lower(\n{written}\n), \"\"))",
        names.join(", ")
    );
    object.text("name").is_none().then_some(test)
}

/// The value that one argument has for the firewall as it exists.
fn identity(target: &FirewallTarget, object: &Object, key: &str) -> Option<String> {
    match key {
        "storage_account_id" => Some(target.firewall.id().to_owned()),
        "name" | "storage_account_name" if !target.firewall.kind().has_port() => {
            Some(target.firewall.name().to_owned())
        }
        _ => object.text(key),
    }
}

/// An expression that is true where one argument has this value.
fn test_of(object: &Object, key: &str, value: &str) -> Option<String> {
    let written = object.resource.block.body.expr(key)?.span.text();
    // A null argument falls back on the provider's, and then tells nothing.
    let setting = object.view.as_ref()?.get(key)?;
    let value = quoted(&value.to_lowercase());
    (!setting.value.is_null()).then(|| format!("try(lower(\n{written}\n), \"\") == {value}"))
}
