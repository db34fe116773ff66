name: Nightly matrix

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      languages: ${{ steps.matrix.outputs.languages }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - run: cargo build --release --locked
      - uses: actions/upload-artifact@v7
        with: {name: acp-run, path: target/release/acp-run, retention-days: 3}
      - id: matrix
        run: |
          languages=$(jq -c '.languages | map_values(select(.enabled and .peers)) | keys' matrix.json)
          echo "languages=$languages" >>"$GITHUB_OUTPUT"

  # Each peer is fetched and built once, so that all legs test the same commit of it.
  prepare:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        language: ${{ fromJSON(needs.build.outputs.languages) }}
    env:
      SDK_LANGUAGE: ${{ matrix.language }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v8
        with: {name: acp-run}
      - run: chmod +x acp-run
      - run: ./acp-run --peers-ref HEAD --prepare --strict "x-rust-$SDK_LANGUAGE-*"
      # An artifact keeps neither links nor modes.
      - run: tar -czf "$SDK_LANGUAGE.tgz" .cache
      - uses: actions/upload-artifact@v7
        with:
          name: prepared-${{ matrix.language }}
          path: ${{ matrix.language }}.tgz
          retention-days: 3
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.language }}
          path: logs

  # A cell belongs to the leg of its agent, or to its client's if the agent is one of ours.
  leg:
    needs: [build, prepare]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        language: ${{ fromJSON(needs.build.outputs.languages) }}
        transport: [stdio, http, ws]
    env:
      SDK_LANGUAGE: ${{ matrix.language }}
      TRANSPORT: ${{ matrix.transport }}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v8
        with: {name: acp-run}
      - uses: actions/download-artifact@v8
        with: {pattern: prepared-*, path: prepared, merge-multiple: true}
      - run: |
          chmod +x acp-run
          for archive in prepared/*.tgz; do tar -xzf "$archive"; done
      # All are globs, since a language may lack the transport.
      - run: >-
          ./acp-run --peers-ref HEAD --prepared --strict --allow-empty
          "x-*-$SDK_LANGUAGE-$TRANSPORT" "x-$SDK_LANGUAGE-rust-*$TRANSPORT"
          "self-$SDK_LANGUAGE-*$TRANSPORT" "conf-$SDK_LANGUAGE-*-$TRANSPORT"
          --report-json "reports/$SDK_LANGUAGE-$TRANSPORT.json"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: report-${{ matrix.language }}-${{ matrix.transport }}
          path: reports
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: logs-${{ matrix.language }}-${{ matrix.transport }}
          path: logs

  page:
    needs: [build, leg]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v8
        with: {name: acp-run}
      - uses: actions/download-artifact@v8
        with: {pattern: report-*, path: reports, merge-multiple: true}
      - run: chmod +x acp-run
      - run: ./acp-run report reports/*.json --html page/index.html --report-json page/matrix.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: matrix-page, path: page}

  drift:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v4
        with: {name: acp-run}
      - run: chmod +x acp-run
      - run: ./acp-run drift >>"$GITHUB_STEP_SUMMARY"
