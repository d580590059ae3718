terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.20"
    }
  }
}

provider "azurerm" {
  resource_provider_registrations = "none"

  features {}
}

resource "azurerm_storage_account" "homes" {
  name                     = "labhomes"
  resource_group_name      = "lab"
  location                 = "westeurope"
  account_kind             = "FileStorage"
  account_tier             = "Premium"
  account_replication_type = "LRS"

  network_rules {
    default_action = "Deny"
    ip_rules       = ["192.0.2.10"]
  }
}

resource "azurerm_storage_share" "homes" {
  name                 = "homes"
  storage_account_name = azurerm_storage_account.homes.name
  quota                = 100
}

import {
  to = azurerm_storage_account.homes
  id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.Storage/storageAccounts/labhomes"
}

import {
  to = azurerm_storage_share.homes
  id = "https://labhomes.file.core.windows.net/homes"
}

import {
  for_each = toset(["greeting"])
  to       = azurerm_key_vault_secret.all[each.key]
  id       = "https://imported.vault.azure.net/secrets/${each.key}/00000000000000000000000000000001"
}

resource "azurerm_key_vault_secret" "all" {
  for_each     = toset(["greeting"])
  name         = each.key
  value        = "hello"
  key_vault_id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/imported"
}
