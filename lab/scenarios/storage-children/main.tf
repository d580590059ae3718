terraform {
  required_providers {
    azurerm = {
      source  = "hashicorp/azurerm"
      version = "~> 4.49"
    }
  }
}

provider "azurerm" {
  resource_provider_registrations = "none"

  features {}
}

resource "azurerm_storage_account" "jobs" {
  name                     = "labjobs"
  resource_group_name      = "lab"
  location                 = "westeurope"
  account_tier             = "Standard"
  account_replication_type = "LRS"
}

resource "azurerm_storage_container" "results" {
  name                 = "results"
  storage_account_name = azurerm_storage_account.jobs.name
}

resource "azurerm_storage_queue" "pending" {
  name                 = "pending"
  storage_account_name = azurerm_storage_account.jobs.name
}
