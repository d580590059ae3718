# A known value that arrives through a local puts nothing off.

data "aws_eks_cluster_auth" "local" {
  name = local.name
}

provider "kubernetes" {
  alias                  = "local"
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = data.aws_eks_cluster_auth.local.token
}

resource "kubernetes_config_map_v1" "local" {
  provider = kubernetes.local

  metadata {
    name = "local"
  }

  data = { replicas = "2" }
}
