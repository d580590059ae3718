provider "aws" {
  region = "us-east-1"
}

variable "secrets" {
  type      = map(string)
  sensitive = true
}

resource "aws_secretsmanager_secret" "first" {
  name = "first"
}

resource "aws_secretsmanager_secret_version" "first" {
  secret_id     = aws_secretsmanager_secret.first.id
  secret_string = jsonencode({ first = var.secrets.a })
}

resource "aws_ssm_parameter" "second" {
  name  = "second"
  type  = "SecureString"
  value = var.secrets.b
}

resource "aws_iam_user" "app" {
  name = "app"
}

resource "aws_iam_access_key" "app" {
  user = aws_iam_user.app.name
}
