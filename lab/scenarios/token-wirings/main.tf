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

  vpc_config {
    subnet_ids = ["subnet-1", "subnet-2"]
  }
}

locals {
  name = aws_eks_cluster.main.name
}
