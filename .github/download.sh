#!/usr/bin/env bash
# The first step of action.yml: puts the release of REPOSITORY at REF into $RUNNER_TEMP/acp-run/bin,
# and sets the output `found`. It is false if REF has no release for this runner.
set -euo pipefail

none() {
  echo "$1, so acp-run is built from source."
  echo found=false >>"$GITHUB_OUTPUT"
  exit
}

version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$(dirname "$0")/../Cargo.toml")
case $RUNNER_ARCH in
  X64) cpu=x86_64 ;;
  ARM64) cpu=aarch64 ;;
  *) none "No release is made for $RUNNER_ARCH" ;;
esac
program=acp-run
case $RUNNER_OS in
  Linux) system=unknown-linux-musl ;;
  macOS) system=apple-darwin ;;
  Windows) system=pc-windows-msvc program+=.exe ;;
  *) none "No release is made for $RUNNER_OS" ;;
esac

# A later commit still has the last release's number, but not its code.
[[ -n $REPOSITORY ]] || none "This is a local copy of the action"
home=$GITHUB_SERVER_URL/$REPOSITORY
if [[ $REF != "v$version" ]]; then
  tagged=$(GIT_TERMINAL_PROMPT=0 git ls-remote "$home" "refs/tags/v$version" "refs/tags/v$version^{}" || true)
  cut -f 1 <<<"$tagged" | grep -qxF -- "${REF:-none}" || none "$REF is not the release v$version"
fi

name=acp-run-$version-$cpu-$system
mkdir -p "$RUNNER_TEMP/acp-run/bin"
cd "$RUNNER_TEMP/acp-run"
for file in "$name.tar.gz" "$name.tar.gz.sha256"; do
  status=$(curl --silent --show-error --location --retry 3 --output "$file" --write-out '%{http_code}' \
    "$home/releases/download/v$version/$file")
  if [[ $status == 404 && $file != *.sha256 ]]; then none "v$version has no $file"; fi
  [[ $status == 200 ]] || { echo "cannot download $file: status $status" >&2 && exit 2; }
done

case $OSTYPE in
  darwin*) sum=$(shasum -a 256 <"$name.tar.gz") ;;
  *) sum=$(sha256sum <"$name.tar.gz") ;;
esac
if [[ ${sum%% *} != "$(cut -d ' ' -f 1 "$name.tar.gz.sha256")" ]]; then
  echo "$name.tar.gz does not have the checksum of its release" >&2 && exit 2
fi
tar -xzf "$name.tar.gz" -C bin --strip-components 1 "$name/$program"
if [[ $("bin/$program" --version) != "acp-run $version" ]]; then
  echo "$name.tar.gz does not hold acp-run $version" >&2 && exit 2
fi
echo found=true >>"$GITHUB_OUTPUT"
