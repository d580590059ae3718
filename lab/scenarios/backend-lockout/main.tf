terraform {
  backend "azurerm" {
    resource_group_name  = "lab"
    storage_account_name = "labstate"
    container_name       = "state"
    key                  = "prod.tfstate"
  }

  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.20"
    }
  }
}

provider "azurerm" {
  resource_provider_registrations = "none"

  features {
    storage {
      data_plane_available = false
    }
  }
}

resource "azurerm_storage_account" "archive" {
  name                     = "labarchive"
  resource_group_name      = "lab"
  location                 = "westeurope"
  account_tier             = "Standard"
  account_replication_type = "LRS"

  network_rules {
    default_action = "Deny"
  }
}

resource "azurerm_storage_account" "state" {
  name                     = "labstate"
  resource_group_name      = "lab"
  location                 = "westeurope"
  account_tier             = "Standard"
  account_replication_type = "LRS"

  network_rules {
    default_action = "Allow"
  }
}

import {
  to = azurerm_storage_account.state
  id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.Storage/storageAccounts/labstate"
}
