# shellcheck shell=bash
# What the Maven packages share. Sourced after common.sh.

# maven ARGUMENT...
# Runs Maven on the package, with its output in $BUILD. A checkout is installed into a local
# repository of its own, where it cannot stand in for the published release of the same number.
maven() {
  local repository=()
  if [[ $SDK == /* ]]; then repository=("-Dmaven.repo.local=$BUILD/repository"); fi
  # MVNW may hold arguments as well as a command.
  # shellcheck disable=SC2086
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
    ${MVNW:-mvn} -q -B ${repository[@]+"${repository[@]}"} "$@"
}

# compile_against ARTIFACT INSTALL GOAL
# Compiles the package with GOAL against the chosen SDK. For a checkout it first calls the function
# INSTALL there, and takes the version of ARTIFACT that this installed.
compile_against() {
  local version=$SDK installed=$BUILD/repository/com/agentclientprotocol
  if [[ $SDK == /* ]]; then
    rm -rf "$installed"
    (cd "$SDK" && "$2")
    version=$(basename "$installed/$1"/*/)
  fi
  rm -rf "$BUILD/classes" "$BUILD/lib"
  maven "-Doutput=$BUILD" ${version:+"-Dacp.version=$version"} "$3" dependency:copy-dependencies
}

# exec_java MAIN_CLASS JVM_OPTIONS ARGUMENT...
exec_java() {
  local main=$1 options
  read -ra options <<<"-XX:+UseSerialGC -Xms32m $2 ${JAVA_OPTS:-}"
  shift 2
  require_build
  # The JVM's own warnings go to stdout by default, which on stdio is the wire.
  exec java -Xlog:disable -Xlog:all=warning:stderr -Dfile.encoding=UTF-8 \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "-Dinterop.steps=$ROOT/steps.json" \
    "${options[@]}" -cp "$BUILD/classes:$BUILD/lib/*" "$main" "$@"
}
