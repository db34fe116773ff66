#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" quarkus "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"
exec_framework -jar "$BUILD/quarkus-app/quarkus-run.jar" client "$@"
