variable "secrets" {
  type      = map(string)
  sensitive = true
}

resource "vault_mount" "flat" {
  path = "flat"
  type = "kv"
}

resource "vault_generic_secret" "flat" {
  path      = "${vault_mount.flat.path}/app"
  data_json = jsonencode({ first = var.secrets.a })
}

resource "vault_kv_secret_v2" "versioned" {
  mount     = "secret"
  name      = "app"
  data_json = jsonencode({ second = var.secrets.b, nested = { third = var.secrets.c } })
}

resource "vault_auth_backend" "approle" {
  type = "approle"
  path = "machines"
}

resource "vault_approle_auth_backend_role" "ci" {
  backend   = vault_auth_backend.approle.path
  role_name = "ci"
}

resource "vault_approle_auth_backend_role_secret_id" "ci" {
  backend   = vault_auth_backend.approle.path
  role_name = vault_approle_auth_backend_role.ci.role_name
  secret_id = var.secrets.d
}
