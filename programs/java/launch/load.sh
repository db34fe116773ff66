#!/usr/bin/env bash
# Starts many clients at once.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" java "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

exec_java interop.client.Load -XX:TieredStopAtLevel=1 "$@"
