variable "host" {}
variable "ca" {}
variable "token" {}
variable "release" { default = 1 }
variable "name" { default = "prod" }

variable "members" {
  type    = set(string)
  default = ["alice"]
}

# As with a real cluster, the provider has no settings while this has a pending change.
resource "terraform_data" "cluster" {
  input            = { host = var.host, release = var.release }
  triggers_replace = var.name
}

resource "terraform_data" "grant" {
  for_each = var.members
}

provider "kubernetes" {
  host                   = terraform_data.cluster.output.host
  cluster_ca_certificate = var.ca
  token                  = var.token
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { release = var.release }

  depends_on = [terraform_data.grant]
}

resource "terraform_data" "unrelated" {}
