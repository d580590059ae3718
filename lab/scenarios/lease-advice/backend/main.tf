terraform {
  backend "azurerm" {
    resource_group_name  = "lab"
    storage_account_name = "labstate"
    container_name       = "state"
    key                  = "main.tfstate"
    use_azuread_auth     = true
  }
}

# The account closes once this has started.
resource "terraform_data" "slow" {
  provisioner "local-exec" {
    command = "touch started; while [ ! -e closed ]; do sleep 0.1; done"
  }
}
