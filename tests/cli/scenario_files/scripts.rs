//! What `acp-run agent --script` puts on the wire, where a scenario cannot see it.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// The lines that the agent writes when it gets these requests, and then the end of its input.
fn play(script: &str, requests: &[(&str, Value)]) -> Vec<String> {
    let scratch = Scratch::new();
    scratch.write("a.yaml", script);
    let mut command = scratch.acp_run(&["agent", "--script", "a.yaml"]);
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for (id, (method, params)) in requests.iter().enumerate() {
        let id = format!("r{id}");
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        writeln!(input, "{request}").unwrap();
    }
    drop(input);
    Ran::wait(child).exits(0).stdout.lines().map(str::to_owned).collect()
}

fn prompt() -> (&'static str, Value) {
    ("session/prompt", json!({"sessionId": "s", "prompt": [{"type": "text", "text": "hi"}]}))
}

#[test]
fn raw_frames_go_out_as_written_and_steps_may_follow_the_answer() {
    let script = r#"replies:
  - steps:
      - raw: not { JSON $${id}
      - raw: '{"id":  ${id}, "result": 1}'
      - notify: {method: _late, params: {was: "${params.prompt.0}"}}"#;
    let late = r#"{"jsonrpc":"2.0","method":"_late","params":{"was":{"type":"text","text":"hi"},"sessionId":"s"}}"#;
    assert_eq!(
        play(script, &[prompt()]),
        ["not { JSON ${id}", r#"{"id":  "r0", "result": 1}"#, late]
    );
}

#[test]
fn a_reply_can_be_spent_and_a_call_without_one_is_refused() {
    let script = "replies:
  - {once: true, steps: [stop: refusal]}
  - {when: {kind: initialize}, steps: [result: {protocolVersion: 9}]}";
    let lines = play(script, &[("initialize", json!({})), prompt(), prompt(), ("_x", json!({}))]);
    let wanted = [r#"{"protocolVersion":9}"#, "refusal", "The script has no reply", "-32601"];
    assert_eq!(lines.len(), wanted.len());
    assert!(lines.iter().zip(wanted).all(|(line, wanted)| line.contains(wanted)), "{lines:?}");
}

#[test]
fn a_new_session_never_gets_the_id_of_a_loaded_one() {
    let load = ("session/load", json!({"sessionId": "session-1"}));
    let script = "replies: [{when: {kind: session/load}, steps: [result: {}]}]";
    let lines = play(script, &[load, ("session/new", json!({}))]);
    assert!(lines.concat().contains(r#"{"sessionId":"session-2"}"#), "{lines:?}");
}

#[test]
fn it_does_not_outwait_its_client() {
    for step in ["hold", "pauseMs: 3600000", "request: {method: _ask}"] {
        let lines = play(&format!("replies: [steps: [say: a, {step}, say: later]]"), &[prompt()]);
        assert!(lines[0].contains("agent_message_chunk") && !lines.concat().contains("later"));
    }
}
