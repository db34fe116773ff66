#!/usr/bin/env bash
# Checks the formatting and vets the package. Both tools come with Go.
set -euo pipefail
cd "$(dirname "$0")"

unformatted=$(gofmt -l .)
if [[ -n $unformatted ]]; then
  echo "run gofmt -w on: $unformatted" >&2
  exit 1
fi
go vet ./...
