#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" fastify "${TS_SDK:-}"
require_build
exec node "$BUILD/programs/fastify/src/main.js" "$@"
