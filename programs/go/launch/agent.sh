#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" go "${GO_SDK:-}"

require_build
STEPS_JSON=$ROOT/steps.json exec "$BUILD/agent" "$@"
