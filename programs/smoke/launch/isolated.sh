#!/usr/bin/env bash
# isolated.sh COMMAND...
# Runs a command with no network but its own loopback, and no environment but a short PATH.
# It fails where that cannot be had.
set -euo pipefail

path=/usr/bin:/bin
if node=$(node -p process.execPath 2>/dev/null); then path=${node%/*}:$path; fi
unshare=(unshare --net)
"${unshare[@]}" true 2>/dev/null || unshare+=(--map-root-user)
# shellcheck disable=SC2016 # The inner shell expands these.
exec "${unshare[@]}" env -i PATH="$path" \
  sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
