data "vault_generic_secret" "gcp" {
  path = "gcp/impersonated-account/deployer/token"
}

provider "google" {
  project      = "lab-project"
  access_token = data.vault_generic_secret.gcp.data["token"]
}

data "google_client_config" "current" {}

data "google_container_cluster" "main" {
  name     = "prod"
  location = "europe-west1"
}

provider "kubernetes" {
  host                   = "https://${data.google_container_cluster.main.endpoint}"
  cluster_ca_certificate = base64decode(data.google_container_cluster.main.master_auth[0].cluster_ca_certificate)
  token                  = data.google_client_config.current.access_token
}

resource "kubernetes_manifest" "settings" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "settings", namespace = "default" }
    data       = { replicas = "2" }
  }
}
