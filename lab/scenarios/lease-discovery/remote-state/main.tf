variable "client_id" {}

variable "client_secret" {
  sensitive = true
}

data "terraform_remote_state" "network" {
  backend = "azurerm"
  config = {
    storage_account_name = "labprod"
    container_name       = "state"
    key                  = "main.tfstate"
    use_azuread_auth     = true
    tenant_id            = "11111111-1111-1111-1111-111111111111"
    subscription_id      = "22222222-2222-2222-2222-222222222222"
    client_id            = var.client_id
    client_secret        = var.client_secret
  }
}

output "greeting" {
  value = data.terraform_remote_state.network.outputs.greeting
}
