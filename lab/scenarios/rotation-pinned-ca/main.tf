variable "token" {
  type      = string
  sensitive = true
}

data "terraform_remote_state" "cluster" {
  backend = "local"
  config  = { path = "cluster/terraform.tfstate" }
}

provider "kubernetes" {
  host                   = data.terraform_remote_state.cluster.outputs.host
  cluster_ca_certificate = data.terraform_remote_state.cluster.outputs.ca
  token                  = var.token
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
