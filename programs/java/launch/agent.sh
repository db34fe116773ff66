#!/usr/bin/env bash
# Starts the agent. A cell is too short for the optimising compiler to pay, and says so in AGENT_JIT.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" java "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

exec_java interop.agent.Main "${AGENT_JIT:-}" "$@"
