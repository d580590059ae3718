# This works on a laptop. In a CI pod, the pod's own token is sent in place of `var.token`.

terraform {
  required_providers {
    kubernetes = {
      source  = "hashicorp/kubernetes"
      version = "1.10.0"
    }
  }
}

variable "host" {
  type = string
}

variable "token" {
  type      = string
  sensitive = true
}

provider "kubernetes" {
  load_config_file = false
  host             = var.host
  token            = var.token
}

resource "kubernetes_namespace" "checkout" {
  metadata {
    name = "checkout"
  }
}
