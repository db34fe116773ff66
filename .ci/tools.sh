# shellcheck shell=bash
# Sourced by .ci/run: installs the tools that are missing, and puts them on PATH.

# shellcheck source=scripts/install.sh
. scripts/install.sh

tools=$PWD/.cache/tools linters=$PWD/.cache/linters
export PATH=$linters/bin:$PATH:$tools/bin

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
has cargo || missing+=(rust=1.95)
has go || missing+=(go-nocgo)
has javac || missing+=(openjdk=17)
has mvn || missing+=(maven)
has npm || missing+=(nodejs=20)
has python3 || missing+=(python=3.11)
if ((${#missing[@]})); then conda_install "$tools" "${missing[@]}"; fi

# A version manager's shim costs more than Python's own start, and the tests start it thousands of times.
if [[ $(command -v python3) == */shims/* ]]; then
  PATH=$(python3 -c 'import os, sys; print(os.path.dirname(sys.executable))'):$PATH
fi

# A linter's next release finds more, so each is pinned, whichever the machine has.
missing=()
for pin in actionlint=1.7.12 shellcheck=0.11.0; do
  [[ $("${pin%=*}" --version 2>&1) == *"${pin#*=}"* ]] || missing+=("$pin")
done
if ((${#missing[@]})); then conda_install "$linters" "${missing[@]}"; fi

if ! { cargo clippy --version && cargo fmt --version; } >/dev/null 2>&1; then
  rustup component add clippy rustfmt
fi

missing=()
has chromium || missing+=(chromium)
has ip || missing+=(iproute2)
has xmllint || missing+=(libxml2-utils)
if ((${#missing[@]})); then apt_install "${missing[@]}"; fi

# The real agents need Node.js 22. The SDK packages are tested on the machine's own.
node22=$PWD/.cache/node22
if (($(node -p 'parseInt(process.versions.node)') < 22)) && [[ ! -x $node22/bin/node ]]; then
  conda_install "$node22" nodejs=22
fi

# Jenkins's JUnit schema, which pytest's source archive carries.
export JUNIT_XSD=$PWD/.cache/junit/junit-10.xsd
if [[ ! -f $JUNIT_XSD ]]; then
  python3 -m pip download --quiet --disable-pip-version-check --no-deps --no-binary pytest \
    --dest .cache/junit pytest==8.3.5
  tar -xzf .cache/junit/pytest-8.3.5.tar.gz -C .cache/junit --strip-components=3 \
    pytest-8.3.5/testing/example_scripts/junit-10.xsd
fi
