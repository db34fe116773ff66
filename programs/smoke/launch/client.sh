#!/usr/bin/env bash
# client.sh AGENT [FLAG...]
# Checks an agent against the mock model, in isolation. The flags go to `acp-run check agent`.
# With SMOKE_AUTH_MODE it makes the live run instead, which needs the network.
set -euo pipefail
agent=${1:?usage: client.sh AGENT [FLAG...]}
shift
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" smoke "$agent"
require_build
acp_run=$(realpath "$(command -v "${ACP_RUN:-acp-run}")")

modules=$BUILD/node_modules
case $agent in
  claude) command=("$modules/.bin/claude-agent-acp") ;;
  codex) command=("$modules/.bin/codex-acp") ;;
  gemini | qwen) command=("$modules/.bin/$agent" --acp) ;;
  # Its launcher is made by an install script, so this is the binary for the platform.
  opencode) command=("$modules/opencode-$(node -p 'process.platform + "-" + process.arch')/bin/opencode" acp) ;;
esac

if [[ -n ${SMOKE_AUTH_MODE:-} ]]; then exec "$acp_run" live --preset "$agent" -- "${command[@]}"; fi

# An agent reads .env files and settings from the folder that it starts in, and from those above.
cd /
exec "$PACKAGE/launch/isolated.sh" "$acp_run" check agent --mock-model "$agent" "$@" -- "${command[@]}"
