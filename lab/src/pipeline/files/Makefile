init:
	terraform init -reconfigure -backend-config=$(ENV).backend

plan: init
	terraform plan -var-file=$(ENV).tfvars -out tfplan

apply: init
	terraform apply -var-file=$(ENV).tfvars -auto-approve

apply-plan: init
	terraform apply tfplan
