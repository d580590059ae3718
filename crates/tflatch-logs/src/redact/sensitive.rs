//! Values that a plan, a state file or `terraform output -json` marks as sensitive.
//!
//! A mark comes after its value, and a copy of the value elsewhere carries none. So the whole
//! document is read first, and the marked values are then looked for all through it. One that
//! is cut off may have lost any mark, and so loses every value.

use super::Kind;
use super::copies::Copies;
use super::field::{Field, Separator};
use super::json::{Node, Parser};
use super::secret::Secret;
use super::text::{Text, is_any};

/// Fields of which one comes before any value, also when the keys have been sorted: those of a
/// whole document, then those of an entry that was cut out of one.
#[rustfmt::skip]
pub(super) const FIELDS: &[&str] = &[
    "\"format_version", "\"terraform_version", "\"lineage", "\"configuration", "\"planned_values",
    "\"resource_changes", "\"prior_state", "\"sensitive\"", "\"sensitive\\",
    "\"mode\"", "\"actions\"", "\"instances\"", "\"schema_version\"",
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

/// Attributes that are secret by their provider's schema, which Terraform long left out of state.
/// A type stands for all that start with it. Those that a name gives away are not listed.
#[rustfmt::skip]
const BY_SCHEMA: &[(&str, &[&str])] = &[
    ("aws_iam_access_key", &["ses_smtp_password_v4"]),
    ("aws_kms_", &["plaintext"]),
    ("aws_ssm_parameter", &["value"]),
    ("azuread_application_password", &["value"]),
    ("azuread_service_principal_password", &["value"]),
    ("azurerm_key_vault_secret", &["value"]),
    ("github_", &["plaintext_value"]),
    ("helm_release", &["set_sensitive"]),
    ("kubernetes_secret", &["data", "binary_data"]),
    ("local_sensitive_file", &["content", "content_base64"]),
    ("random_bytes", &["base64", "hex"]),
    ("random_password", &["result", "bcrypt_hash"]),
    ("vault_generic_", &["data", "data_json"]),
    ("vault_kv_secret", &["data", "data_json"]),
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

/// What was read of a plan or state.
#[derive(Default)]
pub(super) struct Document {
    pub(super) secrets: Vec<Secret>,
    pub(super) end: usize,
    /// It does not close, so some of its marks may be missing.
    pub(super) is_cut_off: bool,
}

/// The document that has this field.
pub(super) fn find(text: &Text, field: &Field) -> Option<Document> {
    let quote = field
        .quote
        .filter(|_| field.separator == Separator::Colon)?;
    let name = &text[field.name.clone()];
    if !is_terraforms(text, field) {
        return None;
    }
    let mut parser = Parser::new(
        text,
        field.name.start.checked_sub(quote.escapes + 1)?,
        quote,
    );
    let mut root = parser.rest_of_object(0);
    if is_any(name, &["mode", "instances", "schema_version"]) {
        // One entry may hold a copy of what another marks.
        let others = std::iter::from_fn(|| parser.next_item());
        root = Node::Array(std::iter::once(root).chain(others).collect());
    }
    // An output's mark comes before its value.
    let is_cut_off = parser.has_stopped() && name != b"sensitive";
    Some(Document {
        secrets: secrets_in(text, &root, !is_cut_off),
        end: parser.position(),
        is_cut_off,
    })
}

/// The marked values and their copies, and unless it `has_all_marks`, every other value too.
pub(super) fn secrets_in(text: &Text, root: &Node, has_all_marks: bool) -> Vec<Secret> {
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
        if !has_all_marks {
            value.leaves(Kind::Unmarked, &mut secrets);
        }
    });
    secrets
}

/// Visits each field that holds a user's value.
fn each_value(text: &Text, node: &Node, visit: &mut impl FnMut(&Node)) {
    let has = |name| !node.get(text, name).source(text).is_empty();
    for (key, member) in node.members() {
        let key = &text[key.clone()];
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
    let kind = resource.get(text, "type").source(text);
    let Some((_, names)) = BY_SCHEMA
        .iter()
        .find(|(start, _)| kind.starts_with(start.as_bytes()))
    else {
        return;
    };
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
        for name in *names {
            attributes.get(text, name).leaves(Kind::Sensitive, secrets);
        }
    }
}

fn mirrored(text: &Text, values: &Node, marks: &Node, secrets: &mut Vec<Secret>) {
    if marks.source(text) == b"true" {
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
