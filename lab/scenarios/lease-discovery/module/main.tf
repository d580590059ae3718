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

module "secrets" {
  source = "git::file://SOURCE"
}
