provider "vault" {
  auth_login {
    path = "auth/approle/login"

    parameters = {
      role_id   = "deployer"
      secret_id = var.secret_id
    }
  }
}

variable "secret_id" {
  type      = string
  sensitive = true
}

variable "policies" {
  type    = set(string)
  default = ["deployer", "readers"]
}

resource "vault_policy" "team" {
  for_each = var.policies

  name   = each.key
  policy = file("everything.hcl")
}

resource "vault_approle_auth_backend_role" "deployer" {
  role_name      = "deployer"
  role_id        = "deployer"
  token_policies = ["deployer"]
}

import {
  to = vault_approle_auth_backend_role.deployer
  id = "auth/approle/role/deployer"
}
