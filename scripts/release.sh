#!/usr/bin/env bash
# Builds the release archive for this machine and its checksum, and prints the archive's path.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
cargo build --release --locked --manifest-path "$root/Cargo.toml" --target-dir "$target" >&2

binary=$target/release/acp-run
version=$("$binary" --version)
name=acp-run-${version##* }-$(rustc --print host-tuple)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

mkdir -p "$stage/$name/completions" "$target/dist"
cp -R "$binary" "$root"/{CHANGELOG.md,LICENSE,README.md,docs,schemas} "$stage/$name"
"$binary" completions bash >"$stage/$name/completions/acp-run.bash"
"$binary" completions fish >"$stage/$name/completions/acp-run.fish"
"$binary" completions zsh >"$stage/$name/completions/_acp-run"

cd "$target/dist"
tar -czf "$name.tar.gz" -C "$stage" "$name"
case $OSTYPE in
  darwin*) shasum -a 256 "$name.tar.gz" ;;
  *) sha256sum "$name.tar.gz" ;;
esac >"$name.tar.gz.sha256"
echo "$PWD/$name.tar.gz"
