//! Turns queries, and EC2's forms and XML, into JSON whose leaves are strings.

use roxmltree::{Document, Node};
use serde_json::{Map, Value};

pub(super) fn query(query: &str) -> Value {
    form_urlencoded::parse(query.as_bytes()).collect()
}

/// `Filter.1.Name=a` becomes `{"Filter": [{"Name": "a"}]}`.
pub(super) fn form(form: &[u8]) -> Value {
    let mut root = Value::Object(Map::new());
    for (key, value) in form_urlencoded::parse(form) {
        let leaf = key.split('.').fold(&mut root, |parent, name| {
            if !parent.is_object() {
                *parent = Value::Object(Map::new());
            }
            &mut parent[name]
        });
        *leaf = value.into();
    }
    with_lists(root)
}

/// An object whose keys are 1 to N is a list.
fn with_lists(value: Value) -> Value {
    let Value::Object(fields) = value else {
        return value;
    };
    let is_list = (1..=fields.len()).all(|index| fields.contains_key(&index.to_string()));
    let fields = fields.into_iter();
    if is_list {
        fields.map(|(_, item)| with_lists(item)).collect()
    } else {
        fields
            .map(|(name, field)| (name, with_lists(field)))
            .collect()
    }
}

/// None unless it is well-formed and its root element has that name.
pub(super) fn xml(text: &str, root: &str) -> Option<Value> {
    let document = Document::parse(text).ok()?;
    let element = document.root_element();
    (element.tag_name().name() == root).then(|| contents(element))
}

fn contents(element: Node) -> Value {
    let children = || element.children().filter(Node::is_element);
    if children().next().is_none() {
        element.text().unwrap_or_default().trim().into()
    } else if children().all(|child| child.tag_name().name() == "item") {
        children().map(contents).collect()
    } else {
        children()
            .map(|child| (child.tag_name().name(), contents(child)))
            .collect()
    }
}
