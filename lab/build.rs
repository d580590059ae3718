//! Finds the scenarios, so that adding one edits no shared file.
//!
//! Each `pub(crate) fn` at the top level of `scenarios/FOLDER/scenario.rs` is one scenario.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=scenarios");
    let mut folders = fs::read_dir(Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("scenarios"))?
        .map(|entry| entry.map(|entry| entry.path()))
        .collect::<Result<Vec<_>, _>>()?;
    folders.sort();

    let (mut modules, mut scenarios) = (String::new(), String::new());
    for folder in folders.iter().filter(|path| path.is_dir()) {
        let file = folder.join("scenario.rs").to_string_lossy().into_owned();
        let source = fs::read_to_string(&file).map_err(|error| format!("{file}: {error}"))?;
        let functions: Vec<_> = source.lines().filter_map(scenario_function).collect();
        if functions.is_empty() {
            return Err(format!("{file} has no `pub(crate) fn NAME(lab: &Lab)`").into());
        }
        let group = folder.file_name().unwrap_or_default().to_string_lossy();
        let module = group.replace('-', "_");
        let folder = folder.to_string_lossy();
        writeln!(modules, "#[path = {file:?}] mod {module};")?;
        for function in functions {
            let name = format!("{group}/{}", function.replace('_', "-"));
            let fields = format!("name: {name:?}, folder: {folder:?}, run: {module}::{function}");
            writeln!(scenarios, "Scenario {{ {fields} }},")?;
        }
    }
    let code = format!("{modules}const SCENARIOS: &[Scenario] = &[\n{scenarios}];\n");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("scenarios.rs"), code)?;
    Ok(())
}

fn scenario_function(line: &str) -> Option<&str> {
    Some(line.strip_prefix("pub(crate) fn ")?.split_once('(')?.0)
}
