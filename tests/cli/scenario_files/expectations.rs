//! Each thing that a scenario can expect holds when it should, and fails when it should.

use super::{AGENT, check, check_at, results, write_scenarios};
use crate::check_agent::Server;
use crate::support::Scratch;

const SOUND: [(&str, &str); 7] = [
    (
        "updates",
        "turns:
  - prompt: work
    expect:
      - {kind: agent_thought_chunk}
      - {kind: agent_message_chunk, contains: Hello world, count: 1}
      - {kind: tool_call, fields: {kind: execute}, pattern: ^List}
      - {kind: tool_call_update, fields: {status: completed}}
      - {kind: agent_message_chunk, contains: 'Done in ${cwd}.'}
      - {kind: plan, never: true}
  - prompt: [{type: text, text: again}]
    expect: [{kind: agent_message_chunk, pattern: ^again$}]",
    ),
    (
        "permission",
        "turns:
  - prompt: ask
    answers: [{when: {kind: session/request_permission}, choose: allow_once}]
    expect: [kind: session/request_permission, {kind: agent_message_chunk, contains: said yes}]
  - session: new
    prompt: ask
    expect: [{kind: agent_message_chunk, contains: said no}]",
    ),
    (
        "files",
        "files: {notes/a.txt: on disk}
turns:
  - prompt: read
    expect: [{kind: agent_message_chunk, contains: on disk}]
  - prompt: read
    answers:
      - {when: {kind: fs/read_text_file, contains: b.txt}, result: {content: other}}
      - {when: {kind: fs/read_text_file, contains: a.txt}, result: {content: unsaved}}
    expect: [{kind: agent_message_chunk, contains: unsaved}]
  - prompt: read
    answers: [{when: {kind: fs/read_text_file}, error: {code: -32002, message: Gone}}]
    expect: [{kind: agent_message_chunk, contains: Gone}]",
    ),
    (
        "cancel",
        "turns:
  - {prompt: wait, cancel: {after: {kind: agent_message_chunk, contains: Waiting}}}
  - {prompt: wait, cancel: {afterMs: 20}}
  - prompt: ask
    answers: [{when: {kind: session/request_permission}, hold: true}]
    cancel: {after: {kind: session/request_permission}, afterMs: 10}",
    ),
    (
        "endings",
        "turns:
  - {prompt: fail, error: {code: -32603, contains: is down}}
  - {prompt: fail, mayFail: true}
  - {prompt: full, stopReason: max_tokens}",
    ),
    (
        "load",
        "turns:
  - prompt: Earlier
  - {session: load, reconnect: true, replay: [{kind: user_message_chunk}], prompt: later}",
    ),
    (
        "resume",
        "requires: [loadSession]
clientCapabilities: {}
turns:
  - prompt: one
  - {session: resume, replay: [{kind: user_message_chunk, never: true}], prompt: two}",
    ),
];

/// The turns of a scenario, and what is said of it.
const UNSOUND: [(&str, &str); 19] = [
    ("{prompt: work, expect: [kind: plan]}", "turns[0].expect[0]: wanted at least 1 plan, got 0"),
    (
        "{prompt: work, expect: [{kind: agent_message_chunk, contains: Let me}]}",
        "got 0; the text was \"Hello world. Done in",
    ),
    ("{prompt: work, expect: [{kind: tool_call, pattern: ^files}]}", "matching /^files/, got 0"),
    ("{prompt: work, expect: [{kind: tool_call, fields: {kind: read}}]}", "\"read\"}, got 0"),
    ("{prompt: work, expect: [{kind: tool_call, count: 2}]}", "wanted exactly 2 tool_call, got 1"),
    ("{prompt: work, expect: [{kind: tool_call, never: true}]}", "wanted no tool_call, got 1"),
    (
        "{prompt: work, expect: [kind: tool_call_update, kind: tool_call]}",
        "expect[1]: wanted tool_call after tool_call_update, but it came before",
    ),
    ("{prompt: work}, {prompt: other, expect: [kind: tool_call]}", "turns[1].expect[0]: wanted"),
    ("{prompt: full}", "wanted the stop reason end_turn, got"),
    ("{prompt: full, mayFail: true}", "wanted the stop reason end_turn, got"),
    ("{prompt: fail, expect: [kind: plan]}", "The model is down"),
    ("{prompt: work, error: {}}", "turns[0].error: wanted an error, got"),
    ("{prompt: fail, error: {code: -32002}}", "wanted error -32002, got"),
    ("{prompt: fail, error: {contains: is up}}", "wanted an error that says \"is up\", got"),
    ("{prompt: stubborn, cancel: {afterMs: 1}}", "wanted the stop reason cancelled, got"),
    ("{prompt: work, cancel: {after: {kind: plan}}}", "cancel.after: the turn ended without plan"),
    (
        "{prompt: ask, answers: [{when: {kind: session/request_permission}, choose: allow_always}]}",
        "answers[0]: wanted an option of the kind allow_always",
    ),
    ("{prompt: a}, {session: load, replay: [kind: plan], prompt: b}", "replay[0]: wanted at least"),
    ("{prompt: die}", "the connection closed before the end of the turn"),
];

#[test]
fn sound_scenarios_pass_on_every_transport() {
    let scratch = Scratch::new();
    write_scenarios(&scratch, &SOUND);
    let server = Server::start(&["--script", scratch.write("a.yaml", AGENT).to_str().unwrap()]);
    for transport in ["stdio", "http", "ws"] {
        let ran = match transport.parse().unwrap() {
            interop_wire::Transport::Stdio => check(&scratch, &[]),
            transport => check_at(&scratch, &[], &["--url", &server.url(transport)]),
        };
        ran.exits(0).says("Sending up to 18 prompts");
        let results = results(&scratch);
        assert_eq!(results.values().filter(|it| it.starts_with("pass")).count(), SOUND.len());
    }
}

#[test]
fn each_unmet_expectation_fails_and_names_its_line() {
    let scratch = Scratch::new();
    for (number, (turns, _)) in UNSOUND.iter().enumerate() {
        scratch.write(&format!("s/{number}.yaml"), format!("\nturns: [{turns}]"));
    }
    check(&scratch, &[]).exits(1);
    let results = results(&scratch);
    for (number, (turns, said)) in UNSOUND.iter().enumerate() {
        let result = &results[&number.to_string()];
        let has_place = result.starts_with(&format!("fail: s/{number}.yaml:2:"));
        assert!(has_place && result.contains(said), "{turns}\n{result}");
    }
}
