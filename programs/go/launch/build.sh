#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" go "${GO_SDK:-}"

build() {
  local module=github.com/coder/acp-go-sdk modfile=-modfile=$BUILD/go.mod
  # Another SDK is chosen in a copy of the module file, so that the package stays as it is.
  cp go.mod go.sum "$BUILD"
  case $SDK in
  "") ;;
  /*) go mod edit "$modfile" -replace "$module=$SDK" ;;
  *) go get "$modfile" "$module@v${SDK#v}" ;;
  esac
  go build "$modfile" -mod=mod -buildvcs=false -o "$BUILD/" ./agent ./client
}
export GOWORK=off
build_when_changed build go.mod go.sum agent client internal
