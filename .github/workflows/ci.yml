name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      # .ci/run takes the tools that it lacks from conda-forge, and isolates real agents in a namespace.
      - uses: mamba-org/setup-micromamba@v3
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v7
        with: {name: logs, path: logs}
