# Every value with "hush" in it is a secret that no output may hold.

variable "secret" {
  default = "hush-default"
}

terraform {
  backend "azurerm" {
    storage_account_name = "state"
    container_name       = "state"
    sas_token            = "sv=1&sig=hush-sas"
  }
}

provider "aws" {}

provider "aws" {
  alias      = "keys"
  access_key = "id"
  secret_key = var.secret
  token      = "hush-session"
}

provider "aws" {
  alias = "web"

  assume_role_with_web_identity {
    role_arn           = "role"
    web_identity_token = "hush-web"
  }
}

provider "aws" {
  alias   = "process"
  profile = "process"
}

provider "aws" {
  alias   = "sso"
  profile = "sso"
}

provider "google" {}

provider "google" {
  alias       = "key"
  credentials = "{\"type\": \"service_account\", \"client_email\": \"e\", \"private_key\": \"hush-key\"}"
}

provider "google" {
  alias        = "token"
  access_token = file("secret")
}

provider "azurerm" {
  client_secret = "hush-client"
  oidc_token    = "hush-oidc"
}

provider "vault" {}

provider "vault" {
  alias = "login"
  token = "hush-vault"

  auth_login {
    path       = "auth/userpass/login/me"
    parameters = { password = "hush-password" }
  }

  headers {
    name  = "x-gateway"
    value = "hush-header"
  }
}

provider "kubernetes" {
  config_path = "kubeconfig"
}

provider "kubernetes" {
  alias     = "exec"
  host      = "https://cluster.test/?signature=hush-query"
  token     = ""
  proxy_url = "http://me:hush-proxy@127.0.0.1:0"

  exec {
    api_version = "client.authentication.k8s.io/v1"
    command     = "kubelogin"
    args        = ["get-token", "--server-id", "s", "--client-secret", "hush-flag", "--password=hush-joined", var.secret]
    env         = { AZURE_CLIENT_SECRET = "hush-env" }
  }
}

provider "helm" {
  kubernetes = {
    host               = "https://cluster.test"
    client_certificate = "hush-certificate"
    client_key         = "hush-client-key"
  }
}

module "private" {
  source = "host.test/acme/network/aws"
}

module "git" {
  source = "git::https://me:hush-git@git.test/network.git"
}
