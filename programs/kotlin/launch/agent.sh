#!/usr/bin/env bash
# Starts the agent.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" kotlin "${KOTLIN_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

exec_java interop.agent.MainKt "" "$@"
