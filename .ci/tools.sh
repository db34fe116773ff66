# shellcheck shell=bash
# Sourced by .ci/run: installs the tools that are missing, and puts them on PATH.

tools=$PWD/.cache/tools
export PATH=$PATH:$tools/bin

has() { command -v "$1" >/dev/null; }

# conda_install FOLDER PACKAGE...
conda_install() {
  if ! has micromamba; then
    echo "missing: ${*:2}. Install that, or micromamba so that this script can." >&2
    exit 2
  fi
  local verb=create
  if [[ -d $1/conda-meta ]]; then verb=install; fi
  micromamba "$verb" --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

missing=()
has cargo || missing+=(rust)
has go || missing+=(go-nocgo)
has javac || missing+=(openjdk=17)
has mvn || missing+=(maven)
has npm || missing+=(nodejs=20)
has python3 || missing+=(python=3.11)
has shellcheck || missing+=(shellcheck)
if ((${#missing[@]})); then conda_install "$tools" "${missing[@]}"; fi

if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
  rustup component add clippy rustfmt
fi
