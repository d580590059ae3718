//! The clouds' own API models, exported once from their SDKs for the lab to validate calls with.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::tools::{self, Tool};

const EXPORTER: &str = include_str!("api_models.py");

/// Each release of an Azure SDK describes one `api-version`, which must be the one that tflatch sends.
const SDKS: [&str; 9] = [
    "azure-mgmt-containerservice==40.2.0",
    "azure-mgmt-keyvault==14.0.1",
    "azure-mgmt-postgresqlflexibleservers==2.0.0",
    "azure-mgmt-resource-deployments==1.0.0",
    "azure-mgmt-resource-locks==1.0.0",
    "azure-mgmt-sql==4.0.0",
    "azure-mgmt-storage==25.0.0",
    "botocore==1.45.11",
    "google-api-python-client==2.204.1",
];

/// A folder with one JSON file for each API.
pub(crate) fn export(python: Tool) -> Result<PathBuf> {
    let mut pins = DefaultHasher::new();
    (EXPORTER, SDKS).hash(&mut pins);
    tools::cached(&format!("api-models-{:016x}", pins.finish()), |folder| {
        let (python, packages) = (python.program("python")?, TempDir::new()?);
        tools::succeed(
            Command::new(&python)
                .args("-m pip install --quiet --no-deps --no-compile --target".split(' '))
                .arg(packages.path())
                .args(SDKS),
        )?;
        fs::create_dir(folder)?;
        tools::succeed(
            Command::new(&python)
                .args(["-c", EXPORTER])
                .args([packages.path(), folder]),
        )
    })
}
