name: tflatch run
description: Run Terraform or OpenTofu with temporary firewall rules, and remove the rules even if the job is cancelled.
inputs:
  command:
    description: The command, such as `terraform apply -auto-approve`. It is split into arguments, and no shell interprets it.
    required: true
  flags:
    description: Flags for `tflatch run`, such as `--open auto`.
    default: ""
  working-directory:
    description: The root module's folder.
    default: .
runs:
  using: node24
  main: main.mjs
  post: post.mjs
  post-if: always()
