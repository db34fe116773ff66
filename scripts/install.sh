# shellcheck shell=bash
# Sourced by the scripts that install the tools they lack. They run in the repository's root.

has() { command -v "$1" >/dev/null; }

# apt_install PACKAGE...
apt_install() {
  if ! has apt-get; then
    echo "missing: what Debian calls $*" >&2
    exit 2
  fi
  echo "installing with apt-get: $*" >&2
  local apt=(apt-get -qq)
  if ((EUID != 0)); then apt=(sudo "${apt[@]}"); fi
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "$@" >/dev/null
}

# pip_tool NAME VERSION: installs a tool from PyPI under .cache, and prints its folder.
pip_tool() {
  local folder=$PWD/.cache/$1-$2
  if [[ ! -d $folder/bin ]]; then
    python3 -m pip install --quiet --disable-pip-version-check --target "$folder" "$1==$2" >&2 || return
  fi
  echo "$folder"
}

# add_targets TARGET...: Rust's standard library for each.
add_targets() {
  local target
  for target; do
    [[ -d $(rustc --print target-libdir --target "$target") ]] || rustup target add "$target" >&2
  done
}
