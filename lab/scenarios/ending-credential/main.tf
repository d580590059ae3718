terraform {
  backend "s3" {
    bucket = "state"
    key    = "main.tfstate"
  }
}

resource "terraform_data" "first" {}
