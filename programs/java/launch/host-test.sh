#!/usr/bin/env bash
# Tests the Jetty host of an agent that is running.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" java "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

exec_java interop.hosttest.Main -XX:TieredStopAtLevel=1 "$@"
