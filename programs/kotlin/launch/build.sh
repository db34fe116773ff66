#!/usr/bin/env bash
# Builds both programs.
set -euo pipefail
# shellcheck source=programs/common.sh
. "$(dirname "$0")/../../common.sh" kotlin "${KOTLIN_SDK:-}"
# shellcheck source=programs/jvm.sh
. "$ROOT/programs/jvm.sh"

install_checkout() {
  ./gradlew -q --no-daemon -Pkotlin.compiler.execution.strategy=in-process \
    "-Dmaven.repo.local=$BUILD/repository" \
    :acp{,-model,-ktor}:publish{KotlinMultiplatform,Jvm}PublicationToMavenLocal
}

build() {
  compile_against acp-jvm install_checkout kotlin:compile
  share_classes MainKt
}

build_when_changed build pom.xml src ../jvm.sh
