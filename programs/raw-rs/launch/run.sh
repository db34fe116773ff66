# shellcheck shell=bash
# Sourced as: . run.sh ROLE ARGUMENT...
# Under the runner, ACP_RUN is a binary that holds the driver, and nothing is built.
if [[ -n ${ACP_RUN:-} ]]; then exec "$ACP_RUN" raw "$@"; fi

driver=$(dirname "$0")/../../../target/release/interop-raw
if [[ -x $driver ]]; then exec "$driver" "$@"; fi
echo "not built yet: run $(dirname "$0")/build.sh" >&2
exit 2
