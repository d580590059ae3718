# The name is a literal, and depends_on puts the read off anyway.

data "aws_eks_cluster_auth" "waits" {
  name = "prod"

  depends_on = [aws_eks_cluster.main]
}

provider "kubernetes" {
  alias                  = "waits"
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = data.aws_eks_cluster_auth.waits.token
}

resource "kubernetes_config_map_v1" "waits" {
  provider = kubernetes.waits

  metadata {
    name = "waits"
  }

  data = { replicas = "2" }
}
