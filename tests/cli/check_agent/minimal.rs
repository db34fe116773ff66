//! An agent in a few lines of shell, which does one thing at a time and has no capabilities.

use super::check_script;
use crate::support::Scratch;

/// In a long turn it skips the fence and the cancel that it is sent, and then talks on.
const AGENT: &str = r#"
send() { printf "$BEFORE{$INSIDE"'"jsonrpc":"2.0",%s'"$INSIDE}${2-${AFTER-\n}}" "$1"; }
answer() { send "\"id\":$id,\"result\":{$1}"; }
say() {
  chunk='{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"one"}}'
  send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"$session\",\"update\":$chunk}" \
    "${AFTER_UPDATE-\n}"
}
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  case $line in
    *'"initialize"'*) answer '"protocolVersion":1,"agentInfo":{"name":"sh","version":"1"}' ;;
    *session/new*) session=s$id; answer "\"sessionId\":\"$session\"" ;;
    *Count*) say; read -r _; read -r _; sleep 2.5; say; answer '"stopReason":"end_turn"' ;;
    *session/prompt*) say; answer '"stopReason":"end_turn"' ;;
    *'"id"'*) send "\"id\":$id,\"error\":{\"code\":-32601,\"message\":\"Method not found\"}" ;;
  esac
done"#;

#[test]
fn a_turn_that_talks_on_after_a_cancel_is_a_warning() {
    let scratch = Scratch::new();
    check_script(&scratch, AGENT, &["--only", "cancel/streaming"]).exits(0);
    assert_eq!(scratch.with_status("warn"), ["cancel.3"]);
}

#[test]
fn a_spoiled_line_is_one_failure_and_costs_no_timeout() {
    for (setting, rule) in [
        (r"BEFORE=\033]0;title\007", "stdio.1"),
        ("BEFORE=Starting up... ", "stdio.1"),
        ("AFTER_UPDATE=", "stdio.4"),
        (r"INSIDE=\n", "stdio.4"),
    ] {
        let scratch = Scratch::new();
        let flags = ["--only", "session/new,prompt/text", "--env", setting];
        check_script(&scratch, AGENT, &flags).exits(1).never_says("TIMEOUT");
        let mut failed = scratch.with_status("fail");
        failed.dedup();
        assert_eq!(failed, [rule], "{setting}");
    }
}

#[test]
fn a_baseline_keeps_no_secret_that_a_failure_quotes() {
    let (scratch, agent) = (Scratch::new(), AGENT.replace("end_turn", "'$MY_API_KEY'"));
    let flags = ["--only", "prompt/text", "--env", "MY_API_KEY=hunter2-in-env"];
    check_script(&scratch, &agent, &[&flags[..], &["--write-baseline", "known.json"]].concat());
    let known = scratch.read("known.json");
    assert!(known.contains("masked-") && !known.contains("hunter2"), "{known}");
}

#[test]
fn an_answer_without_a_newline_is_named_as_the_cause_of_the_timeout() {
    let flags = ["--startup-timeout", "0.2", "--env", "AFTER="];
    check_script(&Scratch::new(), AGENT, &flags).exits(1).says("with a newline and flushes");
}
