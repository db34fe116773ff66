#!/usr/bin/env bash
# Checks the format of this package and of the JVM frameworks, and builds this one: the compiler is
# the linter, with its warnings as errors. To mend the format, pass `apply`.
set -euo pipefail
cd "$(dirname "$0")"
"${MVNW:-mvn}" -q -B -f ../java-format.xml "spotless:${1:-check}"
launch/build.sh
