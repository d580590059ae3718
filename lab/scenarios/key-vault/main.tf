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

resource "azurerm_key_vault" "main" {
  name                = "labsecrets"
  resource_group_name = "lab"
  location            = "westeurope"
  sku_name            = "standard"
  tenant_id           = data.azurerm_client_config.current.tenant_id

  access_policy {
    tenant_id          = data.azurerm_client_config.current.tenant_id
    object_id          = data.azurerm_client_config.current.object_id
    secret_permissions = ["Get", "Set"]
  }

  network_acls {
    bypass         = "AzureServices"
    default_action = "Allow"
  }
}

resource "azurerm_key_vault_secret" "greeting" {
  name         = "greeting"
  value        = "hello"
  key_vault_id = azurerm_key_vault.main.id
}

import {
  to = azurerm_key_vault.main
  id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/labsecrets"
}

import {
  to = azurerm_key_vault_secret.greeting
  id = "https://labsecrets.vault.azure.net/secrets/greeting/00000000000000000000000000000001"
}
