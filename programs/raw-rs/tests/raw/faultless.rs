//! The faulty client without a fault, in situations that `check client` does not bring about.

use crate::driver;

/// Runs `turn` as the body of an agent's turn. In it, `ask METHOD PARAMS TEXT` makes a request and
/// ends the agent unless the answer holds the text.
async fn assert_served(turn: &str) {
    let script = format!(
        r#"say() {{ echo "{{\"jsonrpc\":\"2.0\",$1}}"; }}
        ask() {{
          say "\"id\":\"$1\",\"method\":\"$1\",\"params\":{{\"sessionId\":\"s\",$2}}"
          read -r -t 60 line && [[ $line == *"$3"* ]] || exit 1
        }}
        read -r; say '"id":1,"result":{{"protocolVersion":1}}'
        read -r; say '"id":2,"result":{{"sessionId":"s"}}'
        until [[ $line == *session/prompt* ]]; do read -r line || exit 1; done
        {turn}
        say '"id":50,"result":{{"stopReason":"end_turn"}}'
        read -r"#
    );
    let mut client = driver(&["client", "--fault", "none"]);
    let output = client.env("AGENT_CMD", r#"bash -c "$SCRIPT""#).env("SCRIPT", script).output();
    let output = output.await.unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn a_command_that_has_closed_its_output_can_be_killed() {
    let turn = r#"
        ask terminal/create '"command":"sh","args":["-c","exec sleep 90 >&- 2>&-"]' terminal-0
        sleep 0.2
        ask terminal/kill '"terminalId":"terminal-0"' result
        ask terminal/wait_for_exit '"terminalId":"terminal-0"' SIGKILL"#;
    assert_served(turn).await;
}

#[tokio::test]
async fn an_unknown_terminal_method_is_refused_and_releases_nothing() {
    let turn = r#"
        ask terminal/create '"command":"true"' terminal-0
        ask terminal/resize '"terminalId":"terminal-0"' -32601
        ask terminal/output '"terminalId":"terminal-0"' result"#;
    assert_served(turn).await;
}
