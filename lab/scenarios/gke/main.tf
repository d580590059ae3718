provider "google" {
  project = "lab-project"
}

resource "google_container_cluster" "main" {
  name                = "prod"
  location            = "europe-west1"
  deletion_protection = true
}

import {
  to = google_container_cluster.main
  id = "projects/lab-project/locations/europe-west1/clusters/prod"
}

data "google_container_cluster" "main" {
  name     = google_container_cluster.main.name
  location = "europe-west1"
}

data "google_client_config" "current" {}

provider "kubernetes" {
  host                   = "https://${data.google_container_cluster.main.endpoint}"
  cluster_ca_certificate = base64decode(data.google_container_cluster.main.master_auth[0].cluster_ca_certificate)
  token                  = data.google_client_config.current.access_token
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }
}
