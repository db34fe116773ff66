#!/usr/bin/env bash
# check.sh ACP_RUN [--write-baseline]
# Checks four real clients against their baselines, in isolation. It needs Node.js 22. The cases are
# those that rest on what a client prints or logs, since only a real one can show a false finding there.
set -euo pipefail
acp_run=$(realpath "${1:?usage: check.sh ACP_RUN [--write-baseline]}")
baseline=${2:---baseline}
cd "$(dirname "$0")"
here=$PWD root=$PWD/../..
build=$root/.cache/clients

pins() { cat package-lock.json requirements.txt; }
mkdir -p "$build"
cp ./*.js package.json package-lock.json "$build"
if ! pins | cmp -s - "$build/.built"; then
  (cd "$build" && npm ci --ignore-scripts --prefer-offline --no-audit --no-fund)
  python3 -m venv "$build/venv"
  "$build/venv/bin/pip" install --quiet --disable-pip-version-check -r requirements.txt
  pins >"$build/.built"
fi

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cases=update/every-kind,update/text,real/agents,auth/demanded,stop/error

# check NAME CASES [FLAG...] -- COMMAND...
check() {
  "$root/programs/smoke/launch/isolated.sh" env HOME="$home" LANG=C.UTF-8 "$acp_run" check client \
    --strict --only "$2" "$baseline" "$here/$1.json" "${@:3}"
}

pids=()
check acpx "$cases,update/shapes,fs/shapes" -- \
  "$build/node_modules/.bin/acpx" --agent '{agent}' --approve-all exec hello &
pids+=($!)
check acp-http-client "$cases" -- node "$build/acp-http-client.js" '{url}' &
pids+=($!)
check use-acp "$cases" -- node "$build/use-acp.js" '{ws-url}' &
pids+=($!)
# It answers no request, which takes the whole time limit to find out.
check chuk-acp "$cases,session/shapes" --timeout 15 -- \
  "$build/venv/bin/chuk-acp" client '{agent}' --prompt hello &
pids+=($!)

status=0
for pid in "${pids[@]}"; do wait "$pid" || status=1; done
exit "$status"
