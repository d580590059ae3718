//! Values that a plan, a state file or `terraform output -json` marks as sensitive.
//!
//! A mark comes after its value, and a copy of the value elsewhere carries none. So the whole
//! document is read first, and the marked values are then looked for all through it. A part of one
//! may have lost any mark, and keeps only the values that are known to be harmless.

use super::copies::Copies;
use super::field::{Field, Separator};
use super::json::{Node, Parser};
use super::secret::{Found, Secret};
use super::text::{Text, is_any};
use super::{Kind, harmless, schema};

/// Parts of the fields of which one comes before any value, also when the keys have been sorted: those of a
/// whole document, then those of an entry that was cut out of one.
#[rustfmt::skip]
pub(super) const FIELDS: &[&str] = &[
    "at_version", "m_version", "\"lineage", "uration\"", "uration\\", "ned_values", "ce_changes", "r_state",
    "\"sensitive\"", "\"sensitive\\", "\"mode\"", "\"actions\"", "nces\"", "a_version",
];

/// A field with values, and the field beside it that mirrors them with `true` for a mark.
const MIRRORS: &[(&str, &str)] = &[
    ("values", "sensitive_values"),
    ("before", "before_sensitive"),
    ("after", "after_sensitive"),
    ("value", "sensitive"),
    ("default", "sensitive"),
    ("expression", "sensitive"),
];

/// The fields that hold users' values rather than Terraform's own names.
const VALUES: &[&str] = &[
    "attributes",
    "before",
    "after",
    "value",
    "default",
    "constant_value",
];

/// The document that has this field.
pub(super) fn find(text: &Text, field: &Field) -> Option<Found> {
    let quote = field
        .quote
        .filter(|_| field.separator == Separator::Colon)?;
    let name = &text[field.name.clone()];
    if !is_terraforms(text, field) {
        return None;
    }
    let start = field.name.start.checked_sub(quote.escapes + 1)?;
    let mut parser = Parser::new(text, start, quote);
    let mut root = parser.rest_of_object(0);
    if is_any(name, &["mode", "instances", "schema_version"]) {
        // One entry may hold a copy of what another marks.
        let others = std::iter::from_fn(|| parser.next_item());
        root = Node::Array(std::iter::once(root).chain(others).collect());
    }
    // An output's mark comes before its value. Other JSON has such a field too.
    let secrets = match name {
        b"sensitive" => marked_and_copies(text, &root),
        _ => secrets_in(text, &root, parser.stopped),
    };
    Some(Found {
        document: Some(start..parser.at),
        ..secrets.into()
    })
}

/// Whether it is a plan or a state, in whole or in part.
pub(super) fn is_terraforms_root(text: &Text, root: &Node) -> bool {
    let has = |name: &&str| !matches!(root.get(text, name), Node::Null);
    ["terraform_version", "lineage", "format_version"]
        .iter()
        .any(has)
}

/// The marked values and their copies, and wherever a mark may be missing, all but harmless values.
pub(super) fn secrets_in(text: &Text, root: &Node, is_broken: bool) -> Vec<Secret> {
    let mut secrets = marked_and_copies(text, root);
    let has = |name| !matches!(root.get(text, name), Node::Null);
    // A variable's mark is in the configuration, and a state before version 4 has none.
    let is_plan = has("format_version") && has("planned_values") && has("configuration");
    let is_shown_state = has("format_version") && has("values") && !has("variables");
    let is_state = has("lineage") && has("resources");
    if !is_broken && (is_plan || is_shown_state || is_state) {
        without_marks(text, root, &[], &mut secrets);
    } else {
        harmless::others(text, &[], root, &mut secrets);
    }
    secrets
}

/// Adds the values of each resource in a whole document that has no marks beside them.
fn without_marks<'a>(
    text: &Text<'a>,
    node: &Node,
    mut resource_type: &'a [u8],
    secrets: &mut Vec<Secret>,
) {
    let lacks = |name| !node.has(text, name);
    if !lacks("mode") {
        resource_type = node.get(text, "type").source(text);
    }
    for (key, member) in node.entries(text) {
        let is_unmarked = match key {
            b"values" if lacks("mode") => None,
            b"values" => Some(lacks("sensitive_values")),
            b"before" => Some(lacks("before_sensitive")),
            b"after" => Some(lacks("after_sensitive")),
            // An old state has the marks of variables, and not those of the provider's schema.
            b"attributes" | b"attributes_flat" => Some(
                lacks("sensitive_attributes")
                    || !schema::knows_provider_of(resource_type)
                        && node.get(text, "sensitive_attributes").items().is_empty(),
            ),
            b"value" | b"expressions" | b"variables" => Some(false),
            _ => None,
        };
        match is_unmarked {
            Some(true) => harmless::others(text, &[], member, secrets),
            Some(false) => {}
            None => without_marks(text, member, resource_type, secrets),
        }
    }
    for item in node.items() {
        without_marks(text, item, resource_type, secrets);
    }
}

fn marked_and_copies(text: &Text, root: &Node) -> Vec<Secret> {
    let mut secrets = Vec::new();
    marked(text, root, &mut secrets);
    let configuration = root.get(text, "configuration").get(text, "root_module");
    let (declared, given) = (
        configuration.get(text, "variables"),
        root.get(text, "variables"),
    );
    arguments(text, declared, given, "value", &mut secrets);
    let copies = Copies::of(text, &secrets);
    each_value(text, root, &mut |value| {
        copies.find(text, value, &mut secrets);
    });
    secrets
}

