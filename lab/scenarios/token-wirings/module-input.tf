# A known value that arrives through a module input puts nothing off.

module "input" {
  source = "./auth"
  name   = aws_eks_cluster.main.name
}

provider "kubernetes" {
  alias                  = "module_input"
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = module.input.token
}

resource "kubernetes_config_map_v1" "module_input" {
  provider = kubernetes.module_input

  metadata {
    name = "module-input"
  }

  data = { replicas = "2" }
}
