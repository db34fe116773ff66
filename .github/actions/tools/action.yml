name: Tools
description: Install the toolchain of every language in the matrix.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --component clippy,rustfmt --no-self-update
        rustup default "$rust"
    - uses: actions/setup-node@v4
      with: {node-version: "22"}
    - uses: actions/setup-python@v5
      with: {python-version: "3.11"}
    - uses: actions/setup-java@v4
      with: {distribution: temurin, java-version: "17"}
    - uses: actions/setup-go@v5
      with: {go-version: stable, cache: false}
