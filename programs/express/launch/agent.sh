#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" express "${TS_SDK:-}"
require_build
exec node "$BUILD/programs/express/src/main.js" "$@"
