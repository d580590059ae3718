//! The files that a job checks out.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Backend, Environment, Wrapper};
use crate::Pause;
use crate::programs;

const RESOURCES: [(&str, &str); 3] = [
    ("homes.tf", include_str!("files/homes.tf")),
    ("copy.tf", include_str!("files/copy.tf")),
    ("state.tf", include_str!("files/state.tf")),
];
const LOCK_FILE: &str = ".terraform.lock.hcl";
/// Where `init` records the backend's settings.
const LAST_INIT: &str = ".terraform/terraform.tfstate";

impl Environment<'_> {
    /// Adds `homes.tf`, `copy.tf` or `state.tf` to the root module.
    pub fn add(&self, file: &str) {
        let found = RESOURCES.iter().find(|(name, _)| *name == file);
        self.write(file, found.expect("it is one of the three").1);
    }

    /// Writes a file of the root module.
    pub fn write(&self, file: &str, text: &str) {
        self.lab.write(self.file(file), text);
    }

    /// Adds to the end of a file of the root module.
    pub fn append(&self, file: &str, text: &str) {
        self.write(file, &format!("{}{text}\n", self.read(file)));
    }

    /// Changes one thing in a file of the root module.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        self.lab.edit(&self.file(file).to_string_lossy(), old, new);
    }

    /// Replaces the expression of an account's `ip_rules`.
    #[track_caller]
    pub fn declare(&self, account: &str, ip_rules: &str) {
        let old = format!("[\"{}\"]", Self::OFFICE);
        self.edit(&format!("{account}.tf"), &old, ip_rules);
    }

    /// Moves `homes` to another resource group, which replaces it and its share.
    pub fn replace_homes(&self) {
        self.edit("homes.tf", "= var.env", r#"= "${var.env}-new""#);
        let lifecycle = "lifecycle {\n    replace_triggered_by = [azurerm_storage_account.homes.id]\n  }\n  quota ";
        self.edit("homes.tf", "quota ", lifecycle);
    }

    /// Makes the next apply wait, after its plan and before it creates or updates an account.
    pub fn pause_first(&self, pause: &Pause) {
        self.write("first.tf", &waiting_resource("first", pause, ""));
        for file in self.resource_files() {
            let line = "depends_on = [terraform_data.first]\n  location ";
            self.edit(file, "location ", line);
        }
    }

    /// Makes the next apply wait after every change, before it saves the state.
    pub fn pause_last(&self, pause: &Pause) {
        let mut others = Vec::new();
        for file in self.resource_files() {
            for line in self.read(file).lines() {
                if let ["resource ", kind, _, name, _] = line.split('"').collect::<Vec<_>>()[..] {
                    others.push(format!("{kind}.{name}"));
                }
            }
        }
        self.write(
            "last.tf",
            &waiting_resource("last", pause, &others.join(", ")),
        );
    }

    /// Lets the repository serve `other` too, and makes that its default: whatever reads the
    /// files without a job's arguments sees `other`.
    pub fn share_repository_with(&self, other: &Self, wrapper: Wrapper) {
        self.describe(other);
        self.edit(
            "main.tf",
            &format!("{:?}", self.name),
            &format!("{:?}", other.name),
        );
        // Without a wrapper, nothing runs `init` again.
        if wrapper != Wrapper::None {
            self.write(
                LAST_INIT,
                &self.read(LAST_INIT).replace(&self.name, &other.name),
            );
        }
    }

    pub(super) fn create_repository(&self) {
        let main = include_str!("files/main.tf").replace("BACKEND", self.backend_type());
        self.write("main.tf", &main.replace("ENVIRONMENT", &self.name));
        self.write("Makefile", include_str!("files/Makefile"));
        self.describe(self);
    }

    /// Writes an environment's backend settings, variables and Terragrunt unit.
    fn describe(&self, environment: &Self) {
        let (name, kind) = (&environment.name, environment.backend_type());
        let settings = match environment.backend {
            Backend::Local => format!("path = \"{}\"\n", environment.state_file().display()),
            Backend::Azure => format!(
                "resource_group_name = \"{name}\"\nstorage_account_name = \"{name}state\"\ncontainer_name = \"state\"\nkey = \"main.tfstate\"\n"
            ),
        };
        self.write(&format!("{name}.backend"), &settings);
        self.write(&format!("{name}.tfvars"), &format!("env = {name:?}\n"));
        let unit = format!(
            "terraform {{\n  source = \"../../infra\"\n}}\n\nremote_state {{\n  backend = {kind:?}\n  config = {{\n{settings}  }}\n}}\n\ninputs = {{\n  env = {name:?}\n}}\n"
        );
        let file = self
            .repository()
            .join("live")
            .join(name)
            .join("terragrunt.hcl");
        self.lab.write(file, unit);
    }

    pub(super) fn copy_root_module_of(&self, original: &Self) {
        copy(&original.file(".terraform"), &self.file(".terraform"));
        for file in original.resource_files().chain([LOCK_FILE, LAST_INIT]) {
            self.write(
                file,
                &original.read(file).replace(&original.name, &self.name),
            );
        }
    }

    /// Terragrunt runs OpenTofu, which has its own name for the provider.
    pub(super) fn check_out(&self, checkout: &Path) {
        copy(&self.repository(), checkout);
        let lock = self
            .read(LOCK_FILE)
            .replace("registry.terraform.io", "registry.opentofu.org");
        for unit in fs::read_dir(checkout.join("live"))
            .expect("it was copied")
            .flatten()
        {
            self.lab.write(unit.path().join(LOCK_FILE), &lock);
        }
    }

    fn backend_type(&self) -> &'static str {
        match self.backend {
            Backend::Local => "local",
            Backend::Azure => "azurerm",
        }
    }

    fn resource_files(&self) -> impl Iterator<Item = &'static str> {
        let names = RESOURCES.into_iter().map(|(name, _)| name);
        names.filter(|name| self.file(name).exists())
    }

    fn read(&self, file: &str) -> String {
        self.lab.read(self.file(file))
    }

    fn file(&self, name: &str) -> PathBuf {
        self.repository().join("infra").join(name)
    }
}

fn waiting_resource(name: &str, pause: &Pause, after: &str) -> String {
    format!(
        "resource \"terraform_data\" {name:?} {{\n  depends_on = [{after}]\n\n  provisioner \"local-exec\" {{\n    command = {:?}\n  }}\n}}\n",
        pause.command()
    )
}

/// Keeps the links to the providers as links.
fn copy(from: &Path, to: &Path) {
    let status = programs::command("cp").arg("-aT").args([from, to]).status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "cannot copy {}",
        from.display()
    );
}
