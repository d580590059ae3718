variable "host" {
  type = string
}

provider "vault" {
  max_lease_ttl_seconds = 1200
}

data "vault_kubernetes_service_account_token" "deployer" {
  backend              = "kubernetes"
  role                 = "deployer"
  kubernetes_namespace = "default"
}

provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = file("ca.pem")
  token                  = data.vault_kubernetes_service_account_token.deployer.service_account_token
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
