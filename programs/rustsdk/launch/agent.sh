#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" rustsdk "${RUST_SDK:-}"
require_build
exec "$BUILD/bin/agent" "$@"
