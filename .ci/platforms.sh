#!/usr/bin/env bash
# Type-checks the workspace for macOS and Windows. It links nothing, so it needs no SDK for them.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
. scripts/install.sh

targets=(aarch64-apple-darwin x86_64-pc-windows-gnu)
add_targets "${targets[@]}"
# Build scripts that compile C get a compiler that does nothing. Without incremental state, and with
# the build scripts and macros that a build for this machine has left, this costs least.
TARGET_CC=true TARGET_CXX=true TARGET_AR=true CARGO_INCREMENTAL=0 \
  cargo check --locked --workspace "${targets[@]/#/--target=}"
