#!/usr/bin/env bash
# Builds both programs.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" java "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

install_checkout() {
  maven -DskipTests -pl acp-core -am install
}

build() {
  compile_against acp-core install_checkout compiler:compile
  share_classes Main
}

build_when_changed build pom.xml src ../jvm.sh
