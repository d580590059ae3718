terraform {
  backend "BACKEND" {}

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

variable "env" {
  default = "ENVIRONMENT"
}
