#!/usr/bin/env bash
# Checks the format, and builds: the compiler is the linter, with its warnings as errors.
# To mend the format, run `mvn spotless:apply` in this folder.
set -euo pipefail
cd "$(dirname "$0")"
"${MVNW:-mvn}" -q -B "-Doutput=$PWD/../../.cache/lint/java" spotless:check
launch/build.sh
