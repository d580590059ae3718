terraform {
  backend "azurerm" {
    resource_group_name = "lab"
    container_name      = "state"
    key                 = "main.tfstate"
    use_azuread_auth    = true
  }
}

output "greeting" {
  value = "hello"
}
