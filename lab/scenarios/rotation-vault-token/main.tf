variable "host" {
  type = string
}

variable "ca" {
  type = string
}

data "vault_generic_secret" "gcp" {
  path = "gcp/impersonated-account/deployer/token"
}

provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = var.ca
  token                  = data.vault_generic_secret.gcp.data["token"]
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
