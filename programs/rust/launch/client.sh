#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/rust/launch/run.sh
. "$(dirname "$0")/run.sh" client "$@"
