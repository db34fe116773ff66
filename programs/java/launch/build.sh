#!/usr/bin/env bash
# Builds both programs.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" java "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

server=acp-streamable-http-jetty

# The SDK's server shares a class path with our host, so it is built on the same Jetty.
install_with_server() {
  local jetty
  jetty=$(sed -n 's|.*<jetty.version>\(.*\)</jetty.version>|\1|p' "$PACKAGE/pom.xml")
  install_java_sdk -pl "$server" "-Djetty.version=$jetty"
}

build() {
  if [[ $SDK == /* && -f $SDK/$server/pom.xml ]]; then
    compile_against acp-core install_with_server -Psdk-server compiler:compile
  else
    compile_against acp-core install_java_sdk compiler:compile
  fi
  share_classes Main
}

build_when_changed build pom.xml src ../jvm.sh
