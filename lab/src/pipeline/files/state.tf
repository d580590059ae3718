resource "azurerm_storage_account" "state" {
  name                     = "${var.env}state"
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

import {
  to = azurerm_storage_account.state
  id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/${var.env}/providers/Microsoft.Storage/storageAccounts/${var.env}state"
}
