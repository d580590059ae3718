//! Azure: Entra's token endpoint, Resource Manager, and data planes behind their firewalls.

mod arm;
mod entra;
mod firewall;
mod key_vault;
mod storage;

use std::sync::Arc;

use serde_json::Value;

use self::arm::Arm;
use self::entra::Entra;
pub use self::entra::ServicePrincipal;
use self::storage::Storage;
use super::tokens::Tokens;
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
