//! Azure: Entra's token endpoint, Resource Manager, and data planes behind their firewalls.

mod arm;
mod blobs;
mod deployments;
mod entra;
mod firewall;
mod key_vault;
mod storage;

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use self::arm::Arm;
pub use self::arm::FirewallWrite;
pub use self::blobs::Blob;
use self::entra::Entra;
pub use self::entra::ServicePrincipal;
use self::storage::Storage;
use super::tokens::Tokens;
use crate::support::lock;
use crate::{Request, Response};

/// The names that [`Azure::answer`] serves.
pub(crate) const HOSTS: [&str; 4] = [
    entra::HOST,
    arm::HOST,
    "*.core.windows.net",
    "*.vault.azure.net",
];

/// One subscription of the public cloud.
pub struct Azure {
    entra: Entra,
    arm: Arm,
    storage: Storage,
}

impl Azure {
    /// The only tenant.
    pub const TENANT: &str = "11111111-1111-1111-1111-111111111111";
    /// The only subscription.
    pub const SUBSCRIPTION: &str = "22222222-2222-2222-2222-222222222222";

    pub(crate) fn new(tokens: Arc<Tokens>) -> Self {
        Self {
            entra: Entra::new(tokens),
            arm: Arm::default(),
            storage: Storage::default(),
        }
    }

    /// A new application. Its name is its user's name on the target cluster.
    pub fn service_principal(&self, name: &str) -> ServicePrincipal {
        self.entra.register(name)
    }

    /// The name of the application behind a request's token.
    pub fn caller(&self, request: &Request) -> Option<String> {
        self.entra.caller(request)
    }

    /// The id of a resource in the group `lab`, from such as `Microsoft.Storage/storageAccounts/x`.
    pub fn id(resource: &str) -> String {
        format!(
            "/subscriptions/{}/resourceGroups/lab/providers/{resource}",
            Self::SUBSCRIPTION
        )
    }

    /// Creates a resource or merges `body` into it, as someone in the portal would.
    pub fn set(&self, id: &str, body: &Value) {
        self.arm.merge(id, body);
    }

    /// A resource as Resource Manager holds it.
    pub fn get(&self, id: &str) -> Option<Value> {
        self.arm.get(id)
    }

    /// The resources whose ids start with `scope`.
    pub fn resources(&self, scope: &str) -> Vec<Value> {
        self.arm.below(scope)
    }

    /// The sorted list of the storage account of that name, in whichever resource group it is.
    pub fn ip_rules(&self, account: &str) -> Option<Vec<String>> {
        let account = self.arm.named(arm::STORAGE_ACCOUNT, account)?;
        Some(firewall::ip_rules(&account))
    }

    /// Every write so far to the accounts and vaults whose ids start with `scope`, oldest first.
    pub fn firewall_writes(&self, scope: &str) -> Vec<FirewallWrite> {
        let mut writes = lock(&self.arm.writes).clone();
        writes.retain(|write| arm::is_in(&write.id, scope));
        writes
    }

    /// Makes each write to the accounts and vaults in `scope` take this long. The last to end wins.
    pub fn slow_writes(&self, scope: &str, time: Duration) {
        lock(&self.arm.write_times).push((scope.to_owned(), time));
    }

    /// Answers 403 to every call about a deployment in `scope`, as for a role that covers only storage.
    pub fn refuse_deployments(&self, scope: &str) {
        lock(&self.arm.without_deployments).push(scope.to_owned());
    }

    /// The blob at `ACCOUNT/CONTAINER/NAME`.
    pub fn blob(&self, path: &str) -> Option<Blob> {
        self.storage.blobs.get(path)
    }

    /// Writes the blob at `ACCOUNT/CONTAINER/NAME`, and breaks any lease on it.
    pub fn put_blob(&self, path: &str, contents: impl Into<Vec<u8>>) {
        self.storage.blobs.put(path, contents.into());
    }

    pub(crate) fn answer(&self, request: &Request) -> Response {
        match request.host.as_str() {
            entra::HOST => self.entra.answer(request),
            arm::HOST if self.caller(request).is_none() => arm::error(
                401,
                "InvalidAuthenticationToken",
                "The access token is invalid.",
            ),
            arm::HOST => self.arm.answer(request),
            host if host.ends_with(".vault.azure.net") => {
                key_vault::answer(request, &self.arm, self.entra.object_id(request))
            }
            _ => self.storage.answer(request, &self.arm),
        }
    }
}
