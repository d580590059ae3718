terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 5.100"
    }
  }
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_eks_cluster" "main" {
  name     = "prod"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  tags     = { team = "platform" }

  bootstrap_self_managed_addons = false

  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = false
  }

  vpc_config {
    subnet_ids = ["subnet-1", "subnet-2"]
  }
}

data "aws_caller_identity" "current" {}

variable "administrators" {
  type    = set(string)
  default = ["runner", "alice"]
}

locals {
  principals = {
    runner = data.aws_caller_identity.current.arn
    alice  = "arn:aws:iam::123456789012:user/alice"
  }
}

resource "aws_eks_access_entry" "administrator" {
  for_each = var.administrators

  cluster_name  = aws_eks_cluster.main.name
  principal_arn = local.principals[each.key]
}

data "aws_eks_cluster_auth" "main" {
  name = "prod"
}

provider "kubernetes" {
  host                   = aws_eks_cluster.main.endpoint
  cluster_ca_certificate = base64decode(aws_eks_cluster.main.certificate_authority[0].data)
  token                  = data.aws_eks_cluster_auth.main.token
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name = "settings"
  }

  data = { replicas = "2" }

  depends_on = [aws_eks_access_entry.administrator]
}
