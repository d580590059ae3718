//! Terraform's machine-readable output, which HCP Terraform also shows.

use serde::Deserialize;
use serde_json::Value;

use super::{Diagnostic, Location, Origin, location};

pub(super) enum Message {
    Diagnostic(Diagnostic),
    /// What the same event says in words.
    Text(String),
}

#[derive(Deserialize)]
struct Record {
    #[serde(rename = "@message")]
    message: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    diagnostic: Option<Reported>,
}

#[derive(Deserialize)]
struct Reported {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    address: Option<String>,
    #[serde(default)]
    range: Value,
    #[serde(default)]
    snippet: Value,
}

pub(super) fn read(line: &str) -> Option<Message> {
    // A wrapper may put text before the record or after it.
    let start = line
        .find("{\"@")
        .or_else(|| line.starts_with('{').then_some(0))?;
    let mut records = serde_json::Deserializer::from_str(&line[start..]).into_iter::<Record>();
    let record = records.next()?.ok()?;
    let rest = &line[start + records.byte_offset()..];
    match record.diagnostic {
        // A paste has joined several records.
        _ if rest.contains("{\"@") => Some(Message::Text(line.replace(" {\"@", "\n{\"@"))),
        Some(reported) if record.kind == "diagnostic" => Some(Message::Diagnostic(reported.into())),
        _ => record.message.map(Message::Text),
    }
}

impl From<Reported> for Diagnostic {
    fn from(reported: Reported) -> Self {
        let block = reported.snippet["context"]
            .as_str()
            .and_then(location::address_of_block);
        let file = reported.range["filename"]
            .as_str()
            .map(|file| file.replace('\\', "/"));
        let line = u32::deserialize(&reported.range["start"]["line"]).ok();
        Self {
            origin: if reported.severity == "error" {
                Origin::Error
            } else {
                Origin::Warning
            },
            line: 0,
            text: format!("{}\n{}", reported.summary, reported.detail)
                .trim()
                .into(),
            address: reported.address.or(block),
            location: file.zip(line).map(|(file, line)| Location { file, line }),
            lines: Vec::new(),
        }
    }
}
