# With a condition, every dependency counts, however indirect.

data "aws_eks_cluster_auth" "postcondition" {
  name = local.name

  lifecycle {
    postcondition {
      condition     = self.token != ""
      error_message = "The token is empty."
    }
  }
}

provider "kubernetes" {
  alias                  = "postcondition"
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = data.aws_eks_cluster_auth.postcondition.token
}

resource "kubernetes_config_map_v1" "postcondition" {
  provider = kubernetes.postcondition

  metadata {
    name = "postcondition"
  }

  data = { replicas = "2" }
}
