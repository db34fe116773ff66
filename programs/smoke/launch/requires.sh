#!/usr/bin/env bash
# requires.sh NODE_MAJOR, or requires.sh python 3.MINOR
# Prints a line for each thing that a smoke scenario needs and this machine lacks.
set -euo pipefail

if [[ $1 == python ]]; then
  if ! python3 -c "import ensurepip, sys; sys.exit(sys.version_info < (${2/./, }))" 2>/dev/null; then
    echo "needs Python $2 or later with venv as python3 on PATH: install it from https://python.org"
  fi
elif ! command -v node >/dev/null || ! command -v npm >/dev/null; then
  echo "needs Node.js $1 or later with npm on PATH: install it from https://nodejs.org"
elif (($(node -p 'parseInt(process.versions.node)') < $1)); then
  echo "needs Node.js $1 or later, and PATH has $(node --version): install it from https://nodejs.org"
fi
if [[ -z ${SMOKE_AUTH_MODE:-} ]] && ! why=$("$(dirname "$0")/isolated.sh" true 2>&1); then
  echo "needs a network namespace, and will not run the agent without one:" \
    "use Linux with unshare and ip, as root or with user namespaces allowed (${why##*$'\n'})"
fi
