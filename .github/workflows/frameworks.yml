name: Framework smoke gate

on:
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  smoke:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: cargo build --release --locked
      - run: target/release/acp-run --tag fw --peer java-sdk=HEAD --strict --html logs/frameworks.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: frameworks, path: logs}
