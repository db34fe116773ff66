name: ACP check
description: Check an Agent Client Protocol agent or client, or an Animus plugin, with acp-run.

inputs:
  subject:
    description: What is checked, one of agent, client and plugin.
    default: agent
  command:
    description: Its command line. Quotes group words, and nothing is expanded.
    default: ""
  args:
    description: More flags for `acp-run check`, split in the same way.
    default: ""
  working-directory:
    description: Where the check runs.
    default: .

outputs:
  reports:
    description: The folder with report.json, junit.xml and report.html.
    value: ${{ steps.check.outputs.reports }}

runs:
  using: composite
  steps:
    - id: release
      shell: bash
      env:
        REPOSITORY: ${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/.github/download.sh"
    # hashFiles sees only the workspace, and an action's files lie outside it.
    - id: source
      if: steps.release.outputs.found == 'false'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        hash=$(find . -type f ! -path './.git/*' | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "key=acp-run-$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-}-$hash" >>"$GITHUB_OUTPUT"
    - id: cache
      if: steps.release.outputs.found == 'false'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/acp-run
        key: ${{ steps.source.outputs.key }}
    - if: steps.release.outputs.found == 'false' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$rust" --profile minimal --no-self-update
        cargo "+$rust" install --locked --path . --root "$RUNNER_TEMP/acp-run" --target-dir "$RUNNER_TEMP/acp-run-build"
    # Saved now, so that a check that fails does not cost the next run a build.
    - if: steps.release.outputs.found == 'false' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/acp-run
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/acp-run/bin" >>"$GITHUB_PATH"
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SUBJECT: ${{ inputs.subject }}
        COMMAND: ${{ inputs.command }}
        ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/.github/check.sh"
