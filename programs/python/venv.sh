# shellcheck shell=bash
# Sourced after common.sh by the packages that run on the Python SDK.

PYTHON_PACKAGE=$ROOT/programs/python

# make_venv [PIP_ARGUMENT...]
# Installs the chosen SDK, Hypercorn and whatever the arguments name into a new $BUILD/venv.
make_venv() {
  local pins=$PYTHON_PACKAGE/requirements.txt
  case $SDK in
  "") set -- "$@" -r "$pins" ;;
  /*)
    # pip builds a folder in place, so it gets a copy and the checkout stays as it was.
    rm -rf "$BUILD/sdk"
    mkdir "$BUILD/sdk"
    tar -C "$SDK" --exclude .venv -cf - . | tar -C "$BUILD/sdk" -xf -
    set -- "$@" "$BUILD/sdk[http]" "$(grep -i ^hypercorn "$pins")"
    ;;
  *) set -- "$@" "agent-client-protocol[http]==$SDK" "$(grep -i ^hypercorn "$pins")" ;;
  esac
  python3 -m venv --clear "$BUILD/venv"
  "$BUILD/venv/bin/pip" install --quiet --disable-pip-version-check "$@"
}

# build_venv FUNCTION [PATH...]
# Calls FUNCTION if the pins, the SDK or a PATH changed. The programs run from their source.
build_venv() {
  build_when_changed "$@" "$PYTHON_PACKAGE/requirements.txt" "$PYTHON_PACKAGE/venv.sh"
}

# exec_python ARGUMENT...
# -B keeps bytecode out of the source tree, and -P the working directory out of the import path.
exec_python() {
  require_build
  PYTHONPATH=$PYTHON_PACKAGE exec "$BUILD/venv/bin/python" -B -P "$@"
}
