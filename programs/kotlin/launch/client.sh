#!/usr/bin/env bash
# Starts the client. A run is too short for the optimising compiler to pay.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" kotlin "${KOTLIN_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

exec_java interop.client.MainKt -XX:TieredStopAtLevel=1 "$@"
