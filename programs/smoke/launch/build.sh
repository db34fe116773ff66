#!/usr/bin/env bash
# build.sh AGENT
# Installs an agent as its lock file pins it, and runs none of its install scripts.
set -euo pipefail
agent=${1:?usage: build.sh AGENT}
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" smoke "$agent"

lock=$PACKAGE/$agent/package-lock.json
[[ -f $lock ]] || lock=$PACKAGE/$agent/requirements.txt

# An agent is hundreds of megabytes, so only a new lock file installs it again.
if cmp -s "$lock" "$BUILD/.built"; then exit; fi
mkdir -p "$BUILD"
rm -f "$BUILD/.built"
if [[ $lock == *.json ]]; then
  cp "$lock" "$PACKAGE/$agent/package.json" "$BUILD"
  (cd "$BUILD" && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund)
else
  python3 -m venv --clear "$BUILD/venv"
  "$BUILD/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile --no-deps \
    --only-binary :all: -r "$lock"
fi
cp "$lock" "$BUILD/.built"
