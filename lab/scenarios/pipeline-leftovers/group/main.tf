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

resource "aws_security_group" "database" {
  name_prefix = "database"
  description = "first"

  ingress {
    protocol    = "tcp"
    from_port   = 5432
    to_port     = 5432
    cidr_blocks = ["192.0.2.0/24"]
  }

  lifecycle {
    create_before_destroy = true
  }
}

output "group" {
  value = aws_security_group.database.id
}
