terraform {
  required_providers {
    kubernetes = { source = "hashicorp/kubernetes", version = "3.1.0" }
    helm       = { source = "hashicorp/helm", version = "3.1.2" }
  }
}

variable "secrets" {
  type      = map(string)
  sensitive = true
}

resource "kubernetes_secret_v1" "typed" {
  metadata {
    name = "typed"
  }

  data = { first = var.secrets.a, second = var.secrets.b }
}

resource "kubernetes_manifest" "untyped" {
  manifest = {
    apiVersion = "v1"
    kind       = "Secret"
    metadata   = { name = "untyped", namespace = "default" }
    data       = { third = base64encode(var.secrets.c) }
  }
}

resource "helm_release" "chart" {
  name          = "chart"
  chart         = "./chart"
  set_sensitive = [{ name = "fourth", value = var.secrets.d }]
}
