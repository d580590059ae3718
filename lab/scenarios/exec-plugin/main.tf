terraform {
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "3.1.0"
    }
  }
}

variable "host" {
  type = string
}

provider "kubernetes" {
  host                   = var.host
  cluster_ca_certificate = file("ca.pem")

  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "sh"
    args        = ["plugin.sh"]
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
