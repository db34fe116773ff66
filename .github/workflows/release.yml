name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  gate:
    uses: ./.github/workflows/frameworks.yml

  archive:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-14]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: scripts/release.sh
      - name: Try the archive away from the source
        run: |
          cd "$(mktemp -d)"
          tar -xzf "$GITHUB_WORKSPACE"/target/dist/*.tar.gz --strip-components 1
          test "$(./acp-run --version)" = "acp-run ${GITHUB_REF_NAME#v}"
          ./acp-run 'self-rust-*'
          ./acp-run check agent -- "$PWD/acp-run" agent --transport stdio
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.os }}
          path: target/dist

  draft:
    needs: [gate, archive]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: archive-*, path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
