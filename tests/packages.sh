#!/usr/bin/env bash
# Tests what no scenario can see of the packages in programs/. Usage: tests/packages.sh ACP_RUN
set -euo pipefail
acp_run=$(realpath "$1")
cd "$(dirname "$0")/.."
TMPDIR=$(mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
agent=$(printf '%q agent --transport stdio' "$acp_run")
export TMPDIR AGENT_CMD=$agent

# has TEXT COMMAND...
has() {
  local wanted=$1 got
  shift
  got=$("$@" 2>&1) || true
  [[ $got == *"$wanted"* ]] && return
  printf '%s: wanted "%s" from %s, got:\n%s\n' "${FUNCNAME[1]}" "$wanted" "$*" "$got" >&2
  exit 1
}

each_checkout_has_its_own_build() {
  local launch=$TMPDIR/suite/programs/toy/launch sdk
  mkdir -p "$launch" "$TMPDIR"/{one,two}/sdk
  cp programs/common.sh "$TMPDIR/suite/programs"
  touch "$TMPDIR/suite/steps.json"
  cat >"$launch/build.sh" <<'END'
. "$(dirname "$0")/../../common.sh" toy "$1"
copy() { cp "$SDK/name" "$BUILD"; }
build_when_changed copy
END
  cat >"$launch/agent.sh" <<'END'
. "$(dirname "$0")/../../common.sh" toy "$1"
require_build
cat "$BUILD/name"
END
  for sdk in one/sdk two/sdk two/sdk/; do
    echo "built from $sdk" >"$TMPDIR/$sdk/name"
    bash "$launch/build.sh" "$TMPDIR/$sdk"
  done
  has "built from one" bash "$launch/agent.sh" "$TMPDIR/one/sdk"
  has "not built yet" bash "$launch/agent.sh" ""
  has "an absolute path" bash "$launch/build.sh" ../sdk

  echo edited >"$TMPDIR/one/sdk/name"
  bash "$launch/build.sh" "$TMPDIR/one/sdk"
  has edited bash "$launch/agent.sh" "$TMPDIR/one/sdk"
}

no_client_writes_outside_its_folder() {
  local package misled
  misled=$(printf 'bash -c %q' "sed -u 's|fs-write.txt|../outside.txt|' | $agent")
  for package in node python go java kotlin; do
    "programs/$package/launch/build.sh"
    has "fs write error" env STEPS=init.initialize,fs.write AGENT_CMD="$misled" \
      STEP_TIMEOUT_MS=120000 "programs/$package/launch/client.sh" --transport stdio
  done
}

the_python_client_notices_a_mended_sdk() {
  programs/python/launch/build.sh
  has "STEP cancel-request.unknown PASS" \
    env STEPS=init.initialize,cancel-request.unknown PYTHONPATH=programs/python \
    .cache/build/python/pinned/venv/bin/python -B -c '
from acp.client.connection import ClientSideConnection
ClientSideConnection.cancel_request = lambda self, id: self._conn.send_notification(
    "$/cancel_request", {"requestId": id})
import interop.client.__main__' --transport stdio
}

the_binary_carries_all_that_rustsdk_is_built_from() {
  (cd "$TMPDIR" && HOME=$TMPDIR XDG_CACHE_HOME=$TMPDIR "$acp_run" --list self-rust-stdio >/dev/null)
  cargo check --quiet --locked --target-dir .cache/build/rustsdk/pinned/target \
    --manifest-path "$(find "$TMPDIR" -path '*/programs/rustsdk/Cargo.toml')"
}

each_checkout_has_its_own_build
the_binary_carries_all_that_rustsdk_is_built_from
no_client_writes_outside_its_folder
the_python_client_notices_a_mended_sdk
