resource "azurerm_storage_account" "copy" {
  name                     = "${var.env}copy"
  resource_group_name      = var.env
  location                 = "westeurope"
  account_kind             = "StorageV2"
  account_tier             = "Standard"
  account_replication_type = "LRS"

  network_rules {
    default_action = "Deny"
    bypass         = ["AzureServices"]
    ip_rules       = ["203.0.113.20"]
  }
}
