#!/usr/bin/env bash
set -euo pipefail
if [[ -z ${ACP_RUN:-} ]]; then
  cd "$(dirname "$0")/../../.."
  cargo build --release --locked --target-dir target -p interop-raw
fi
