name: Release

on:
  push:
    tags: ["v*"]
  # Builds and tests every system, and drafts nothing.
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  gate:
    if: github.ref_type == 'tag'
    uses: ./.github/workflows/frameworks.yml

  packages:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-26-intel, target: x86_64-apple-darwin}
          - {os: macos-26, target: aarch64-apple-darwin}
          - {os: windows-2025, target: x86_64-pc-windows-msvc}
          - {os: windows-11-arm, target: aarch64-pc-windows-msvc}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - uses: actions/setup-node@v7
        with: {node-version: "22"}
      - uses: actions/setup-python@v7
        with: {python-version: "3.13"}
      # Some tests' scripts need a later bash than the 3.2 of macOS.
      - if: runner.os == 'macOS'
        run: brew install bash
      - if: runner.os != 'Windows'
        run: cargo test --workspace --locked --no-fail-fast
      # The other tests need a Unix.
      - if: runner.os == 'Windows'
        run: cargo test --workspace --locked --no-fail-fast --test portable --test acp
      - run: scripts/release.sh "$TARGET"
      - run: scripts/try-packages.sh
      - if: github.ref_type == 'tag'
        name: The tag is the version
        run: test "$("target/$TARGET/shipped/acp-run" --version)" = "acp-run ${GITHUB_REF_NAME#v}"
      - if: runner.os != 'Windows'
        name: Run the suite away from the source
        run: cd "$(mktemp -d)" && "$GITHUB_WORKSPACE/target/$TARGET/shipped/acp-run" 'self-rust-*'
      # Every job writes this package, and one copy is enough.
      - if: matrix.target != 'x86_64-unknown-linux-musl'
        run: rm target/dist/npm/acp-run-[0-9]*.tgz
      - uses: actions/upload-artifact@v7
        with:
          name: packages-${{ matrix.target }}
          path: target/dist

  draft:
    needs: [gate, packages]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with: {pattern: packages-*, path: dist, merge-multiple: true}
      # The packages for npm's registry are no use one by one.
      - run: tar -cf dist/npm-registry.tar -C dist npm && rm -r dist/npm
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
