//! Azure's refusals name neither the storage account nor its service. The refresh before them does.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::address::subject_of;
use crate::facts::Facts;

const MOST_KEPT: usize = 1000;

/// The start of a resource's type, and the service that holds it.
const SERVICES: &[(&str, &str)] = &[
    ("azurerm_storage_share", "file"),
    ("azurerm_storage_container", "blob"),
    ("azurerm_storage_blob", "blob"),
    ("azurerm_storage_queue", "queue"),
    ("azurerm_storage_table", "table"),
    ("azurerm_storage_data_lake", "dfs"),
];

/// The storage account of each object that was refreshed.
#[derive(Default)]
pub(crate) struct Accounts(BTreeMap<String, String>);

impl Accounts {
    pub(crate) fn read(&mut self, text: &str) {
        static REFRESH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(\S{1,300}): Refreshing state\.\.\. \[id=(?:https://([a-z0-9]{3,24})\.[a-z]+\.core\.windows\.net|\S*/storageAccounts/([a-z0-9]{3,24})[/\]])")
                .expect("a fixed pattern")
        });
        if !text.contains("azurerm_storage_") {
            return;
        }
        let room = MOST_KEPT.saturating_sub(self.0.len());
        for found in REFRESH.captures_iter(text).take(room) {
            if let Some(account) = found.get(2).or(found.get(3)) {
                self.0.insert(found[1].into(), account.as_str().into());
            }
        }
    }

    /// Adds what the error itself leaves out about the object at `address`.
    pub(crate) fn complete(&self, address: &str, facts: &mut Facts) {
        if let (None, Some(account)) = (facts.get("storage"), self.0.get(address)) {
            facts.set("storage", account);
        }
        let kind = subject_of(address).unwrap_or_default();
        let service = SERVICES.iter().find(|(start, _)| kind.starts_with(start));
        if let (None, Some((_, service))) = (facts.get("service"), service) {
            facts.set("service", *service);
        }
    }
}
