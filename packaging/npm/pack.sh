#!/usr/bin/env bash
# pack.sh BINARY VERSION TARGET DIST
# Writes the npm packages of one binary. None has an install script.
#   DIST/acp-run-VERSION-OS-CPU.tgz      stands alone, to be installed from the file
#   DIST/npm/acp-run-OS-CPU-VERSION.tgz  for a registry: only the binary
#   DIST/npm/acp-run-VERSION.tgz         for a registry: the command, which depends on each of those
set -euo pipefail

binary=$1 version=$2 target=$3 dist=$4
here=$(cd "$(dirname "$0")" && pwd)
case $target in
  *-linux-*) os=linux ;;
  *-darwin) os=darwin ;;
  *-windows-*) os=win32 ;;
  *) echo "npm has no name for $target" >&2 && exit 2 ;;
esac
case $target in
  x86_64-*) cpu=x64 ;;
  aarch64-*) cpu=arm64 ;;
  *) echo "npm has no name for $target" >&2 && exit 2 ;;
esac
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# pack OUTPUT PROGRAM KEY=VALUE...
pack() (
  cd "$(mktemp -d "$stage/XXXXXX")"
  mkdir -p bin "$(dirname "$1")"
  cp "$here/package.json" "$here"/../../{LICENSE,README.md} .
  cp "$2" bin
  chmod +x bin/*
  npm pkg set "version=$version" "${@:3}"
  npm pack --loglevel error >/dev/null
  mv ./*.tgz "$1"
)

platform=("os[0]=$os" "cpu[0]=$cpu")
pack "$dist/acp-run-$version-$os-$cpu.tgz" "$binary" "${platform[@]}" \
  "bin.acp-run=bin/$(basename "$binary")"
pack "$dist/npm/acp-run-$os-$cpu-$version.tgz" "$binary" "${platform[@]}" "name=acp-run-$os-$cpu"
pack "$dist/npm/acp-run-$version.tgz" "$here/acp-run.js" bin.acp-run=bin/acp-run.js 'engines.node=>=18' \
  optionalDependencies.acp-run-{linux,darwin,win32}-{x64,arm64}="$version"
