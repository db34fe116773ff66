name: Rust
description: Install the Rust that Cargo.toml names, which also pins clippy and rustfmt.

runs:
  using: composite
  steps:
    - shell: bash
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --component clippy,rustfmt --no-self-update
        rustup default "$rust"
