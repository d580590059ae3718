//! Terraform's addresses, as logs print them.

use tflatch_config::without_keys;
use tflatch_logs::pattern;

/// What follows the module calls: `data.a.b[0]` in `module.m["x"].data.a.b[0]`.
pub(crate) fn local_part(address: &str) -> &str {
    let calls = pattern!(r#"^(?:module\.[^.\[]*(?:\[(?:"[^"]*"?|[^\]"])*\]?)?\.?)*"#);
    &address[calls.find(address).map_or(0, |calls| calls.end())..]
}

/// Whether an address is a resource's or a data source's, rather than a provider's or a module's.
pub(crate) fn is_resource(address: &str) -> bool {
    let first = local_part(address).split(['.', '[']).next();
    !matches!(first, Some("" | "provider"))
}

/// Whether an address is inside the module `call`, which is given without instance keys.
pub(crate) fn is_inside(address: &str, call: &str) -> bool {
    let address = without_keys(address);
    address
        .strip_prefix(call)
        .is_some_and(|rest| rest.starts_with('.'))
}

/// The resource type in a resource's address, or the provider's name in a provider's address.
pub(crate) fn type_of(address: &str) -> Option<&str> {
    let local = local_part(address);
    if let Some(source) = local.strip_prefix("provider[") {
        return source.split('"').nth(1)?.rsplit('/').next();
    }
    local
        .split('.')
        .find(|part| !matches!(*part, "data" | "ephemeral" | "provider"))
}
