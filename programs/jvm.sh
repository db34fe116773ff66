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
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dmaven.artifact.threads=16 ${MAVEN_OPTS:-}" \
    "${MVNW:-mvn}" -q -B ${repository[@]+"${repository[@]}"} "$@" 2>&1 |
    # A failed build is shown by its last lines, which would be only Maven's advice.
    sed '/To see the full stack trace/,$d'
}

# install_java_sdk ARGUMENT...
# Installs acp-core from the checkout that is the current folder.
install_java_sdk() {
  maven -Dmaven.test.skip -Dmaven.javadoc.skip -Dmaven.source.skip -pl acp-core -am "$@" install
}

# maven_against ARTIFACT INSTALL ARGUMENT...
# Runs Maven on the package with the chosen SDK. For a checkout it first calls the function INSTALL
# there, and takes the version of ARTIFACT that this installed.
maven_against() {
  local version=$SDK installed=$BUILD/repository/com/agentclientprotocol
  if [[ $SDK == /* ]]; then
    rm -rf "$installed"
    (cd "$SDK" && "$2")
    version=$(basename "$installed/$1"/*/)
  fi
  rm -rf "${BUILD:?}"/{classes,lib}
  # Another SDK may deprecate what we call.
  maven "-Doutput=$BUILD" ${version:+"-Dacp.version=$version" -Dstrict=false} "${@:3}"
}

# compile_against ARTIFACT INSTALL ARGUMENT...
# The same, and then puts the classes and their dependencies into $BUILD/lib.
compile_against() {
  maven_against "$@" dependency:copy-dependencies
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

# exec_framework MAIN_CLASS ARGUMENT...
# Starts a framework's application. A run is too short for the optimising compiler to pay. Netty
# warns if it finds no network card to take a machine id from.
exec_framework() {
  local options
  read -ra options <<<"-XX:TieredStopAtLevel=1 ${JAVA_OPTS:-}"
  require_build
  exec "${JAVA[@]}" "-Dinterop.name=${PACKAGE##*/}" -Dio.netty.machineId=00:00:00:00:00:01 \
    "${options[@]}" "$@"
}
