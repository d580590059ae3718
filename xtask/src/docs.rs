//! The generated pages under docs/, made from what `tflatch rule` prints.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace;

/// A key of `tflatch rule --format json`, which also names the page, its title and its first line.
const PAGES: [(&str, &str, &str); 2] = [
    ("rules", "Rules", "What `tflatch check` looks for."),
    ("causes", "Causes", "What `tflatch explain` can name."),
];

/// Writes the generated pages, or with `check` fails when one is stale.
pub fn run(check: bool) -> Result<()> {
    let output = Command::new(workspace::build("tflatch", "dev")?)
        .args(["rule", "--format", "json"])
        .output()?;
    let all: Value =
        serde_json::from_slice(&output.stdout).context("`tflatch rule` gave no JSON")?;
    for (key, title, purpose) in PAGES {
        let path = workspace::root().join(format!("docs/{key}.md"));
        let page = render(title, purpose, all[key].as_array().context("no pages")?)?;
        if check {
            ensure!(
                fs::read_to_string(&path).is_ok_and(|text| text == page),
                "docs/{key}.md is stale; run `cargo xtask docs`"
            );
        } else {
            fs::write(path, page)?;
        }
    }
    Ok(())
}

fn render(title: &str, purpose: &str, entries: &[Value]) -> Result<String> {
    let text = |entry: &Value, field| entry[field].as_str().unwrap_or_default().to_owned();
    let mut page = format!(
        "<!-- Written by `cargo xtask docs`. Edit the sources in crates/. -->\n\n\
         # {title}\n\n{purpose} `tflatch rule ID` prints one entry.\n\n| Id | Summary |\n|---|---|\n"
    );
    for entry in entries {
        let id = text(entry, "id");
        writeln!(
            page,
            "| [{id}](#{id}) | {} |",
            text(entry, "summary").replace('|', "\\|")
        )?;
    }
    for entry in entries {
        page.push('\n');
        let mut in_code = false;
        for line in text(entry, "page").lines() {
            in_code ^= line.starts_with("```");
            let deeper = if line.starts_with('#') && !in_code {
                "#"
            } else {
                ""
            };
            writeln!(page, "{deeper}{line}")?;
        }
    }
    Ok(page)
}
