#!/usr/bin/env bash
# client.sh AGENT [FLAG...]
# Checks an agent against the mock model, in isolation. The flags go to `acp-run check agent`, and
# SMOKE_PRESET takes the place of `auto`. SMOKE_EXCLUDE names cases to leave out, and
# SMOKE_VERB=explore searches instead.
# With SMOKE_AUTH_MODE it makes the live run instead, which needs the network.
set -euo pipefail
agent=${1:?usage: client.sh AGENT [FLAG...]}
shift
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" smoke "$agent"
require_build
acp_run=$(realpath "$(command -v "${ACP_RUN:-acp-run}")")

modules=$BUILD/node_modules
venv=$BUILD/venv/bin
platform() { node -p 'process.platform + "-" + process.arch'; }
case $agent in
  claude) command=("$modules/.bin/claude-agent-acp") ;;
  codex) command=("$modules/.bin/codex-acp") ;;
  gemini | qwen) command=("$modules/.bin/$agent" --acp) ;;
  # The launchers of these two are made by install scripts, so each is the binary for the platform.
  opencode) command=("$modules/opencode-$(platform)/bin/opencode" acp) ;;
  cline) command=("$modules/@cline/cli-$(platform)/bin/cline" --acp) ;;
  agentao) command=("$venv/agentao" --acp --stdio) ;;
  deepagents) command=("$venv/python" -m deepagents_acp) ;;
  # -x gives it a shell.
  fast-agent) command=("$venv/fast-agent-acp" -x) ;;
  gptme) command=("$venv/gptme-acp") ;;
esac

if [[ -n ${SMOKE_AUTH_MODE:-} ]]; then
  # The agents in Python have no preset of their own.
  [[ -d $modules ]] || agent=openai
  exec "$acp_run" live --preset "$agent" -- "${command[@]}"
fi

# An agent reads .env files and settings from the folder that it starts in and from those above,
# and some write there.
start=$(mktemp -d)
trap 'rm -rf "$start"' EXIT
cd "$start"
"$PACKAGE/launch/isolated.sh" "$acp_run" "${SMOKE_VERB:-check}" agent --mock-model "${SMOKE_PRESET:-auto}" "$@" \
  ${SMOKE_EXCLUDE:+--exclude "$SMOKE_EXCLUDE"} -- "${command[@]}"
