name: Tools
description: Install the toolchain of every language in the matrix.

runs:
  using: composite
  steps:
    - uses: ./.github/actions/rust
    - uses: actions/setup-node@v7
      with: {node-version: "22"}
    - uses: actions/setup-python@v7
      with: {python-version: "3.11"}
    - uses: actions/setup-java@v5
      with: {distribution: temurin, java-version: "17"}
    - uses: actions/setup-go@v6
      with: {go-version: stable, cache: false}
