#!/usr/bin/env bash
# wine.sh [TEST_ARGUMENT...]
# Builds acp-run for Windows, and runs under Wine the tests that need no other program.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/install.sh
. scripts/install.sh

has x86_64-w64-mingw32-gcc || apt_install gcc-mingw-w64-x86-64-win32
has wine || apt_install wine wine64
target=x86_64-pc-windows-gnu
add_targets "$target"

export WINEPREFIX=$PWD/.cache/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml='
mkdir -p "$WINEPREFIX"
trap 'wineserver --kill || true' EXIT
[[ -d $WINEPREFIX/drive_c ]] || wine wineboot --init

# Rust takes random bytes from a library that Wine 8 lacks.
library=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
[[ -f $library ]] || x86_64-w64-mingw32-gcc -shared -o "$library" -x c - -ladvapi32 <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T count) {
  return RtlGenRandom(bytes, (ULONG)count);
}
C

CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine \
  cargo test --locked --workspace --target "$target" --no-fail-fast --test portable --test acp -- "$@"

# Wine's server stays for as long as any Windows process does.
timeout 60 wineserver --wait || { echo "a process is left under Wine" >&2 && exit 1; }
echo "No process is left under Wine."
