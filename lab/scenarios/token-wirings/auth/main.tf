variable "name" {
  type = string
}

data "aws_eks_cluster_auth" "this" {
  name = var.name
}

output "token" {
  value     = data.aws_eks_cluster_auth.this.token
  sensitive = true
}
