//! What `acp-run agent --script` puts on the wire, where a scenario cannot see it.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use interop_wire::{Endpoint, Recorder};
use serde_json::{Value, json};

use crate::support::{Ran, Scratch};

/// The lines that the agent writes when it gets these requests, and then the end of its input.
fn play(script: &str, requests: &[(&str, Value)]) -> Vec<String> {
    let ran = run(&Scratch::new(), &[], script, requests);
    ran.exits(0).stdout.lines().map(str::to_owned).collect()
}

fn run(scratch: &Scratch, flags: &[&str], script: &str, requests: &[(&str, Value)]) -> Ran {
    scratch.write("a.yaml", script);
    let mut command = scratch.acp_run(&[&["agent", "--script", "a.yaml"], flags].concat());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for (id, (method, params)) in requests.iter().enumerate() {
        let id = format!("r{id}");
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        // An agent that refuses to start reads nothing.
        let _ = writeln!(input, "{request}");
    }
    drop(input);
    Ran::wait(child)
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

#[test]
fn a_session_that_the_script_names_is_the_one_that_later_steps_use() {
    let script = r#"replies:
  - when: {kind: session/new}
    steps: [result: {sessionId: s}, say: new]
  - steps: [say: "in ${cwd}"]"#;
    let lines = play(script, &[("session/new", json!({"cwd": "/project"})), prompt()]);
    assert!(
        lines[1].contains(r#""sessionId":"s""#) && lines[2].contains("in /project"),
        "{lines:?}"
    );
}

#[test]
fn a_script_branches_on_an_answer_and_repeats() {
    let scratch = Scratch::new();
    let script = r#"replies:
  - steps:
      - request: {method: session/request_permission, params: {toolCall: {toolCallId: t}, options: []}}
      - if:
          when: {value: "${answer.outcome}", is: {optionId: yes}}
          then: [repeat: {times: 2, steps: [say: "step ${index}"]}]
          else: [stderr: "refused ${answer.outcome.optionId}", exit: 7]"#;
    scratch.write("a.yaml", script);
    let answer = |option: &str| {
        let mut command = scratch.acp_run(&["agent", "--script", "a.yaml"]);
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (mut input, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": 9, "method": prompt().0, "params": prompt().1})
        )
        .unwrap();
        lines.next();
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "result": {"outcome": {"outcome": "selected", "optionId": option}}})).unwrap();
        let said: Vec<_> =
            lines.map(Result::unwrap).take_while(|it| !it.contains("end_turn")).collect();
        drop(input);
        (said, Ran::wait(child))
    };
    let (said, ran) = answer("yes");
    assert!(
        said.len() == 2 && said[0].contains("step 0") && said[1].contains("step 1"),
        "{said:?}"
    );
    ran.exits(0);
    answer("no").1.exits(7).says("refused no");
}

#[test]
fn an_assertion_fails_the_request_and_the_process() {
    let script = r#"replies:
  - steps:
      - assert: {value: "${client.clientCapabilities.terminal}", is: null}
      - assert: {value: "${prompt}", contains: hi}
      - say: fine"#;
    let greeting = |capabilities| ("initialize", json!({"clientCapabilities": capabilities}));
    let play =
        |capabilities| run(&Scratch::new(), &[], script, &[greeting(capabilities), prompt()]);
    play(json!({})).exits(0).says("fine");
    play(json!({"terminal": true}))
        .exits(1)
        .says("is true, not null")
        .says("-32603")
        .never_says("fine");
    let vague = "replies: [steps: [repeat: {times: 1, steps: [assert: {value: a}]}]]";
    run(&Scratch::new(), &[], vague, &[]).exits(2).says("repeat.steps[0]: give either `is`");
}

const DROPS_ONCE: &str = r#"state: {said: nothing}
replies:
  - {once: true, steps: [say: half, set: {said: "${prompt}"}, disconnect]}
  - steps: [say: "again after ${state.said}"]"#;

#[test]
fn a_state_file_outlives_the_process_and_replaces_no_other_file() {
    let scratch = Scratch::new();
    let play = |file| run(&scratch, &["--state", file], DROPS_ONCE, &[prompt()]);
    play("state.json").exits(1).says("half");
    play("state.json").exits(0).says("again after hi");
    scratch.write("mine.json", "{}");
    play("mine.json").exits(2).says("not the state of a script");
    assert_eq!(scratch.read("mine.json"), "{}");
}

#[test]
fn a_websocket_is_cut_with_no_close_frame_and_only_once() {
    let scratch = Scratch::new();
    scratch.write("a.yaml", DROPS_ONCE);
    let mut agent =
        scratch.acp_run(&["agent", "--script", "a.yaml", "--transport", "ws"]).spawn().unwrap();
    let ready = BufReader::new(agent.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = ready.replace("READY ", "ws://127.0.0.1:") + "/acp";
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": prompt().0, "params": prompt().1});
    let seen = interop_process::block_on(async {
        let (endpoint, mut seen) = (Endpoint::new(&url, Default::default()).unwrap(), Vec::new());
        for _ in 0..2 {
            let mut connection = endpoint.connect(&Recorder::default()).await.unwrap();
            connection.sender.send(request.to_string()).await.unwrap();
            let first = connection.receiver.recv().await.unwrap();
            connection.receiver.recv().await;
            seen.push((
                String::from_utf8_lossy(&first.bytes).into_owned(),
                connection.link.peer_closing().map(|it| it.code),
            ));
        }
        seen
    });
    agent.kill().and_then(|()| agent.wait()).unwrap();
    assert!(seen[0].0.contains("half") && seen[0].1 == Some(None), "{seen:?}");
    assert!(seen[1].0.contains("again after hi") && seen[1].1.is_none(), "{seen:?}");
}
