#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" python "${PY_SDK:-}"
# shellcheck source=programs/python/venv.sh
. "$ROOT/programs/python/venv.sh"

exec_python -m interop.agent "$@"
