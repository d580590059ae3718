variable "host" {
  type = string
}

output "host" {
  value = var.host
}

output "ca" {
  value = file("../ca.pem")
}
