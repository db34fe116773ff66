#!/usr/bin/env bash
# release.sh [TARGET]
# Builds an archive, a wheel and npm packages into target/dist, and prints the archive's path.
# TARGET must run on this machine. On Linux the default is musl, whose binary is static.
set -euo pipefail

output=${CARGO_TARGET_DIR:-$(dirname "$0")/../target}
mkdir -p "$output/dist"
output=$(cd "$output" && pwd)
dist=$output/dist
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
. scripts/install.sh

host=$(rustc --print host-tuple)
target=${1:-${host/%linux-gnu/linux-musl}}
build=(build --profile shipped --compression-level 9 --target "$target" --target-dir "$output" --out "$dist")
binary=$output/$target/shipped/acp-run
case $target in
  *-musl)
    [[ $host == *-musl ]] || has musl-gcc || apt_install musl-tools >&2
    build+=(--compatibility manylinux_2_17 musllinux_1_1)
    ;;
  # Windows does not come with the C runtime's DLL.
  *-msvc) export RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" ;;
esac
if [[ $target == *-windows-* ]]; then binary+=.exe; fi

add_targets "$target"
maturin=$(pip_tool maturin 1.16.0)
"$maturin/bin/maturin" "${build[@]}" >&2

version=$("$binary" --version)
version=${version##* }
if [[ $target == *-linux-* ]]; then
  # This deflate is 3% tighter than maturin's, and the wheel has a limit.
  has advzip || apt_install advancecomp >&2
  advzip --recompress --shrink-extra --quiet "$dist"/acp_run-"$version"-*linux*"${target%%-*}".whl
fi
packaging/npm/pack.sh "$binary" "$version" "$target" "$dist" >&2

name=acp-run-$version-$target
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/$name/completions"
cp -R "$binary" CHANGELOG.md LICENSE README.md docs schemas "$stage/$name"
"$binary" completions bash >"$stage/$name/completions/acp-run.bash"
"$binary" completions fish >"$stage/$name/completions/acp-run.fish"
"$binary" completions powershell >"$stage/$name/completions/_acp-run.ps1"
"$binary" completions zsh >"$stage/$name/completions/_acp-run"

cd "$dist"
tar -czf "$name.tar.gz" -C "$stage" "$name"
case $OSTYPE in
  darwin*) shasum -a 256 "$name.tar.gz" ;;
  *) sha256sum "$name.tar.gz" ;;
esac >"$name.tar.gz.sha256"
echo "$PWD/$name.tar.gz"
