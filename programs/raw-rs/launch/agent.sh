#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/raw-rs/launch/run.sh
. "$(dirname "$0")/run.sh" agent "$@"
