# A module call hands its depends_on to every read inside it.

module "waits" {
  source = "./auth"
  name   = "prod"

  depends_on = [aws_eks_cluster.main]
}

provider "kubernetes" {
  alias                  = "module_waits"
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = module.waits.token
}

resource "kubernetes_config_map_v1" "module_waits" {
  provider = kubernetes.module_waits

  metadata {
    name = "module-waits"
  }

  data = { replicas = "2" }
}
