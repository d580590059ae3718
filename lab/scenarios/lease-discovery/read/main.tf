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

data "azurerm_client_config" "current" {}

data "azurerm_key_vault" "shared" {
  name                = "byname"
  resource_group_name = "lab"
}

data "azurerm_key_vault_secret" "by_name" {
  name         = "greeting"
  key_vault_id = data.azurerm_key_vault.shared.id
}

ephemeral "azurerm_key_vault_secret" "by_id" {
  name         = "greeting"
  key_vault_id = "/subscriptions/${data.azurerm_client_config.current.subscription_id}/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/byid"
}

data "azurerm_storage_container" "by_name" {
  name                 = "files"
  storage_account_name = "labfiles"
}

data "azurerm_key_vault_secret" "turned_off" {
  count        = 0
  name         = "greeting"
  key_vault_id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/unused"
}
