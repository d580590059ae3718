terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.20"
    }
  }
}

variable "secrets" {
  type      = map(string)
  sensitive = true
}

provider "azurerm" {
  client_secret                   = var.secrets[terraform.workspace]
  resource_provider_registrations = "none"

  features {}
}

data "azurerm_key_vault_secret" "greeting" {
  name         = "greeting"
  key_vault_id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/keys-${terraform.workspace}"
}
