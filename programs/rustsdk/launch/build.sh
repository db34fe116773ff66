#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" rustsdk "${RUST_SDK:-}"

# Benchmarks compare against this package, so it is optimised, except where build time counts more.
if [[ ${CI:-} == true ]]; then profile=dev output=debug; else profile=release output=release; fi

# Another SDK changes the lock file, so it is built from a copy of the manifest.
use_other_sdk() {
  mkdir -p "$BUILD/project"
  sed "s|path = \"|&$PACKAGE/|" Cargo.toml >"$BUILD/project/Cargo.toml"
  cp Cargo.lock "$BUILD/project"
  ln -sfn "$PACKAGE/src" "$BUILD/project/src"
  cd "$BUILD/project"
  if [[ $SDK != /* ]]; then
    cargo update agent-client-protocol --precise "$SDK"
    return
  fi
  echo '[patch.crates-io]' >>Cargo.toml
  for crate in agent-client-protocol agent-client-protocol-http; do
    echo "$crate = { path = \"$SDK/src/$crate\" }" >>Cargo.toml
  done
  cargo update agent-client-protocol agent-client-protocol-http
}

# Not --locked: the shared crates may gain a dependency, and the lock file pins the SDK all the same.
build() {
  if [[ -n $SDK ]]; then use_other_sdk; fi
  cargo build --profile "$profile" --target-dir "$BUILD/target"
  ln -sfn "target/$output" "$BUILD/bin"
}

if [[ $(readlink "$BUILD/bin") != "target/$output" ]]; then rm -f "$BUILD/.built"; fi
build_when_changed build Cargo.toml Cargo.lock src "$ROOT/Cargo.toml" \
  "$ROOT/programs/rust/handlers" "$ROOT"/crates/{contract,process,transcript} "$ROOT/schemas/acp-v1"
