#!/usr/bin/env bash
# Format-checks and lints this package. The handlers that it shares are linted with the workspace.
set -euo pipefail
cd "${0%/*}"

cargo fmt --check
cargo clippy --locked --all-targets --no-deps \
  --target-dir ../../.cache/build/rustsdk/pinned/target -- -D warnings
