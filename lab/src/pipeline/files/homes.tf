resource "azurerm_storage_account" "homes" {
  name                     = "${var.env}homes"
  resource_group_name      = var.env
  location                 = "westeurope"
  account_kind             = "FileStorage"
  account_tier             = "Premium"
  account_replication_type = "LRS"

  network_rules {
    default_action = "Deny"
    bypass         = ["AzureServices"]
    ip_rules       = ["203.0.113.20"]
  }
}

# With the account's name in place of its id, the provider goes through the firewall.
resource "azurerm_storage_share" "homes" {
  name                 = "homes"
  storage_account_name = azurerm_storage_account.homes.name
  quota                = 100
}
