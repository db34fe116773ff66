#!/usr/bin/env bash
# try-packages.sh [DIST]
# Installs each package that release.sh wrote, from its file, in an empty folder and with no Rust on
# PATH, and has it judge the reference agent. No installer may ask a registry.
set -euo pipefail

dist=$(cd "${1:-${CARGO_TARGET_DIR:-$(dirname "$0")/../target}/dist}" && pwd)
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
. scripts/install.sh

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
platform=$(node -p 'process.platform + "-" + process.arch')
wheel=$(ls "$dist/acp_run-$version"-*.whl)
archive=$(ls "$dist/acp-run-$version"-*.tar.gz)
uv=$(pip_tool uv 0.13.8)
pipx=$(pip_tool pipx 1.18.4)

without_rust=
IFS=: read -ra folders <<<"$PATH"
for folder in "${folders[@]}"; do
  [[ -x $folder/cargo || -x $folder/rustc ]] || without_rust+=${without_rust:+:}$folder
done
PATH=$without_rust

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 UV_OFFLINE=1 UV_NO_INDEX=1
export npm_config_offline=true npm_config_audit=false npm_config_fund=false
check=(check agent -- acp-run agent)

by_archive() {
  tar -xzf - --strip-components 1 <"$archive"
  if [[ $archive == *-musl.tar.gz ]] && readelf --program-headers --sections acp-run | grep -E 'INTERP|\.symtab'; then
    echo "the binary is not static and stripped" && return 1
  fi
  PATH=$PWD:$PATH acp-run "${check[@]}"
}
by_pip() {
  python3 -m venv venv
  PATH=$PWD/venv/bin:$PWD/venv/Scripts:$PATH
  pip install "$wheel"
  acp-run "${check[@]}"
}
by_pipx() {
  # With uv behind it, pipx does not first fetch a newer pip.
  PATH=$PWD/bin:$uv/bin:$PATH
  PIPX_HOME=$PWD/pipx PIPX_BIN_DIR=$PWD/bin PIPX_MAN_DIR=$PWD/man PYTHONPATH=$pipx \
    python3 -m pipx install "$wheel"
  acp-run "${check[@]}"
}
by_uvx() { "$uv/bin/uvx" --from "$wheel" acp-run "${check[@]}"; }
by_npx() { npx --yes --package "$dist/acp-run-$version-$platform.tgz" acp-run "${check[@]}"; }
by_npm_as_from_a_registry() {
  echo '{}' >package.json
  npm install "$dist/npm/acp-run-$version.tgz" "$dist/npm/acp-run-$platform-$version.tgz"
  npx --no acp-run "${check[@]}"
}

for way in by_archive by_pip by_pipx by_uvx by_npx by_npm_as_from_a_registry; do
  mkdir "$work/$way"
  began=$SECONDS
  # In the background, a function still stops at its first error.
  (cd "$work/$way" && export UV_CACHE_DIR=$PWD/uv npm_config_cache=$PWD/npm && "$way") >"$work/log" 2>&1 &
  if ! wait $! || ! grep -q '^PASS acp-run agent' "$work/log"; then
    cat "$work/log" >&2
    echo "$way: no verdict" >&2 && exit 1
  fi
  echo "$way: PASS after $((SECONDS - began)) s"
done

size=$(($(wc -c <"$wheel")))
echo "the wheel has $size bytes"
((size <= 15000000)) || { echo "that is over 15 MB" >&2 && exit 1; }
