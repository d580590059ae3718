data "azurerm_key_vault_secret" "greeting" {
  name         = "greeting"
  key_vault_id = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/lab/providers/Microsoft.KeyVault/vaults/inmodule"
}
