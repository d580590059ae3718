terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 4.23"
    }
  }
}

provider "aws" {
  region = "us-east-1"
}

resource "aws_ec2_managed_prefix_list" "offices" {
  name           = "offices"
  address_family = "IPv4"
  max_entries    = 1
}

resource "aws_security_group" "database" {
  name = "database"

  ingress {
    protocol         = "tcp"
    from_port        = 5432
    to_port          = 5432
    cidr_blocks      = ["192.0.2.0/24"]
    ipv6_cidr_blocks = ["2001:db8::/48"]
    prefix_list_ids  = [aws_ec2_managed_prefix_list.offices.id]
  }
}
