#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" fastify "${TS_SDK:-}"
# shellcheck source=programs/node/compile.sh
. "$ROOT/programs/node/compile.sh"
build_node_package
