#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" quarkus "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"
build() {
  maven_against acp-core install_java_sdk resources:resources compiler:compile quarkus:build
}
build_when_changed build pom.xml resources src ../java/src ../jvm.sh
