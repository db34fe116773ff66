# shellcheck shell=bash
# Sourced by a package's launch scripts, as: . common.sh LANGUAGE "${X_SDK:-}"
#
# The second argument says which SDK to use: nothing for the pinned release, a version number for
# another published one, or the absolute path of a checkout. Each has its own build folder.
#
# Sets ROOT (the suite), PACKAGE (the package's folder), SDK (the second argument) and BUILD.

PACKAGE=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[1]}")/.." && pwd)
ROOT=${ACP_RUN_SUITE:-${PACKAGE%/*/*}}
SDK=$2
case $SDK in
# Two checkouts may have the same name.
/*) BUILD=$(basename "$SDK")-$(cksum <<<"$SDK" | cut -d ' ' -f 1) ;;
*/*)
  echo "the SDK of $1 must be a version number or an absolute path, not: $SDK" >&2
  exit 2
  ;;
*) BUILD=${SDK:-pinned} ;;
esac
BUILD=$ROOT/.cache/build/$1/$BUILD

# build_when_changed FUNCTION PATH...
# Calls FUNCTION in the package's folder, unless the last build that succeeded had the same SDK, the
# same build script, the same steps.json and the same files under each PATH. FUNCTION finds a
# fingerprint of all that but the SDK in OWN_INPUTS.
build_when_changed() {
  local build=$1 inputs stamp=
  shift
  cd "$PACKAGE" || return
  set -- "$@" launch/build.sh "$ROOT/steps.json"
  # The runner writes a fingerprint of a checkout's contents to this file. Any other checkout may
  # have changed.
  if [[ -f $SDK/.harness-built ]]; then
    stamp=$(<"$SDK/.harness-built")
  elif [[ $SDK == /* ]]; then
    rm -f "$BUILD/.built"
  fi
  OWN_INPUTS=$(find "$@" -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum)
  inputs="$SDK $stamp $OWN_INPUTS"
  if [[ -f $BUILD/.built && $(<"$BUILD/.built") == "$inputs" ]]; then return; fi
  mkdir -p "$BUILD"
  rm -f "$BUILD/.built"
  "$build"
  echo "$inputs" >"$BUILD/.built"
}

# Ends a launch script with a hint if its package has not been built.
require_build() {
  [[ -f $BUILD/.built ]] && return
  echo "not built yet: run $PACKAGE/launch/build.sh" >&2
  exit 2
}
