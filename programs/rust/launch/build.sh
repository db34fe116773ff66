#!/usr/bin/env bash
set -euo pipefail
# The runner names its own binary in ACP_RUN, and that holds both programs.
if [[ -n ${ACP_RUN:-} ]]; then exit 0; fi

cd "$(dirname "$0")/../../.."
cargo build --release --locked --target-dir target -p interop-agent -p interop-client