/// Visits each field that holds a user's value.
fn each_value(text: &Text, node: &Node, visit: &mut impl FnMut(&Node)) {
    let has = |name| !node.get(text, name).source(text).is_empty();
    for (key, member) in node.entries(text) {
        // `values` is a resource's attributes, and also the top of `terraform show -json`.
        if is_any(key, VALUES) || key == b"values" && (has("address") || has("mode")) {
            visit(member);
        } else {
            each_value(text, member, visit);
        }
    }
    node.items()
        .iter()
        .for_each(|item| each_value(text, item, visit));
}

/// Other JSON has some of the same names, and is told apart by how the value starts.
fn is_terraforms(text: &Text, field: &Field) -> bool {
    let words: &[&str] = match &text[field.name.clone()] {
        b"configuration" => &["provider_config", "root_module"],
        b"mode" => &["managed", "data"],
        b"actions" => &["create", "delete", "forget", "no-op", "read", "update"],
        b"instances" => &["attributes", "index_key", "schema_version"],
        b"schema_version" => &["attributes", "sensitive_values", "values"],
        b"format_version" | b"terraform_version" | b"lineage" | b"planned_values"
        | b"resource_changes" | b"prior_state" | b"sensitive" => return true,
        // The search ignores case, and what follows a name.
        _ => return false,
    };
    let first = text.run(field.value, |byte| {
        byte.is_ascii_whitespace() || byte.is_ascii_digit() || b"[{,".contains(&byte)
    });
    let word = text.eat(first, "\"").and_then(|at| text.eat_any(at, words));
    word.is_some_and(|end| text.get(end) == Some(b'"'))
}

fn marked(text: &Text, node: &Node, secrets: &mut Vec<Secret>) {
    if !node.members().is_empty() {
        for (field, marks) in MIRRORS {
            let values = node.get(text, field);
            let values = if *field == "expression" {
                values.get(text, "constant_value")
            } else {
                values
            };
            mirrored(text, values, node.get(text, marks), secrets);
        }
        for path in node.get(text, "sensitive_attributes").items() {
            at_path(text, node.get(text, "attributes"), path).leaves(Kind::Sensitive, secrets);
        }
        by_schema(text, node, secrets);
        let variables = node.get(text, "module").get(text, "variables");
        arguments(
            text,
            variables,
            node.get(text, "expressions"),
            "constant_value",
            secrets,
        );
    }
    node.children()
        .for_each(|child| marked(text, child, secrets));
}

fn by_schema(text: &Text, resource: &Node, secrets: &mut Vec<Secret>) {
    let resource_type = resource.get(text, "type").source(text);
    if resource_type.is_empty() {
        return;
    }
    let change = resource.get(text, "change");
    let instances = resource
        .get(text, "instances")
        .items()
        .iter()
        .map(|instance| instance.get(text, "attributes"));
    for attributes in instances.chain([
        resource.get(text, "values"),
        change.get(text, "before"),
        change.get(text, "after"),
    ]) {
        for path in schema::sensitive_paths(resource_type) {
            in_blocks(text, attributes, path, secrets);
        }
    }
}

/// Adds the attribute at a path of names, in every block along the way.
fn in_blocks(text: &Text, node: &Node, path: &str, secrets: &mut Vec<Secret>) {
    for block in node.items() {
        in_blocks(text, block, path, secrets);
    }
    match path.split_once('.') {
        Some((first, rest)) if !node.members().is_empty() => {
            in_blocks(text, node.get(text, first), rest, secrets);
        }
        Some(_) => {}
        None => node.get(text, path).leaves(Kind::Sensitive, secrets),
    }
}

fn mirrored(text: &Text, values: &Node, marks: &Node, secrets: &mut Vec<Secret>) {
    if is_any(marks.source(text), &["true"]) {
        values.leaves(Kind::Sensitive, secrets);
    }
    for (key, marks) in marks.members() {
        mirrored(text, values.get(text, &text[key.clone()]), marks, secrets);
    }
    for (values, marks) in values.items().iter().zip(marks.items()) {
        mirrored(text, values, marks, secrets);
    }
}

/// Follows a state file's path of `get_attr` and `index` steps.
fn at_path<'a>(text: &Text, attributes: &'a Node, path: &Node) -> &'a Node {
    path.items().iter().fold(attributes, |node, step| {
        let step = step.get(text, "value");
        let key = if step.members().is_empty() {
            step
        } else {
            step.get(text, "value")
        }
        .source(text);
        let index = str::from_utf8(key)
            .ok()
            .and_then(|key| key.parse::<usize>().ok());
        match (
            index.and_then(|index| node.items().get(index)),
            node.get(text, key),
        ) {
            (Some(item), _) => item,
            // A value of dynamic type is stored as `{"value": …, "type": …}`.
            (None, Node::Null)
                if node.members().len() == 2 && !matches!(node.get(text, "type"), Node::Null) =>
            {
                let inner = node.get(text, "value");
                index
                    .and_then(|index| inner.items().get(index))
                    .unwrap_or(inner.get(text, key))
            }
            (None, member) => member,
        }
    })
}

/// The values given for variables that are declared sensitive.
fn arguments(text: &Text, declared: &Node, given: &Node, field: &str, secrets: &mut Vec<Secret>) {
    for (name, variable) in declared.members() {
        let value = given.get(text, &text[name.clone()]).get(text, field);
        mirrored(text, value, variable.get(text, "sensitive"), secrets);
    }
}
