terraform {
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "3.1.0"
    }
  }
}

provider "kubernetes" {}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
