variable "host" {
  type = string
}

variable "token" {
  type      = string
  sensitive = true
}

provider "kubernetes" {
  alias                  = "prod"
  host                   = var.host
  cluster_ca_certificate = file("ca.pem")
  token                  = var.token
}

module "app" {
  source = "./app"
}
