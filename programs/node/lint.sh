#!/usr/bin/env bash
# Lints, format-checks and type-checks this package and the Node framework apps, and lints the
# CSS and JavaScript of the report and the inspector. With --write, it first mends what Biome can.
set -euo pipefail
cd "${0%/*}"

packages=(node express fastify hono)
npx --yes @biomejs/biome@2.6.12 check --error-on-warnings --config-path . "$@" "${packages[@]/#/../}" \
  ../../crates/report/{src/html/*.css,tests/report/*.js} ../../crates/inspector/page ../../.ci/clients/*.js \
  ../../packaging/npm/*.js

pinned_sdk() { node -p "require('../$1/package.json').dependencies['@agentclientprotocol/sdk']"; }

for package in "${packages[@]}"; do
  if [[ $(pinned_sdk "$package") != "$(pinned_sdk node)" ]]; then
    echo "programs/$package and programs/node pin different versions of the SDK" >&2
    exit 1
  fi
  TS_SDK='' "../$package/launch/build.sh"
  build=../../.cache/build/${package/node/typescript}/pinned
  "$build/node_modules/.bin/tsc" --project "$build/programs/node"
done
../../.cache/build/typescript/pinned/node_modules/.bin/tsc --project ../../crates/inspector/page
