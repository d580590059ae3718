name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  all:
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt --no-self-update
      # The tunnel's scenarios run containers, which takes root.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" RUSTUP_TOOLCHAIN=1.95 .ci/run
