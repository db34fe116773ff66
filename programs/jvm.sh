# shellcheck shell=bash
# What the Maven packages share. Sourced after common.sh.

# The JVM's own warnings go to stdout by default, which on stdio is the wire.
JAVA=(
  java -XX:+UseSerialGC -Xms32m -Xlog:disable -Xlog:all=warning:stderr -Dfile.encoding=UTF-8
  -Dorg.slf4j.simpleLogger.defaultLogLevel=warn "-Dinterop.steps=$ROOT/steps.json"
  -cp "$BUILD/lib/*"
)

# maven ARGUMENT...
# Runs Maven on the package, with its output in $BUILD. A checkout is installed into a local
# repository of its own, where it cannot stand in for the published release of the same number.
maven() {
  local repository=()
  if [[ $SDK == /* ]]; then repository=("-Dmaven.repo.local=$BUILD/repository"); fi
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS:-}" \
    "${MVNW:-mvn}" -q -B ${repository[@]+"${repository[@]}"} "$@" 2>&1 |
    # A failed build is shown by its last lines, which would be only Maven's advice.
    sed '/To see the full stack trace/,$d'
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
  rm -rf "${BUILD:?}"/{classes,lib}
  maven "-Doutput=$BUILD" ${version:+"-Dacp.version=$version"} "$3" dependency:copy-dependencies
  jar --create --file "$BUILD/lib/interop.jar" -C "$BUILD/classes" .
}

# share_classes MAIN
# Archives the classes that a short run loads, which more than halves the CPU time of a start.
share_classes() {
  local list=-XX:DumpLoadedClassList=$BUILD
  STEPS=init.initialize,update.agent_message_chunk,perm.selected,fs.read,conn.close \
    AGENT_CMD=$(printf '%q ' "${JAVA[@]}" "$list/agent.list" "interop.agent.$1" --transport stdio) \
    "${JAVA[@]}" "$list/client.list" "interop.client.$1" --transport stdio >"$BUILD/sharing.log"
  # The lists number their classes, and the numbers of two lists clash.
  sed '/ source: /d; s/ id: [0-9]*$//' "$BUILD"/{agent,client}.list >"$BUILD/both.list"
  "${JAVA[@]}" -Xshare:dump "-XX:SharedClassListFile=$BUILD/both.list" \
    "-XX:SharedArchiveFile=$BUILD/classes.jsa" >>"$BUILD/sharing.log" 2>&1
}

# exec_java MAIN_CLASS JVM_OPTIONS ARGUMENT...
exec_java() {
  local main=$1 options
  read -ra options <<<"-Xshare:auto $2 ${JAVA_OPTS:-}"
  shift 2
  require_build
  exec "${JAVA[@]}" "-XX:SharedArchiveFile=$BUILD/classes.jsa" "${options[@]}" "$main" "$@"
}
