//! Compares one message with its shape in a model.

use serde_json::Value;

use super::model::{Model, Shape};
use crate::clouds::firewalls::UNKNOWN_FIELD;

/// What a value was read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Encoding {
    Json,
    /// A query, a form or XML, in which numbers and booleans are strings.
    Text,
}

pub(super) struct Validator<'a> {
    pub(super) model: &'a Model,
    pub(super) is_request: bool,
    pub(super) encoding: Encoding,
}

impl Validator<'_> {
    /// Each violation starts with the path of its field, below `path`.
    pub(super) fn violations(&self, value: &Value, shape: &Shape, path: &str) -> Vec<String> {
        let mut found = Vec::new();
        self.visit(value, shape, path, &mut found);
        found
    }

    fn visit(&self, value: &Value, shape: &Shape, path: &str, found: &mut Vec<String>) {
        match (shape, value) {
            (Shape::Named { name }, _) => self.visit(value, &self.model.shapes[name], path, found),
            (Shape::Object { fields }, Value::Object(given)) => {
                for (name, value) in given {
                    let path = format!("{path}.{name}");
                    match fields.get(name) {
                        None if name == UNKNOWN_FIELD => {}
                        None => found.push(format!("{path} is not in the model")),
                        Some(field) if field.read_only && self.is_request => {
                            found.push(format!("{path} is read-only"));
                        }
                        // All three clouds take null for a field that is left out.
                        Some(_) if value.is_null() => {}
                        Some(field) => self.visit(value, &field.shape, &path, found),
                    }
                }
                let missing = fields.iter().filter(|(name, field)| {
                    field.required && !(field.read_only && self.is_request) && value[name].is_null()
                });
                found.extend(missing.map(|(name, _)| format!("{path}.{name} is required")));
            }
            (Shape::List { of }, Value::Array(items)) => {
                for item in items {
                    self.visit(item, of, &format!("{path}[]"), found);
                }
            }
            (Shape::Map { of }, Value::Object(entries)) => {
                for entry in entries.values() {
                    self.visit(entry, of, &format!("{path}.*"), found);
                }
            }
            (Shape::Enum { values }, Value::String(text)) if !values.contains(text) => {
                found.push(format!("{path} is {value}, not one of {values:?}"));
            }
            _ => found.extend(
                self.expected_type(value, shape)
                    .map(|expected| format!("{path} is not {expected}")),
            ),
        }
    }

    /// None if the value has the right type.
    fn expected_type(&self, value: &Value, shape: &Shape) -> Option<&'static str> {
        let text = value.as_str().filter(|_| self.encoding == Encoding::Text);
        let parsed = text.and_then(|text| serde_json::from_str(text).ok());
        let scalar = parsed.as_ref().unwrap_or(value);
        let (expected, is_right) = match shape {
            Shape::Any | Shape::Named { .. } => return None,
            Shape::Boolean => ("a boolean", scalar.is_boolean()),
            Shape::Integer => ("an integer", scalar.is_i64()),
            Shape::Number => ("a number", scalar.is_number()),
            Shape::String | Shape::Enum { .. } => ("a string", value.is_string()),
            Shape::Timestamp => ("a timestamp", value.is_number() || value.is_string()),
            // An empty XML element stands for an empty list or object too.
            Shape::List { .. } => ("a list", text == Some("")),
            Shape::Map { .. } | Shape::Object { .. } => ("an object", text == Some("")),
        };
        (!is_right).then_some(expected)
    }
}
