#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" spring "${JAVA_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"
build() {
  compile_against acp-core install_java_sdk resources:resources compiler:compile
}
build_when_changed build pom.xml resources src ../java/src ../jvm.sh
