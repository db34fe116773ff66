#!/usr/bin/env bash
# run.sh MOCK_URL
# Installs the pinned clients if their lock file is new, and runs their tests against a mock.
set -euo pipefail
cd "$(dirname "$0")"
venv=$PWD/../../../../.cache/model-clients

if ! cmp -s requirements.txt "$venv/.built"; then
  python3 -m venv --clear --without-pip "$venv"
  python3 -m pip --python "$venv/bin/python" install --quiet --disable-pip-version-check \
    --no-compile --no-deps -r requirements.txt
  cp requirements.txt "$venv/.built"
fi
# No key or proxy of the user's reaches the clients.
exec env -i MOCK_URL="$1" "$venv/bin/python" test_clients.py
