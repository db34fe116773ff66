# shellcheck shell=bash
# Sourced as: . run.sh agent|client ARGUMENT...
# The runner names its own binary in ACP_RUN, and that holds both programs.
if [[ -n ${ACP_RUN:-} ]]; then exec "$ACP_RUN" "$@"; fi

launch=$(cd "$(dirname "$0")" && pwd)
program=${launch%/*/*/*}/target/release/interop-$1
if [[ ! -x $program ]]; then
  echo "not built yet: run $launch/build.sh" >&2
  exit 2
fi
exec "$program" "${@:2}"
