# shellcheck shell=bash
# What the Maven packages share. Sourced after common.sh.

INSTALLED=$BUILD/repository/com/agentclientprotocol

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

# install_checkout_with INSTALL
# If the SDK is a checkout, calls the function INSTALL there.
install_checkout_with() {
  [[ $SDK == /* ]] || return 0
  rm -rf "$INSTALLED"
  (cd "$SDK" && "$1")
}

# maven_on ARTIFACT ARGUMENT...
# Runs Maven on the package with the chosen SDK: for a checkout, the installed version of ARTIFACT.
maven_on() {
  local version=$SDK
  if [[ $SDK == /* ]]; then version=$(basename "$INSTALLED/$1"/*/); fi
  rm -rf "${BUILD:?}"/{classes,lib,.compiled}
  # Another SDK may deprecate what we call.
  maven "-Doutput=$BUILD" ${version:+"-Dacp.version=$version" -Dstrict=false} "${@:2}"
}

# maven_against ARTIFACT INSTALL ARGUMENT...
maven_against() {
  install_checkout_with "$2"
  maven_on "$1" "${@:3}"
}

# Prints what our classes depend on in an installed checkout: its poms, signatures and constants.
installed_api() {
  local jar
  cat "$INSTALLED"/*/*/*.pom
  for jar in "$INSTALLED"/*/*/*.jar; do
    jar --list --file "$jar" | sed -n '/-info/d; s/\.class$//p' | sort |
      xargs javap -J-XX:TieredStopAtLevel=1 -protected -constants -cp "$jar"
  done
}

# compile_against ARTIFACT INSTALL ARGUMENT...
# As maven_against, and then puts the classes and their dependencies into $BUILD/lib. After an edit
# of a checkout that leaves its API as it was, only the SDK's jars are replaced.
compile_against() {
  local inputs='' jar
  install_checkout_with "$2"
  # Kotlin copies the bodies of inline functions into their callers.
  if [[ $SDK == /* && $PACKAGE != */kotlin ]]; then
    inputs="$OWN_INPUTS $(installed_api | cksum)"
  fi
  if [[ $inputs && -f $BUILD/.compiled && $(<"$BUILD/.compiled") == "$inputs" ]]; then
    for jar in "$INSTALLED"/*/*/*.jar; do
      if [[ -f $BUILD/lib/${jar##*/} ]]; then cp "$jar" "$BUILD/lib/"; fi
    done
    return
  fi
  maven_on "$1" "${@:3}" dependency:copy-dependencies
  jar --create --file "$BUILD/lib/interop.jar" -C "$BUILD/classes" .
  echo "$inputs" >"$BUILD/.compiled"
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
