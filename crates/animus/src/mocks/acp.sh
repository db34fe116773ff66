# shellcheck shell=sh
# The part of a mock program that speaks ACP. The program defines `play`, and calls
# `serve`. A shell cannot parse JSON, so a member is read from its first place in a line.

# member NAME: the JSON text of a string or number in $line.
member() {
  rest=${line#*\""$1"\"}
  [ "$rest" != "$line" ] || return 0
  rest=${rest#*:}
  rest=${rest#"${rest%%[! ]*}"}
  case $rest in
    \"*) rest=${rest#?} && printf '"%s"' "${rest%%\"*}" ;;
    *) printf '%s' "${rest%%[,\} ]*}" ;;
  esac
}

answer() {
  printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1" || exit
}

stop_if_cancelled() {
  if [ -e "$cancelled" ] || [ -e "$closed" ]; then
    answer '"result":{"stopReason":"cancelled"}'
    exit
  fi
}

update() {
  stop_if_cancelled
  printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%s,"update":%s}}\n' \
    "$session" "$1" || exit
}

# pause COUNT: that many times 50 ms.
pause() {
  left=$1
  while [ $((left -= 1)) -ge 0 ]; do
    stop_if_cancelled
    sleep 0.05
  done
}

# serve NAME FILE: its sessions are NAME-1 and so on. FILE says that the input has ended, and one
# beside it that a session's turn is cancelled.
serve() {
  closed=$2 sessions=0
  while IFS= read -r line; do
    id=$(member id) session=$(member sessionId)
    cancelled=$closed-$(echo "$session" | cksum | tr ' ' -)
    case $(member method | tr -d '\\"') in
      initialize)
        answer '"result":{"protocolVersion":1,"agentInfo":{"name":"mock","version":"1"},"authMethods":[],"agentCapabilities":{"loadSession":true,"sessionCapabilities":{"resume":{}}}}'
        ;;
      session/new) answer "\"result\":{\"sessionId\":\"$1-$((sessions += 1))\"}" ;;
      session/set_config_option) answer '"result":{"configOptions":[]}' ;;
      authenticate | session/load | session/resume | session/set_*) answer '"result":{}' ;;
      session/prompt)
        rm -f "$cancelled"
        (play && stop_if_cancelled && answer '"result":{"stopReason":"end_turn"}') &
        ;;
      session/cancel) : >"$cancelled" ;;
      '') ;;
      *) [ -z "$id" ] || answer '"error":{"code":-32601,"message":"the mock has no such method"}' ;;
    esac
  done
  : >"$closed"
  wait
}
