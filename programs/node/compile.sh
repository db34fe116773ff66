# shellcheck shell=bash
# Sourced after common.sh by the build scripts of this package and of the Node framework apps.

# Installs the package's dependencies in $BUILD and compiles a copy of its sources there. The copy
# keeps the suite's layout, so relative paths to programs/node and steps.json still hold.
compile() {
  local name
  rm -rf "$BUILD/programs"
  for name in node "${PACKAGE##*/}"; do
    mkdir -p "$BUILD/programs/$name"
    cp -R "$ROOT/programs/$name/src" "$BUILD/programs/$name"
  done
  cp "$ROOT/programs/node/tsconfig.json" "$BUILD/programs/node"
  cp package.json package-lock.json "$ROOT/steps.json" "$BUILD"
  cd "$BUILD" || return

  local npm=(npm --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund)
  "${npm[@]}" ci
  if [[ -n $SDK ]]; then
    "${npm[@]}" install --no-save --install-links "@agentclientprotocol/sdk@$SDK"
  fi
  # Types are lint.sh's business: an SDK version whose types differ is still worth running.
  node_modules/.bin/tsc --project programs/node --noEmit false --noCheck
}

build_node_package() {
  if [[ $SDK == /* && ! -d $SDK/dist ]]; then
    echo "$SDK is not a built checkout of the SDK: run 'npm ci && npm run build' there" >&2
    exit 2
  fi
  build_when_changed compile src package.json package-lock.json ../node/{src,tsconfig.json,compile.sh}
}
