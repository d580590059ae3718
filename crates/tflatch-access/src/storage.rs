//! What the azurerm provider reads of a storage account.

use tflatch_catalog::Version;
use tflatch_config::Instance;

use crate::AccessMap;

/// The provider's version, if it fetches this account's queue or website settings from the data
/// plane on every refresh. Release 5 never does.
pub fn reads_own_data_plane(map: &AccessMap, account: &Instance) -> Option<Version> {
    let is_turned_off = map.links.provider_block(account).is_some_and(|provider| {
        let flags = provider.settings_at("features.storage.data_plane_available");
        flags.iter().any(|flag| flag.value.bool() != Some(true))
    });
    let view = map.evaluator.view(account);
    let kind = view
        .get("account_kind")
        .map_or(Some("StorageV2".into()), |_| view.text("account_kind"))?;
    let has_queues = kind == "Storage" && view.text("account_tier").as_deref() == Some("Standard");
    let is_read = has_queues || matches!(kind.as_str(), "StorageV2" | "BlockBlobStorage");

    let version = map.links.provider(account).selection.version();
    (is_read && !is_turned_off && version < Version::new(5, 0, 0)).then_some(version)
}
