#!/usr/bin/env bash
# build.sh AGENT
# Installs an agent as its lock file pins it, and runs none of its install scripts.
set -euo pipefail
agent=${1:?usage: build.sh AGENT}
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" smoke "$agent"

# An agent is hundreds of megabytes, so only a new lock file installs it again.
lock=$PACKAGE/$agent/package-lock.json
if cmp -s "$lock" "$BUILD/.built"; then exit; fi
mkdir -p "$BUILD"
rm -f "$BUILD/.built"
cp "$lock" "$PACKAGE/$agent/package.json" "$BUILD"
(cd "$BUILD" && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund)
cp "$lock" "$BUILD/.built"
