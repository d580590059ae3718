//! A team's repository, its environments on Azure, and the CI jobs that deploy them.
//!
//! The root module is in `infra/`, and is made of the files in `files/`. Every account is closed to
//! all but [`Environment::OFFICE`] until a scenario edits it.

mod job;
mod outcome;
mod repository;

use std::net::Ipv4Addr;
use std::path::PathBuf;

use serde_json::{Value, json};

pub use self::job::{Job, Wrapper};
use crate::{Azure, Lab, ServicePrincipal};

/// Where the state is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// In a file that every machine can reach.
    Local,
    /// In the storage account `NAMEstate`, behind its firewall.
    Azure,
}

/// A resource group, a state, and the repository that describes them.
pub struct Environment<'lab> {
    lab: &'lab Lab,
    /// Its resource group, and how its accounts' names start.
    pub name: String,
    backend: Backend,
    principal: ServicePrincipal,
}

impl<'lab> Environment<'lab> {
    /// The IP address that every list declares.
    pub const OFFICE: Ipv4Addr = Ipv4Addr::new(203, 0, 113, 20);

    /// An environment with a backend and no state. No other's name may start with `name`.
    pub fn new(lab: &'lab Lab, name: &str, backend: Backend) -> Self {
        let environment = Self {
            lab,
            name: name.to_owned(),
            backend,
            principal: lab.azure().service_principal(name),
        };
        if backend == Backend::Azure {
            let rules = json!({ "defaultAction": "Deny", "bypass": "AzureServices", "ipRules": [{ "value": Self::OFFICE }] });
            let account = json!({ "kind": "StorageV2", "location": "westeurope", "sku": { "name": "Standard_LRS" }, "properties": { "networkAcls": rules } });
            lab.azure().set(&environment.id("state"), &account);
        }
        environment.create_repository();
        environment
    }

    /// A new environment in which the office has applied these of `homes.tf`, `copy.tf` and `state.tf`.
    pub fn deployed(lab: &'lab Lab, name: &str, backend: Backend, files: &[&str]) -> Self {
        let environment = Self::new(lab, name, backend);
        for file in files {
            environment.add(file);
        }
        environment.deploy();
        environment
    }

    /// Applies the repository from the office, without tflatch. Later jobs start initialised.
    pub fn deploy(&self) {
        let office = self.lab.machine("office", Self::OFFICE);
        let runner = office.runner().untraced().envs(self.principal.env());
        let runner = runner.dir(self.repository().join("infra"));
        let backend = format!("-backend-config={}.backend", self.name);
        runner.terraform(&["init", &backend]).passes();
        runner.forget_checksums();
        let variables = format!("-var-file={}.tfvars", self.name);
        runner
            .terraform(&["apply", "-auto-approve", &variables])
            .passes();
    }

    /// The same resources, state and repository under another name, without running Terraform.
    pub fn duplicate(&self, name: &str) -> Self {
        let twin = Self::new(self.lab, name, self.backend);
        let renamed = |value: &Value| value.to_string().replace(&self.name, name);
        for resource in self.lab.azure().resources(&self.scope()) {
            let resource: Value = serde_json::from_str(&renamed(&resource)).expect("it is JSON");
            let id = resource["id"].as_str().unwrap_or_default();
            self.lab.azure().set(id, &resource);
        }
        twin.put_state(&renamed(&self.state()));
        twin.copy_root_module_of(self);
        twin
    }

    /// How the ids of its resources start.
    pub fn scope(&self) -> String {
        format!(
            "/subscriptions/{}/resourceGroups/{}",
            Azure::SUBSCRIPTION,
            self.name
        )
    }

    /// The id of its account `homes`, `copy` or `state`.
    pub fn id(&self, account: &str) -> String {
        format!(
            "{}/providers/Microsoft.Storage/storageAccounts/{}{account}",
            self.scope(),
            self.name
        )
    }

    /// The flag that leases one of its accounts by name.
    pub fn open(&self, account: &str) -> String {
        format!("--open=azure-storage:{}", self.id(account))
    }

    /// The state in the backend, or null.
    pub fn state(&self) -> Value {
        let contents = match self.backend {
            Backend::Local => std::fs::read(self.state_file()).ok(),
            Backend::Azure => self
                .lab
                .azure()
                .blob(&self.blob())
                .map(|blob| blob.contents),
        };
        serde_json::from_slice(&contents.unwrap_or_default()).unwrap_or_default()
    }

    /// The state's blob, as [`Azure::blob`] names it.
    pub fn blob(&self) -> String {
        format!("{}state/state/main.tfstate", self.name)
    }

    fn put_state(&self, state: &str) {
        match self.backend {
            Backend::Local => drop(self.lab.write(self.state_file(), state)),
            Backend::Azure => self.lab.azure().put_blob(&self.blob(), state),
        }
    }

    fn state_file(&self) -> PathBuf {
        self.folder().join("main.tfstate")
    }

    /// The folder with its repository and its jobs' checkouts.
    pub fn folder(&self) -> PathBuf {
        self.lab.path(&self.name)
    }

    fn repository(&self) -> PathBuf {
        self.folder().join("repository")
    }
}
