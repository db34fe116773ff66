#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" hono "${TS_SDK:-}"
require_build
exec node "$BUILD/programs/hono/src/main.js" "$@"
