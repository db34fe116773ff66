#!/usr/bin/env bash
# Lints, format-checks and type-checks this package and programs/fastapi, and lints the
# agents of the command's tests.
set -euo pipefail
cd "$(dirname "$0")"
tools=$PWD/../../.cache/lint/python

[[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check \
  -r requirements.txt -r requirements-lint.txt -r ../fastapi/requirements.txt

"$tools/bin/ruff" check --no-cache --config pyproject.toml . ../fastapi ../../tests ../../crates
"$tools/bin/ruff" format --no-cache --config pyproject.toml --check . ../fastapi ../../tests ../../crates
"$tools/bin/mypy" --cache-dir "$tools/mypy-cache" interop ../fastapi/app.py
